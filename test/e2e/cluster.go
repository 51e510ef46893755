package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

// cluster is the cluster under test, which somebody else has started.
type cluster struct {
	*rig.Cluster
	// kubeconfig has only the context that is in use.
	kubeconfig *clientcmdapi.Config
}

// connect reads the current context of this one file. It does not use client-go's loading rules, which fall back on the user's
// kubeconfig and on the cluster around a pod.
func connect(path string) (*cluster, error) {
	const remedy = `name the kubeconfig of a throwaway cluster, such as one from "kind create cluster --kubeconfig FILE --wait 5m"`
	if path == "" {
		return nil, errors.New("it is not set; " + remedy)
	}
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if own, err := os.Stat(clientcmd.RecommendedHomeFile); err == nil && os.SameFile(file, own) {
		return nil, fmt.Errorf("%s is your own kubeconfig; %s", path, remedy)
	}
	kubeconfig, err := clientcmd.LoadFromFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := errors.Join(clientcmdapi.MinifyConfig(kubeconfig), clientcmd.ResolveLocalPaths(kubeconfig)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	config, err := clientcmd.NewDefaultClientConfig(*kubeconfig, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	config.QPS = -1
	api, err := client.NewWithWatch(config, client.Options{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &cluster{Cluster: &rig.Cluster{Account: &rig.Account{Config: config, Client: api}}, kubeconfig: kubeconfig}, nil
}

// pickNode returns the node for the runners, which the test drains. It is never one that somebody else has cordoned.
func (c *cluster) pickNode(ctx context.Context) (*corev1.Node, error) {
	var nodes corev1.NodeList
	if err := c.Client.List(ctx, &nodes, client.MatchingLabels{corev1.LabelOSStable: "linux"}); err != nil {
		return nil, err
	}
	for _, node := range nodes.Items {
		ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
		if ready && !node.Spec.Unschedulable && len(node.Spec.Taints) == 0 {
			return &node, nil
		}
	}
	return nil, fmt.Errorf("%s has no ready Linux node without a cordon or a taint", c.Config.Host)
}
