package main

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/cluster"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
)

// readCluster reads the input for --cluster: ARC's objects and the stored policies. It also sets f.view.
func (f *previewFlags) readCluster(cmd *cobra.Command, options manifest.Options) (documents []manifest.Document, err error) {
	readOptions := cluster.ReadOptions{Namespace: f.namespace, Secrets: f.secrets, SecretsGiven: cmd.Flags().Changed("secrets")}
	readOptions.Notice = func(message string) { f.notices = append(f.notices, message) }
	documents, f.view, err = f.kube.read(cmd, readOptions, options, func(document manifest.Document) bool {
		return document.IsPolicy() || arc.IsRelevant(document.Object) || document.Name == f.requestedName
	})
	return documents, err
}

// previewCluster builds the preview for --cluster. It reads the tables first, which only the compiled policies can name.
func (f *previewFlags) previewCluster(ctx context.Context, input dryrun.Input) (*dryrun.Preview, error) {
	config, err := f.kube.config()
	if err != nil {
		return nil, err
	}
	input, err = cluster.ReadTables(ctx, config, input)
	if err != nil {
		return nil, withTimeoutRemedy(err)
	}
	input.HasAllTables = true
	return f.view.Preview(ctx, input)
}

// read returns the wanted objects of the cluster, and prints notices about what it could not see. A cluster can hold
// many thousands of unrelated pods, so each object that is not wanted is dropped as soon as it is read.
func (k *kubeFlags) read(cmd *cobra.Command, options cluster.ReadOptions, decoder manifest.Options, isWanted func(manifest.Document) bool,
) ([]manifest.Document, cluster.View, error) {
	if options.Namespace != "" && !isNamespaceName(options.Namespace) {
		return nil, cluster.View{}, usageError(cmd, "-n must be the name of one namespace")
	}
	config, err := k.config()
	if err != nil {
		return nil, cluster.View{}, err
	}
	options.ControllerNamespace = k.controllerNamespace
	if options.Notice == nil {
		options.Notice = func(message string) { notice(cmd, message) }
	}
	var documents []manifest.Document
	view, err := cluster.Read(cmd.Context(), config, options, func(json string) error {
		document, err := decoder.Decode(json)
		if err == nil && isWanted(document) {
			documents = append(documents, document)
		}
		return err
	})
	return documents, view, withTimeoutRemedy(err)
}

// withTimeoutRemedy adds what to do to the error of a request that took too long. It returns any other error as it is.
func withTimeoutRemedy(err error) error {
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() || apierrors.IsTimeout(err) {
		return fmt.Errorf("%w\nThe API server did not answer in time. Check the connection to it, or raise --request-timeout", err)
	}
	return err
}
