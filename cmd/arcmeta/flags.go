package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // Lets a kubeconfig use the oidc auth provider, as kubectl does.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

// This file has the flags that several commands share.

// prefixFlags limit the keys that policies may write. Every command that compiles policies has them, so that a preview
// can run with the same limits as the controller.
type prefixFlags struct{ reserved, clusterOnly, excluded, allowedKeys []string }

// prefixSyntax allows only the characters that a key can contain. A prefix such as "acme.example/*" would match no
// key, and so would silently protect nothing.
var prefixSyntax = regexp.MustCompile(`^[A-Za-z0-9._/-]+$`)

// register adds the flags to a command. It also sets the command's PreRunE, which checks their values.
func (p *prefixFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&p.reserved, "reserved-prefix", nil,
		"forbid all policies to write keys that start with `PREFIX`; can be repeated")
	flags.StringSliceVar(&p.clusterOnly, "cluster-only-prefix", nil,
		"allow only a ClusterMetadataPolicy to write keys that start with `PREFIX`; can be repeated")
	flags.StringSliceVar(&p.excluded, "exclude-label-propagation-prefix", nil,
		"a label `PREFIX` that ARC is told not to copy to children, by its flag of the same name; can be repeated")
	flags.StringSliceVar(&p.allowedKeys, "allow-reserved-key", nil,
		"let a policy that names it write this `KEY` under actions.github.com/; can be repeated")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, prefix := range slices.Concat(p.reserved, p.clusterOnly, p.excluded) {
			if !prefixSyntax.MatchString(prefix) {
				return usageError(cmd, "no key can start with %q: write a prefix such as acme.example/, without *", prefix)
			}
		}
		for _, key := range p.allowedKeys {
			if !arc.IsOpenable(key) {
				return usageError(cmd, "--allow-reserved-key cannot open %q: name one whole key under actions.github.com/ that ARC does not use", key)
			}
		}
		return nil
	}
}

func (p *prefixFlags) options() evaluator.Options {
	return evaluator.Options{
		ReservedPrefixes: p.reserved, ClusterOnlyPrefixes: p.clusterOnly, ExcludedLabelPrefixes: p.excluded, AllowedReservedKeys: p.allowedKeys,
	}
}

// kubeFlags say which cluster to connect to.
type kubeFlags struct {
	kubeconfig, context string
	// controllerNamespace is where the leader Lease is, or "" if that is not known.
	controllerNamespace string
	requestTimeout      time.Duration

	// loaded keeps the kubeconfig, because a pipe can be read only once.
	loaded clientcmd.ClientConfig
}

// register adds the flags of a command that asks a cluster and then ends.
func (k *kubeFlags) register(cmd *cobra.Command) {
	k.registerKubeconfig(cmd)
	cmd.Flags().StringVar(&k.controllerNamespace, "controller-namespace", "",
		"the `NAMESPACE` of arcmeta's controller, whose leader Lease counts (default: where the chart is installed, or else any)")
	cmd.Flags().DurationVar(&k.requestTimeout, "request-timeout", 15*time.Second,
		"how long to wait for each answer of the API server; 0 waits for ever")
}

// registerKubeconfig adds only the flags that the controller has too. A timeout would end its watches.
func (k *kubeFlags) registerKubeconfig(cmd *cobra.Command) {
	cmd.Flags().StringVar(&k.kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` to use (default: the one that kubectl uses)")
	cmd.Flags().StringVar(&k.context, "context", "", "the `NAME` of the kubeconfig context to use (default: the current context)")
}

// loader finds the kubeconfig as kubectl does. In a pod that has no kubeconfig, it uses the pod's service account.
func (k *kubeFlags) loader() (clientcmd.ClientConfig, error) {
	if k.loaded != nil {
		return k.loaded, nil
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.kubeconfig
	// The migration rules copy a kubeconfig from its old place, and so would write to the user's home folder.
	rules.MigrationRules = nil
	for _, path := range rules.GetLoadingPrecedence() {
		if err := checkKubeconfig(path); err != nil {
			return nil, err
		}
	}
	k.loaded = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: k.context})
	return k.loaded, nil
}

// maxKubeconfigSize has room for thousands of clusters.
const maxKubeconfigSize = 16 << 20

// checkKubeconfig refuses a device or a huge file, since client-go reads a kubeconfig to its end. A path that does not exist is
// left to client-go, and the null device is the usual way to have no kubeconfig.
func checkKubeconfig(path string) error {
	switch info, err := os.Stat(path); {
	case err != nil || path == os.DevNull:
	case info.Mode()&fs.ModeDevice != 0:
		return fmt.Errorf("the kubeconfig %s is a device, and not a file", sanitize.Line(path))
	case info.Size() > maxKubeconfigSize:
		return fmt.Errorf("the kubeconfig %s is larger than the limit of %d MiB", sanitize.Line(path), maxKubeconfigSize>>20)
	}
	return nil
}

// namespace returns the namespace of the kubeconfig's context, or of the pod that arcmeta runs in.
func (k *kubeFlags) namespace() string {
	// If the kubeconfig cannot be read, config reports that.
	loader, err := k.loader()
	if err != nil {
		return ""
	}
	namespace, _, _ := loader.Namespace()
	return namespace
}

// config returns the address of the API server and the credentials for it.
func (k *kubeFlags) config() (*rest.Config, error) {
	switch {
	case k.controllerNamespace != "" && !isNamespaceName(k.controllerNamespace):
		return nil, errors.New("--controller-namespace must be the name of one namespace")
	case k.requestTimeout < 0:
		return nil, errors.New("--request-timeout must not be negative")
	}
	loader, err := k.loader()
	if err != nil {
		return nil, err
	}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = "arcmeta/" + currentVersion()
	config.Timeout = k.requestTimeout
	return config, nil
}

func isNamespaceName(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

// restartIntervalFlag adds the flag that spreads listener restarts over time, so that not all runner sets stop taking
// jobs at once.
func restartIntervalFlag(cmd *cobra.Command, interval *time.Duration) {
	cmd.Flags().DurationVar(interval, "listener-restart-interval", 2*time.Second,
		"how long to wait after restarting one runner set's listener, before restarting the next")
}
