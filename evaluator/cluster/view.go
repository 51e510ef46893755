package cluster

import (
	"context"
	"slices"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/evaluator/internal/kubeclient"
)

// These are the kinds of the policies, as View.Unseen lists them.
const (
	ClusterPolicyKind arc.Kind = "ClusterMetadataPolicy"
	PolicyKind        arc.Kind = "MetadataPolicy"
)

// View says under which conditions Read saw the objects: who leads, with which settings, and what stayed hidden.
type View struct {
	Leader Leader
	// Secrets says whether the Secret targets count, going by ReadOptions and the settings.
	Secrets bool
	// Unseen are the kinds that may not be read where the runner sets have them. If some kind could be listed only in
	// ReadOptions.Namespace, only the runner sets of that namespace count.
	Unseen []arc.Kind
	// Settings are those of the current leader. They are nil if there is none, or if it has published none.
	Settings *Settings
	// NoPolicyCRDs is set if a CRD of arcmeta's is not installed.
	NoPolicyCRDs bool
	// Confined is set if some kind could be listed in ReadOptions.Namespace, but not everywhere.
	Confined bool

	// listed are the queries that were answered.
	listed []kubeclient.Query
}

// Options adds the leader's prefixes and opened keys to those of the user. Every policy must be compiled with the result.
func (v View) Options(own evaluator.Options) evaluator.Options {
	if v.Settings == nil {
		return own
	}
	own.ReservedPrefixes = union(own.ReservedPrefixes, v.Settings.ReservedPrefixes)
	own.ClusterOnlyPrefixes = union(own.ClusterOnlyPrefixes, v.Settings.ClusterOnlyPrefixes)
	own.AllowedReservedKeys = union(own.AllowedReservedKeys, v.Settings.AllowedReservedKeys)
	return own.Excluding(v.Settings.ExcludedLabelPrefixes...)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Preview evaluates what Read returned as the leader would. The input has those objects, and policies that were
// compiled with the result of Options. No key is shown as changing if that depends on something that Read could not see.
func (v View) Preview(ctx context.Context, input dryrun.Input) (*dryrun.Preview, error) {
	input.Options, input.NoSecrets = v.Options(input.Options), !v.Secrets
	input.GitHubOff, input.FromCluster = v.IsGitHubOff(), true
	if v.Confined || len(v.Unseen) > 0 {
		input.Hidden = &dryrun.Hidden{Policy: v.hidesPolicy, Namespace: v.hidesNamespace}
	}
	return dryrun.New(ctx, input)
}

// IsGitHubOff reports whether the leader is known to have no credential for GitHub.
func (v View) IsGitHubOff() bool { return v.Settings != nil && !v.Settings.GitHub }

// hidesPolicy reports whether a policy of that name could exist without Read having seen it.
func (v View) hidesPolicy(name string) bool {
	namespace := engine.NamespaceOf(name)
	if namespace == "" {
		return !v.covers(arc.Ref{Kind: ClusterPolicyKind})
	}
	return !v.covers(arc.Ref{Kind: PolicyKind, Namespace: namespace})
}

func (v View) hidesNamespace(name string) bool {
	return !v.covers(arc.Ref{Kind: arc.Namespace, Name: name})
}

func (v View) covers(ref arc.Ref) bool {
	return slices.ContainsFunc(v.listed, func(q kubeclient.Query) bool { return q.Covers(ref) })
}
