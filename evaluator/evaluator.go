// Package evaluator works out what policies do to the children of ARC's runner sets. It is the API to use from another
// Go program: compile the policies with Compile, put them in an Evaluator with New, and call Evaluate for each object.
// The CLI, the webhook and the controller do exactly that, which is why they give the same answer for the same input.
//
// It joins two parts. Package arc knows how ARC behaves, and package engine applies policies to one child.
package evaluator

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// policyTimeout is how long one policy may run on one child. The cost limits normally stop it long before that.
const policyTimeout = time.Second

// Options are the limits that a cluster's operator puts on all policies. The zero value reserves only the built-in keys.
type Options struct {
	// No policy may write keys under ReservedPrefixes. Only a ClusterMetadataPolicy may write keys under
	// ClusterOnlyPrefixes.
	ReservedPrefixes, ClusterOnlyPrefixes []string
	// AllowedReservedKeys are keys under actions.github.com/ that a policy may write by naming them. One that
	// arc.IsOpenable refuses stays reserved.
	AllowedReservedKeys []string
	// ExcludedLabelPrefixes are the values of ARC's --exclude-label-propagation-prefix. Labels under them are not
	// written, because ARC may strip them again.
	ExcludedLabelPrefixes []string
	// ExcludedByARC has more such prefixes, as read from ARC's Deployments. Those of one ARC count only for its own runner
	// sets, while ExcludedLabelPrefixes count for all.
	ExcludedByARC arc.Exclusions
}

// Excluding returns a copy of the options with more excluded prefixes, such as those that arc.ExcludedPrefixes finds.
func (o Options) Excluding(prefixes ...string) Options {
	if len(prefixes) > 0 {
		all := slices.Concat(o.ExcludedLabelPrefixes, prefixes)
		slices.Sort(all)
		o.ExcludedLabelPrefixes = slices.Compact(all)
	}
	return o
}

func (o Options) reserved() engine.Reserved {
	reserved := arc.Reserved()
	reserved.Prefixes, reserved.ClusterOnlyPrefixes, reserved.Opened = o.ReservedPrefixes, o.ClusterOnlyPrefixes, o.AllowedReservedKeys
	return reserved
}

// Compile validates and compiles a policy, with ARC's keys and those of the options reserved. It returns a policy even
// if there are mistakes: call its Problems method to find out. found are the problems met while reading the policy.
func Compile(policy v1alpha1.Policy, options Options, found ...policies.Problem) *engine.Policy {
	return engine.Compile(policy, options.reserved(), found...)
}

// Evaluator applies one set of policies. It is safe for concurrent use.
type Evaluator struct {
	set     *engine.Set
	options Options

	mutex  sync.RWMutex
	scopes map[arc.Ref]cachedScope
}

// cachedScope is a scope, and the objects that it was made from.
type cachedScope struct {
	runnerSet, namespace *engine.Object
	scope                *engine.Scope
}

// maxScopes limits the cache of scopes. Nobody tells an Evaluator that a runner set was deleted, so the cache is simply
// emptied when it is full.
const maxScopes = 4096

// New returns an Evaluator for policies that were compiled with the same options. Pass the invalid ones too, or the
// keys that they wrote earlier will be withdrawn.
func New(compiled []*engine.Policy, options Options) *Evaluator {
	return &Evaluator{
		set:     engine.NewSet(compiled, options.reserved(), policyTimeout),
		options: options,
		scopes:  map[arc.Ref]cachedScope{},
	}
}

// Request is one object to evaluate.
type Request struct {
	Object *engine.Object
	// Creating is set for an object that is being created, which is when OnCreate rules act.
	Creating bool
	// FromStranger is set if the object's creator is not known, as at admission. If job code could have made the object, its
	// ownership record then counts only as far as the plan would write the same.
	FromStranger bool
	// Assume says which version of ARC to plan for. By default that is recognized from the objects.
	Assume arc.Assumption
	// Now is the time to plan for, which matters only to expireAfter. The default is the present.
	Now time.Time
	// Trace fills in Plan.Steps, which explain each decision.
	Trace bool
	// WritesOnly leaves out the Audit policies and the checks, which affect only the findings.
	WritesOnly bool
	// ClusterOnly runs none of the namespace's MetadataPolicies, as if they had used up their time.
	ClusterOnly bool
	// NamespaceTime is how long the rules of the namespace's MetadataPolicies may run together, and then again their remove
	// patterns, and their checks. The default is two seconds. A policy that finds the time used up fails, and sets
	// Plan.TimedOut. Cluster policies are neither counted nor stopped.
	NamespaceTime time.Duration
	// Postpone, if set, is asked about every change. If it returns true the key stays as it is, and the change is listed
	// in Plan.Postponed.
	Postpone func(arc.Lineage, engine.Change) (engine.Wait, bool)
}

// Result is a child's lineage and its plan.
type Result struct {
	arc.Lineage
	engine.Plan
}

// ErrDeleting is the error for a child that is being deleted, and so is left alone.
var ErrDeleting = errors.New("it is being deleted")

// Evaluate plans one child. It returns an error only to say why an object is left alone: either ErrDeleting, or an
// error that wraps arc.ErrNotChild. A failure in a policy is a finding in the plan, not an error.
func (e *Evaluator) Evaluate(ctx context.Context, objects arc.Objects, request Request) (Result, error) {
	if request.Object.DeletionTimestamp != nil {
		return Result{}, ErrDeleting
	}
	lineage, child, err := e.describe(objects, request)
	if err != nil {
		return Result{}, err
	}
	return Result{Lineage: lineage, Plan: e.scope(objects, lineage.RunnerSet()).Plan(ctx, &child)}, nil
}

// Expression evaluates CEL on a child as a rule of policy would, and returns its value as JSON. The policy may be
// nil. If the expression does not compile, the error is a policies.Problems.
func (e *Evaluator) Expression(ctx context.Context, objects arc.Objects, request Request, source string, policy *engine.Policy) (string, error) {
	lineage, child, err := e.describe(objects, request)
	if err != nil {
		return "", err
	}
	return e.scope(objects, lineage.RunnerSet()).Expression(ctx, &child, source, policy)
}

// Selected returns the policies that govern a runner set, with the highest-ranked first. The caller must not change the
// slice.
func (e *Evaluator) Selected(objects arc.Objects, runnerSet *engine.Object) []*engine.Policy {
	return e.scope(objects, runnerSet).Selected()
}

// describe finds the object's runner set, and gathers what the engine needs to know about the child.
func (e *Evaluator) describe(objects arc.Objects, request Request) (arc.Lineage, engine.Child, error) {
	lineage, err := arc.Trace(objects, request.Object)
	if err != nil {
		return lineage, engine.Child{}, err
	}
	child := lineage.Constrain(objects, request.Assume)
	child.Creating, child.Trace = request.Creating, request.Trace
	if child.Now = request.Now; child.Now.IsZero() && !child.Start.IsZero() {
		child.Now = time.Now()
	}
	child.MayBeFromJob = request.FromStranger && arc.JobCanCreate(lineage.Target)
	child.WritesOnly, child.ClusterOnly, child.NamespaceTime = request.WritesOnly, request.ClusterOnly, request.NamespaceTime
	child.ExcludedLabels = e.options.Excluding(e.options.ExcludedByARC.For(objects, lineage)...).ExcludedLabelPrefixes
	if postpone := request.Postpone; postpone != nil {
		child.Postpone = func(change engine.Change) (engine.Wait, bool) { return postpone(lineage, change) }
	}
	return lineage, *child, nil
}

// scope returns the policies narrowed to one runner set, from the cache if it can. Objects are never changed in place,
// so a cached scope is still right as long as it was made from objects at the same addresses.
func (e *Evaluator) scope(objects arc.Objects, runnerSet *engine.Object) *engine.Scope {
	ref, namespace := arc.RefOf(runnerSet), objects.Get(arc.Ref{Kind: arc.Namespace, Name: runnerSet.Namespace})
	e.mutex.RLock()
	cached := e.scopes[ref]
	e.mutex.RUnlock()
	if cached.runnerSet == runnerSet && cached.namespace == namespace {
		return cached.scope
	}
	scope := e.set.Scope(arc.Describe(runnerSet, namespace))
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if len(e.scopes) >= maxScopes {
		clear(e.scopes)
	}
	e.scopes[ref] = cachedScope{runnerSet: runnerSet, namespace: namespace, scope: scope}
	return scope
}
