package main

import (
	"cmp"
	"context"
	"io"
	stdlog "log"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"arcmeta.dev/arcmeta/evaluator/cluster"
)

type controllerFlags struct {
	kube     kubeFlags
	prefixes prefixFlags
	serve    cluster.ServeOptions

	usage               bool
	shutdownDelay       time.Duration
	logLevel, logFormat string
}

func newControllerCommand() *cobra.Command {
	f := controllerFlags{logLevel: "info", logFormat: "json"}
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Run the controller and the webhooks",
		Long: `Runs the controller, which keeps the keys of every child as the policies in the
cluster describe them. With --webhook-bind-address it also serves the webhooks,
which give a child its keys when it is created and refuse invalid policies.

The Helm chart runs this command and sets its flags.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	// The help lists the flags in this order, which keeps related flags together.
	flags.SortFlags = false
	f.kube.registerKubeconfig(cmd)
	flags.BoolVar(&f.serve.Secrets, "secrets", false,
		"also write to the children that are Secrets; this needs the right to patch Secrets, which also allows reading them")
	flags.StringSliceVar(&f.serve.Namespaces, "watch-namespace", nil,
		"manage only the runner sets in this `NAMESPACE`; can be repeated (default: all namespaces)")
	flags.StringVar(&f.serve.ARCNamespace, "arc-namespace", "",
		"the `NAMESPACE` of ARC's Deployment and listeners; required with --watch-namespace")
	f.prefixes.register(cmd)
	restartIntervalFlag(cmd, &f.serve.Controller.ListenerRestartInterval)
	flags.DurationVar(&f.serve.WithdrawalDelay, "withdrawal-delay", 0,
		"how long the keys of a deleted policy stay, so that a policy that is renamed keeps them throughout")

	flags.BoolVar(&f.usage, "usage", false, "print a record of each finished job on standard output, and serve the metrics of jobs")
	flags.StringSliceVar(&f.serve.Usage.Labels, "usage-label", nil, "split the metrics of jobs by the pod label with this `KEY`; can be repeated")

	gitHub := &f.serve.Controller.GitHub
	flags.StringVar(&gitHub.URL, "github-url", "https://github.com", "the `URL` of the GitHub site from which to read workflow runs")
	flags.StringVar(&gitHub.TokenFile, "github-token-file", "", "read workflow runs with the token in this `FILE`; it is read again when it changes")
	flags.StringVar(&gitHub.AppID, "github-app-id", "", "read workflow runs as the GitHub App with this `ID`, unless there is a token")
	flags.StringVar(&gitHub.AppPrivateKeyFile, "github-app-private-key-file", "", "the `FILE` with that App's private key; it is read again when it changes")

	flags.StringVar(&f.serve.Webhook.Address, "webhook-bind-address", "",
		"serve the webhooks on this `ADDRESS`, such as :9443")
	flags.StringVar(&f.serve.Webhook.CertDir, "webhook-cert-dir", "",
		"the `FOLDER` with the webhooks' tls.crt and tls.key; they are read again when they change")
	flags.StringVar(&f.serve.CertSecret, "webhook-cert-secret", "",
		"issue and renew the webhooks' certificate, and store it in the Secret `NAMESPACE/NAME`")
	flags.StringSliceVar(&f.serve.CertDNSNames, "webhook-cert-dns-name", nil,
		"a DNS `NAME` for the certificate that --webhook-cert-secret issues; can be repeated")
	flags.StringVar(&f.serve.WebhookConfiguration, "webhook-configuration", "",
		"the `NAME` of the webhook configurations that get the CA bundle of the issued certificate")

	flags.StringVar(&f.serve.MetricsAddress, "metrics-bind-address", "", "serve /metrics on this `ADDRESS`")
	flags.StringVar(&f.serve.HealthAddress, "health-probe-bind-address", "", "serve /healthz and /readyz on this `ADDRESS`")

	flags.BoolVar(&f.serve.LeaderElect, "leader-elect", false,
		"run the controller only in the replica that holds a Lease; every replica still serves the webhooks")
	flags.StringVar(&f.serve.LeaseNamespace, "leader-election-namespace", "",
		"the `NAMESPACE` of the Lease (default: that of the pod, or of the kubeconfig context)")
	flags.DurationVar(&f.serve.LeaseDuration, "leader-lease-duration", 15*time.Second,
		"how long the other replicas wait before they take over from a leader that has died")
	flags.DurationVar(&f.shutdownDelay, "shutdown-delay", 0,
		"how long to keep serving after SIGTERM, so that the Service has time to stop sending requests to this pod")

	choiceFlag(cmd, &f.logLevel, "log-level", "", "the lowest level that is logged", "debug", "info", "error")
	choiceFlag(cmd, &f.logFormat, "log-format", "", "the format of the log", "json", "text")
	return cmd
}

// gcPercent lets the heap grow by less than Go's default of 100%. Most of it is the caches, which seldom turn into garbage,
// so this saves a quarter of that memory for little CPU.
const gcPercent = 50

func (f *controllerFlags) run(cmd *cobra.Command) error {
	if err := f.validate(cmd); err != nil {
		return err
	}
	log := f.newLogger(cmd.ErrOrStderr())
	// controller-runtime and client-go each have a global logger. This gives all lines the same format.
	runtimelog.SetLogger(log)
	klog.SetLogger(log)
	redirectStandardLog(log)

	// Shutdown has two steps. The context signalled ends at once with the signal. The context ctx, which stops the
	// servers, ends after --shutdown-delay.
	signalled, stopCatchingSignals := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, os.Interrupt)
	defer stopCatchingSignals()
	ctx, cancel := context.WithCancel(context.WithoutCancel(signalled))
	defer cancel()
	context.AfterFunc(signalled, func() {
		// From now on, a second signal ends the process at once.
		stopCatchingSignals()
		time.AfterFunc(f.shutdownDelay, cancel)
	})

	config, err := f.kube.config()
	if err != nil {
		return err
	}
	options := f.serve
	options.Evaluator = f.prefixes.options()
	options.Log = log
	if f.usage {
		options.Usage.Out = cmd.OutOrStdout()
	}
	options.ShuttingDown, options.Webhook.ShuttingDown = signalled.Done(), signalled.Done()
	options.LeaseNamespace = cmp.Or(options.LeaseNamespace, f.kube.namespace())
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	log.Info("starting", "version", currentVersion())
	return cluster.Serve(ctx, config, options)
}

// validate refuses flags that cannot work together.
func (f *controllerFlags) validate(cmd *cobra.Command) error {
	hasWatchNamespace := len(f.serve.Namespaces) > 0
	hasARCNamespace := f.serve.ARCNamespace != ""
	switch {
	case hasWatchNamespace != hasARCNamespace:
		return usageError(cmd, "--watch-namespace and --arc-namespace must be given together, because the listeners run in ARC's namespace")
	case f.serve.Webhook.Address != "" && f.serve.Webhook.CertDir == "":
		return usageError(cmd, "--webhook-bind-address needs --webhook-cert-dir")
	case f.serve.LeaseDuration < time.Second:
		return usageError(cmd, "--leader-lease-duration must be at least 1s")
	case f.serve.WithdrawalDelay < 0:
		return usageError(cmd, "--withdrawal-delay must not be negative")
	case len(f.serve.Usage.Labels) > 0 && !f.usage:
		return usageError(cmd, "--usage-label needs --usage")
	}
	if err := f.serve.Usage.Validate(); err != nil {
		return usageError(cmd, "--usage-label: %v", err)
	}
	if err := f.serve.Controller.GitHub.Validate(); err != nil {
		return usageError(cmd, "%v", err)
	}
	return nil
}

// redirectStandardLog sends the output of Go's standard "log" package to the logger. controller-runtime's webhook
// server reports failed TLS handshakes there, and has no option for it. Those lines would otherwise be plain text in
// a log of JSON, and would ignore the log level.
func redirectStandardLog(logger logr.Logger) {
	stdlog.SetFlags(0)
	stdlog.SetOutput(withoutEchoes{slog.NewLogLogger(logr.ToSlogHandler(logger), slog.LevelInfo).Writer()})
}

// logLevels maps the values of --log-level to slog's levels. logr's verbosity n is slog's level -n. Debug is not
// slog.LevelDebug (-4), because from verbosity 4 on client-go would log requests and their bodies.
var logLevels = map[string]slog.Level{"debug": -2, "info": slog.LevelInfo, "error": slog.LevelError}

func (f *controllerFlags) newLogger(out io.Writer) logr.Logger {
	options := &slog.HandlerOptions{Level: logLevels[f.logLevel]}
	if f.logFormat == "text" {
		return logr.FromSlogHandler(slog.NewTextHandler(out, options))
	}
	return logr.FromSlogHandler(slog.NewJSONHandler(out, options))
}
