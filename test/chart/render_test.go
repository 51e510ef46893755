// Package chart tests the Helm chart: what it renders, and how the rendered objects work on a real API server.
package chart

import (
	"path/filepath"
	"strings"
	"testing"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func chartDir(t *testing.T) string { return filepath.Join(rig.Root(t), "charts", "arcmeta") }

// helm runs Helm and returns its standard output. The test fails if Helm does.
func helm(t *testing.T, args ...string) string {
	t.Helper()
	result := rig.Exec(t, "", rig.Tool(t, "helm"), args...)
	if result.Code != 0 {
		t.Fatalf("helm %s: %s%s", strings.Join(args, " "), result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// template returns the arguments of a "helm template" command for the chart in dir.
func template(t *testing.T, dir string, flags ...string) []string {
	t.Helper()
	return append([]string{"template", "arcmeta", dir, "--namespace=arcmeta", "--kube-version=1.34.0"}, flags...)
}

func TestRendering(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, values  string
		want, wantNot []string
	}{{
		name:    "the defaults are highly available and grant few rights",
		values:  "secrets=false",
		want:    []string{"replicas: 2", "kind: PodDisruptionBudget", "readOnlyRootFilesystem: true", "helm.sh/resource-policy: keep"},
		wantNot: []string{"caBundle:", "escalate", "bind]", "aggregate-to-edit", "- --secrets", "/mutate-strict", "--github-token-file", "--github-app", "--usage"},
	}, {
		name:   "the GitHub credential is mounted, even without the webhook's certificate",
		values: "github.secretName=runs,github.url=https://ghe.example,webhook.enabled=false",
		want: []string{
			"--github-url=https://ghe.example", "--github-token-file=/github/github_token", "mountPath: /github", `secretName: "runs"`,
			"--github-app-id=$(GITHUB_APP_ID)", "key: github_app_id, optional: true",
		},
		wantNot: []string{"/certs", "subPath"},
	}, {
		name: "a proxy and a certificate authority reach a pod that has no other variable or volume",
		values: "webhook.enabled=false,extraEnv[0].name=HTTPS_PROXY,extraEnv[0].value=proxy,extraVolumes[0].name=ca," +
			"extraVolumes[0].configMap.name=ca,extraVolumeMounts[0].name=ca,extraVolumeMounts[0].mountPath=/ca",
		want: []string{
			"env:\n            - name: HTTPS_PROXY\n", "volumeMounts:\n            - mountPath: /ca\n", "volumes:\n        - configMap:\n",
		},
	}, {
		name:   "allowed keys become flags",
		values: "allowReservedKeys={actions.github.com/a,actions.github.com/b}",
		want:   []string{"- --allow-reserved-key=actions.github.com/a\n", "- --allow-reserved-key=actions.github.com/b\n"},
	}, {
		name:    "values that lack tables and GitHub still give the right to tables in arcmeta's namespace",
		values:  "tables=null,github=null,allowReservedKeys=null",
		want:    []string{"name: arcmeta-tables"},
		wantNot: []string{"- --github"},
	}, {
		name:   "usage and its labels become flags",
		values: "usage.enabled=true,usage.labels={acme.example/team,env}",
		want:   []string{"- --usage\n", "- --usage-label=acme.example/team\n", "- --usage-label=env\n"},
	}, {
		name:    "usage can be turned on in values that lack its labels",
		values:  "usage.enabled=true,usage.labels=null",
		want:    []string{"- --usage\n"},
		wantNot: []string{"--usage-label"},
	}, {
		name:    "turning usage off also drops its labels, with which the controller would not start",
		values:  "usage.enabled=false,usage.labels={env}",
		wantNot: []string{"--usage"},
	}, {
		name:    "the webhooks can be turned off",
		values:  "webhook.enabled=false",
		wantNot: []string{"WebhookConfiguration", "--webhook-bind-address"},
	}, {
		name:    "the eviction guard can be turned off by itself",
		values:  "webhook.evictionGuard=false",
		want:    []string{"children.arcmeta.dev", "policies.arcmeta.dev"},
		wantNot: []string{"evictions.arcmeta.dev", "pods/eviction"},
	}, {
		name:   "the strict webhook can be turned on",
		values: "webhook.strictWorkflowPods=true",
		want:   []string{"/mutate-strict"},
	}, {
		name:    "cert-manager replaces the controller's own certificate",
		values:  "webhook.certManager.enabled=true",
		want:    []string{"kind: Certificate", "cert-manager.io/inject-ca-from"},
		wantNot: []string{"--webhook-cert-secret"},
	}, {
		name:   "the prefixes become flags",
		values: "reservedPrefixes={a/},clusterOnlyPrefixes={b/},excludeLabelPropagationPrefixes={c/}",
		want:   []string{"--reserved-prefix=a/", "--cluster-only-prefix=b/", "--exclude-label-propagation-prefix=c/"},
	}, {
		name:   "the withdrawal delay becomes a flag",
		values: "withdrawalDelay=0s",
		want:   []string{"- --withdrawal-delay=0s\n"},
	}, {
		name:   "values that lack the withdrawal delay get its default",
		values: "withdrawalDelay=null",
		want:   []string{"- --withdrawal-delay=30s\n"},
	}, {
		name:   "AKS is told to leave both webhook configurations alone, and other annotations join that one",
		values: "webhook.annotations.team=ci,webhook.certManager.enabled=true",
		want: []string{
			"    admissions.enforcer/disabled: \"true\"\n    cert-manager.io/inject-ca-from: arcmeta/arcmeta-webhook\n    team: ci\nwebhooks:\n  - name: children.",
			"    admissions.enforcer/disabled: \"true\"\n    cert-manager.io/inject-ca-from: arcmeta/arcmeta-webhook\n    team: ci\nwebhooks:\n  - name: policies.",
		},
	}, {
		name:   "on the host's network, an update frees a node's ports before it needs them",
		values: "hostNetwork=true",
		want:   []string{"hostNetwork: true", "dnsPolicy: ClusterFirstWithHostNet", "{maxUnavailable: 1, maxSurge: 0}"},
	}, {
		name:    "the DNS policy can be set by itself",
		values:  "dnsPolicy=Default",
		want:    []string{"dnsPolicy: Default"},
		wantNot: []string{"hostNetwork:"},
	}, {
		name:   "the ports move everywhere",
		values: "metrics.port=19090,health.port=19091,webhook.port=19443",
		want: []string{
			"--metrics-bind-address=:19090", "{name: metrics, containerPort: 19090}", "{name: metrics, port: 19090,",
			"--health-probe-bind-address=:19091", "{name: health, containerPort: 19091}", "{name: webhook, containerPort: 19443}",
		},
		wantNot: []string{"8080", "8081"},
	}, {
		name:   "values that lack the network settings, as those of the first release do, get their defaults",
		values: "metrics=null,health=null,hostNetwork=null,dnsPolicy=null,webhook.annotations=null",
		want: []string{
			"--metrics-bind-address=:8080", "--health-probe-bind-address=:8081", "{maxUnavailable: 0, maxSurge: 1}", "admissions.enforcer/disabled",
		},
		wantNot: []string{"hostNetwork:", "dnsPolicy:"},
	}, {
		name:   "monitoring and the network policy can be turned on",
		values: "monitoring.serviceMonitor.enabled=true,monitoring.prometheusRule.enabled=true,monitoring.dashboard.enabled=true,networkPolicy.enabled=true",
		want:   []string{"kind: ServiceMonitor", "honorLabels: true", "ArcmetaNoLeader", "grafana_dashboard", "kind: NetworkPolicy"},
	}} {
		t.Run(c.name, func(t *testing.T) {
			args := template(t, chartDir(t), "--set", c.values)
			text := helm(t, args...)
			// Argo CD renders the chart again and again, and would show any difference as drift.
			if helm(t, args...) != text {
				t.Error("two renderings differ")
			}
			for _, part := range c.want {
				if !strings.Contains(text, part) {
					t.Errorf("%q is missing", part)
				}
			}
			for _, part := range c.wantNot {
				if strings.Contains(text, part) {
					t.Errorf("%q should not be there", part)
				}
			}
		})
	}
	helm(t, "lint", "--strict", "--kube-version=1.34.0", chartDir(t))
}

func TestMistakesInValuesAreRefused(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"secret=true": "secret", "watchNamespaces={a}": "arcNamespace", "webhook.timeoutSeconds=10": "timeoutSeconds",
		"webhook.enabled=false,webhook.strictWorkflowPods=true": "needs webhook.enabled",
		"withdrawalDelay=30": "withdrawalDelay", "withdrawalDelay=-1s": "withdrawalDelay", "withdrawalDelay=1d": "withdrawalDelay",
		"github.url=https://github.com/acme": "url", "github.url=https://user:secret@github.com": "url", "github.token=x": "token",
		"metrics.port=9443": "must differ", "health.port=9443": "must differ", "metrics.port=8081": "must differ",
		"metrics.port=80": "port", "webhook.evictionGuard=off": "evictionGuard", "dnsPolicy=None": "dnsPolicy",
		"tables.namespaces={*}": "namespaces", "allowReservedKeys={actions.github.com/*}": "allowReservedKeys",
		"usage.enabled=on": "enabled", "usage.labels=team": "labels", "usage.labels={cost center}": "labels", "usage.labels={a/b/c}": "labels",
	} {
		result := rig.Exec(t, "", rig.Tool(t, "helm"), template(t, chartDir(t), "--set", values)...)
		if result.Code == 0 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: want a refusal that names %s, got %q", values, want, result.Stderr)
		}
	}
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	if result := rig.Exec(t, "", rig.Tool(t, "promtool"), "test", "rules", "testdata/alerts_test.yaml"); result.Code != 0 {
		t.Error(result.Stdout, result.Stderr)
	}
}
