package main

import (
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// This file tests the commands on repositories that are built with kustomize, Flux or Argo CD. Package input tests the builds themselves.

const (
	teamPolicy = "apiVersion: arcmeta.dev/v1alpha1\nkind: ClusterMetadataPolicy\nmetadata: {name: team}\nspec:\n  rules:\n  - name: r\n    targets: [RunnerPod]\n" +
		"    labels:\n      compute:\n        team: runnerSet.metadata.labels['cost']\n"
	costlySet = "{apiVersion: actions.github.com/v1alpha1, kind: AutoscalingRunnerSet, metadata: {name: linux, namespace: ci, labels: {cost: web}}, " +
		"spec: {maxRunners: 1, template: {spec: {containers: [{name: runner, image: r}]}}}}"
)

func fluxKustomization(spec string) string {
	return "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: runners}, spec: {sourceRef: {kind: GitRepository, name: git}, " + spec + "}}"
}

func patchOf(kind, path, value string) string {
	return "patches: [{target: {kind: " + kind + "}, patch: '- {op: add, path: " + path + ", value: " + value + "}'}]"
}

func TestTheGateOnARepository(t *testing.T) {
	useOfflineHelm(t)
	type files = map[string]string
	kustomized := files{
		"kustomization.yaml": "resources: [policies, runners]", "policies/p.yaml": teamPolicy, "policies/kustomization.yaml": "resources: [p.yaml]",
		"runners/set.yaml": costlySet, "runners/kustomization.yaml": "resources: [set.yaml]",
	}
	with := func(base, more files) files {
		all := maps.Clone(base)
		maps.Copy(all, more)
		return all
	}
	remote := with(kustomized, files{"runners/kustomization.yaml": "resources: [set.yaml, 'https://git.invalid/a/b//c']\npatches: [{path: p, target: {name: far}}]", "runners/p": "- {op: add, path: /a, value: 1}"})
	released := files{"p.yaml": teamPolicy, "ks.yaml": fluxKustomization("path: apps, postBuild: {substitute: {TEAM: web}}"), "apps/hr.yaml": helmRelease("linux", "values: {labels: {cost: '${TEAM}'}}")}
	app := func(revision string) string {
		return "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: linux}, spec: {destination: {namespace: ci}, sources: [" +
			"{ref: git, targetRevision: " + revision + "}, {chart: gha-runner-scale-set, helm: {valueFiles: ['$git/values/*.yaml']}}]}}"
	}
	globbed := files{"p.yaml": teamPolicy, "app.yaml": app("main"), "values/1.yaml": sampleValues + "labels: {cost: web}"}
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: ci}}"
	otherRelease := func(spec string) string {
		return "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: other}, spec: {" + spec + "}}"
	}
	padding := strings.Repeat("# Nothing.\n", 500_000)
	withPriority := func(priority string) string {
		return "resources: [../base]\n" + patchOf("ClusterMetadataPolicy", "/spec/priority", priority)
	}
	clusters := files{
		"set.yaml": costlySet, "base/p.yaml": teamPolicy, "base/kustomization.yaml": "resources: [p.yaml]",
		"a/kustomization.yaml": withPriority("1"), "b/kustomization.yaml": withPriority("2"), "c/kustomization.yaml": withPriority("2"),
	}
	terraformed := with(kustomized, files{"tf/main.tf": `chart = "gha-runner-scale-set", values = [file("${path.module}/team.yaml")]`, "tf/team.yaml": "labels: {cost: a}"})
	sheet := with(kustomized, files{
		"policies/p.yaml": strings.NewReplacer("runnerSet.metadata.labels['cost']", "tables.owners[?job.repository].?team",
			"spec:\n", "spec:\n  tables: [{name: owners, configMap: {namespace: ci, name: owners, key: owners.csv}}]\n").Replace(teamPolicy),
		"policies/kustomization.yaml": "resources: [p.yaml]\nconfigMapGenerator: [{name: owners, namespace: ci, files: [owners.csv], " +
			"options: {disableNameSuffixHash: true, labels: {arcmeta.dev/table: 'true'}}}]",
		"policies/owners.csv": "repository,team\nacme/pay-*,web\n",
	})

	for _, c := range []struct {
		name         string
		before, edit files
		// want is a part of the summary of a change that fails, or "" for one that passes.
		want string
	}{
		{name: "a patch", before: kustomized, edit: files{"runners/kustomization.yaml": "resources: [set.yaml]\n" + patchOf("AutoscalingRunnerSet", "/metadata/labels/cost", "data")}, want: `"data"`},
		{name: "a row of a spreadsheet", before: sheet, edit: files{"policies/owners.csv": "repository,team\nacme/pay-*,data\n"}, want: `"data"`},
		{name: "a spreadsheet in Latin-1", before: sheet, edit: files{"policies/owners.csv": "repository,team\nacme/pay-*,B\xfcro\n"}, want: "line 2: the text is not UTF-8"},
		{name: "a spreadsheet in UTF-16", before: sheet, edit: files{"policies/owners.csv": "\xff\xfer\x00,\x00t\x00"}, want: "line 1: the text is not UTF-8"},
		{name: "a patch of a policy", before: kustomized, edit: files{"kustomization.yaml": "resources: [policies, runners]\n" + patchOf("ClusterMetadataPolicy", "/spec/priority", "5")}, want: "policy differs"},
		{name: "a folder that is taken off the list", before: kustomized, edit: files{"kustomization.yaml": "resources: [runners]"}, want: "cannot tell what a cluster gets"},
		{name: "the last file that is taken off a list", before: kustomized, edit: files{"policies/kustomization.yaml": "resources: []"}, want: "cannot tell what a cluster gets"},
		{name: "a patch of what a remote base may have", before: remote, edit: files{"runners/p": "- {op: add, path: /a, value: 2}"}, want: "remote base"},
		{name: "another version of a remote base", before: remote, edit: files{"runners/kustomization.yaml": strings.Replace(remote["runners/kustomization.yaml"], "//c", "//c?ref=v2", 1)}, want: "remote base"},
		{name: "values that do not parse", before: with(kustomized, files{"v/values.yaml": sampleValues + "labels: {cost: a"}), edit: files{"v/values.yaml": sampleValues + "labels: {cost: b"}, want: "v/values.yaml"},
		{name: "a variable", before: released, edit: files{"ks.yaml": fluxKustomization("path: apps, postBuild: {substitute: {TEAM: data}}")}, want: `"data"`},
		{
			name: "a post-renderer", before: released, want: `"data"`,
			edit: files{"apps/hr.yaml": helmRelease("linux", "values: {labels: {cost: web}}, postRenderers: [{kustomize: {"+patchOf("AutoscalingRunnerSet", "/metadata/labels/cost", "data")+"}}]")},
		},
		{name: "a new file under a glob", before: globbed, edit: files{"values/2.yaml": "labels: {cost: data}"}, want: `"data"`},
		{name: "another branch", before: globbed, edit: files{"app.yaml": app("mine")}, want: "revisions"},
		{name: "a file that Terraform reads", before: terraformed, edit: files{"tf/team.yaml": "labels: {cost: b}"}, want: "Terraform"},
		{name: "a Namespace that gets onto a list", before: with(kustomized, files{"ns/n.yaml": namespace, "ns/kustomization.yaml": "resources: []"}), edit: files{"ns/kustomization.yaml": "resources: [n.yaml]"}, want: "deploys the Namespace ci"},
		{name: "a cluster that takes over another's policy", before: clusters, edit: files{"b/kustomization.yaml": clusters["a/kustomization.yaml"]}, want: "b/kustomization.yaml gives another"},
		{name: "a Kustomization in a hidden folder", before: kustomized, edit: files{".flux/ks.yaml": fluxKustomization("path: ./runners")}, want: "it is hidden"},
		{name: "a hidden policy", before: kustomized, edit: files{".github/p.yaml": teamPolicy}, want: "it is hidden"},
		{name: "a hidden runner set", before: kustomized, edit: files{"runners/.set.JSON": strings.Replace(costlySet, "linux", "more", 1)}, want: "it is hidden"},
		{name: "a hidden Namespace of a runner set", before: kustomized, edit: files{".n.yaml": namespace}, want: "it is hidden"},
		{name: "a hidden overlay", before: kustomized, edit: files{".prod/kustomization.yaml": "resources: [../runners]\nnamespace: prod"}, want: "it is hidden"},
		{name: "a hidden object before a mistake", before: kustomized, edit: files{".n.yaml": strings.Replace(namespace, "apiVersion", `"ap\x69Version"`, 1) + "\n---\n{"}, want: "it is hidden"},
		{name: "the end of a huge hidden file", before: with(kustomized, files{".big.yaml": padding + "a"}), edit: files{".big.yaml": padding + "b"}, want: "it is hidden"},
		{name: "a policy among a chart's values", before: kustomized, edit: files{"chart/values.yaml": "extraObjects:\n- " + strings.ReplaceAll(teamPolicy, "\n", "\n  ")}, want: "may make a policy"},
		{name: "a policy in a release of another chart", before: kustomized, edit: files{"more/raw.yaml": otherRelease("values: {objects: [{apiVersion: arcmeta.dev/v1alpha1}]}")}, want: "inside another object"},
		{name: "a hidden release of any chart", before: kustomized, edit: files{".gpu.yaml": otherRelease("chartRef: {name: runners}")}, want: "it is hidden"},
		{name: "a policy in Argo CD's hidden file", before: kustomized, edit: files{".argocd-source.yaml": teamPolicy}, want: "it is hidden"},
		{name: "a copy of a hidden policy", before: with(kustomized, files{".examples/p.yaml": teamPolicy}), edit: files{"deploy/.p.yaml": teamPolicy}, want: "deploy/.p.yaml"},
		{name: "each of several hidden policies", before: kustomized, edit: files{".a.yaml": teamPolicy, ".b.yaml": teamPolicy, ".c.yaml": teamPolicy}, want: "3 gaps differ"},
		{
			name: "a policy among the values in a generated Secret", want: "may make a policy", edit: files{"v/values.yaml": "objects: [{apiVersion: arcmeta.dev/v1alpha1}]"},
			before: with(kustomized, files{"v/values.yaml": "objects: []", "v/kustomization.yaml": "secretGenerator: [{name: v, files: [values.yaml]}]"}),
		},
		{name: "a policy in a template of any name", before: with(kustomized, files{"chart/Chart.yaml": "name: c"}), edit: files{"chart/templates/p.txt": teamPolicy}, want: "may make a policy"},
		{name: "a policy in jsonnet", before: kustomized, edit: files{"p.jsonnet": "{apiVersion: group + '/v1alpha1', kind: 'MetadataPolicy'}"}, want: "may make a policy"},
		{name: "what Terraform puts into a policy", before: with(kustomized, files{"tf/p.tf": teamPolicy, "tf/vars.tf": "a = 1"}), edit: files{"tf/vars.tf": "a = 2"}, want: "may make a policy"},
		{name: "a runner set in another language", before: kustomized, edit: files{"set.cue": `kind: "AutoscalingRunnerSet"`}, want: "may install a runner set"},
		{name: "a script that installs the chart", before: kustomized, edit: files{"Makefile": "helm install a gha-runner-scale-set"}, want: "may install a runner set"},
		{name: "a second values file", before: files{"p.yaml": teamPolicy, "linux/values.yaml": sampleValues + "labels: {cost: web}"}, edit: files{"linux/prod.yaml": "labels: {cost: data}"}, want: "may add to the values"},
		{
			name: "a chart that makes the Namespace", edit: files{"tenant/values.yaml": "name: ci\nteam: b"}, want: "arcmeta does not run it",
			before: with(kustomized, files{"tenant/Chart.yaml": "name: tenant", "tenant/values.yaml": "name: ci\nteam: a", "tenant/templates/n.yaml": "kind: Namespace\n{{ .Values }}"}),
		},

		{name: "a spreadsheet that Excel has saved again", before: sheet, edit: files{"policies/owners.csv": "\ufeffRepository;Team\r\nacme/pay-*;web\r\n;\r\n"}},
		{name: "hidden settings", before: kustomized, edit: files{".sops.yaml": `rules: [{path: '\.yaml$', kind: a}]`, ".vscode/settings.json": "// A comment.\n{\"kind\": 1}", ".other.yaml": strings.Replace(namespace, "ci", "other", 1)}},
		{name: "files that only name ARC", before: kustomized, edit: files{"renovate.json5": "['gha-runner-scale-set']", ".github/w.yml": "run: kubectl get runners.actions.github.com"}},
		{name: "a page that shows a policy", before: kustomized, edit: files{"README.md": teamPolicy}},
		{
			name: "a hidden base, which is built", before: files{"p.yaml": teamPolicy, ".base/set.yaml": costlySet, "kustomization.yaml": "resources: [p.yaml, .base/set.yaml]"},
			edit: files{".base/set.yaml": strings.Replace(costlySet, "maxRunners: 1", "maxRunners: 2", 1)},
		},
		{name: "a patch that no policy reads", before: kustomized, edit: files{"runners/kustomization.yaml": "resources: [set.yaml]\n" + patchOf("AutoscalingRunnerSet", "/spec/maxRunners", "5")}},
		{name: "a new overlay that changes nothing", before: files{"p.yaml": teamPolicy, "base/set.yaml": costlySet, "base/kustomization.yaml": "resources: [set.yaml]"}, edit: files{"prod/kustomization.yaml": "resources: [../base]"}},
		{name: "a comment in the file of a gap", before: remote, edit: files{"runners/kustomization.yaml": "# Why.\n" + remote["runners/kustomization.yaml"]}},
		{name: "a file that a gap does not depend on", before: remote, edit: files{"runners/set.yaml": strings.Replace(costlySet, "maxRunners: 1", "maxRunners: 2", 1)}},
	} {
		t.Run(c.name, func(t *testing.T) {
			both := files{}
			for side, tree := range map[string]files{"old": c.before, "new": with(c.before, c.edit)} {
				for name, text := range tree {
					both[path.Join(side, name)] = text
				}
			}
			enterRepository(t, both)
			code := exitOK
			if c.want != "" {
				code = exitFailed
			}
			wantText(t, cli(t, code, "eval", "--base", "old", "-p", "new", "--base-objects", "old", "-f", "new", "--fail-on-change", "--chart", testChart, "-o", "summary"), c.want)
		})
	}
}

func TestTheCheckoutBeforeAChangeCanBeAHiddenFolder(t *testing.T) {
	enterRepository(t, map[string]string{"p.yaml": teamPolicy, "set.yaml": costlySet, ".old/p.yaml": teamPolicy, ".old/set.yaml": costlySet})
	cli(t, exitOK, "eval", "--base", ".old/p.yaml", "-p", ".", "--base-objects", ".old/set.yaml", "-f", ".", "--fail-on-change")
}

func TestWhatIsNamedOrUnusedIsNoGap(t *testing.T) {
	enterRepository(t, map[string]string{
		"old/p.yaml": teamPolicy, "old/.deploy/set.yaml": costlySet,
		"new/p.yaml": teamPolicy, "new/.deploy/set.yaml": strings.Replace(costlySet, "maxRunners: 1", "maxRunners: 2", 1), "python": "",
	})
	if err := os.Symlink("../python", "new/python"); err != nil {
		t.Fatal(err)
	}
	cli(t, exitOK, "eval", "--base=old", "-p=new", "--base-objects=old", "--base-objects=old/.deploy", "-f=new", "-f=new/.deploy", "--fail-on-change")
}

func TestALinkThatABuildCannotFollowIsAGap(t *testing.T) {
	useOfflineHelm(t)
	const app = "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: linux}, spec: {destination: {namespace: ci}, sources: [" +
		"{ref: git}, {chart: gha-runner-scale-set, helm: {valueFiles: ['$git/values/*.yaml']}}]}}"
	for _, link := range []string{"repo/kustomization.yaml", "repo/values/2.yaml"} {
		enterRepository(t, map[string]string{"repo/app.yaml": app, "repo/values/1.yaml": sampleValues, "outside": "labels: []"})
		target, err := filepath.Abs("outside")
		if err := errors.Join(err, os.Symlink(target, link)); err != nil {
			t.Fatal(err)
		}
		wantText(t, cli(t, exitOK, "eval", "-p", "library:karpenter-busy", "-f", "repo", "--chart", testChart, "-o", "summary"), link+" is left out of a build")
	}
}

func TestAnOverlayWithoutItsBaseIsAGap(t *testing.T) {
	enterRepository(t, map[string]string{"set.yaml": costlySet, "prod/kustomization.yaml": "resources: [../base]"})
	wantText(t, cli(t, exitOK, "eval", "-p", "library:karpenter-busy", "-p", "./prod/", "-f", "set.yaml"), `"../base", which is outside the input`)
}

func TestATableWithAGeneratedNameGetsAHint(t *testing.T) {
	enterRepository(t, map[string]string{
		"set.yaml": costlySet, "p/p.yaml": strings.NewReplacer("runnerSet.metadata.labels['cost']", "tables.owners['a']",
			"spec:\n", "spec:\n  tables: [{name: owners, configMap: {namespace: ci, name: owners}}]\n").Replace(teamPolicy),
		"p/kustomization.yaml": "resources: [p.yaml]\nconfigMapGenerator: [{name: owners, namespace: ci, literals: [a=b], options: {labels: {arcmeta.dev/table: 'true'}}}]",
	})
	wantText(t, cli(t, exitFailed, "eval", "-p", "p", "-f", "set.yaml"), "disableNameSuffixHash: true")
}

func TestABuiltPolicyIsCheckedAsBuiltAndReportedAsWritten(t *testing.T) {
	enterRepository(t, map[string]string{
		"set.yaml": costlySet, "policies/base/kustomization.yaml": "resources: [p.yaml]", "policies/base/p.yaml": "# A comment.\n" + teamPolicy,
		"policies/patch.yaml":         "{apiVersion: arcmeta.dev/v1alpha1, kind: ClusterMetadataPolicy, metadata: {name: team}, spec: {priority: 5}}",
		"policies/kustomization.yaml": "resources: [base]\nnamespace: ci\nnamePrefix: prod-\npatches: [{path: patch.yaml}]",
	})
	wantText(t, cli(t, exitOK, "lint", "policies"), "1 document checked")
	wantText(t, cli(t, exitOK, "eval", "-p", "policies", "-f", "set.yaml"), "prod-team")

	writeFile(t, "policies/base/p.yaml", "# A comment.\n"+strings.Replace(teamPolicy, "metadata.labels", "metadata.nope", 1))
	wantText(t, cli(t, exitFailed, "lint", "policies"), "policies/base/p.yaml:11:")
	wantText(t, cli(t, exitCannotRun, "eval", "-p", "policies", "-f", "set.yaml"), "policies/base/p.yaml:11:")
	wantNoText(t, cli(t, exitFailed, "lint", "policies"), "set by a patch")

	writeFile(t, "policies/base/p.yaml", teamPolicy)
	for _, patch := range []string{"/spec/rules/0/labels/compute/team", "/spec/rules/0/when", "/spec/unknown"} {
		writeFile(t, "policies/kustomization.yaml", "resources: [base]\n"+patchOf("ClusterMetadataPolicy", patch, "job.nope"))
		wantText(t, cli(t, exitFailed, "lint", "policies"), "policies/base/p.yaml:", "set by a patch or a variable in the build of policies/kustomization.yaml")
	}
}

func TestYAMLOutputLacksWhatABuildTakesFromSecrets(t *testing.T) {
	enterRepository(t, map[string]string{
		"apps/.env": "TOKEN=" + madeUpToken, "apps/set.yaml": costlySet,
		"apps/other.yaml":         strings.NewReplacer("name: linux", "name: other", "image: r", "image: '${TOKEN}'").Replace(costlySet),
		"apps/kustomization.yaml": "resources: [set.yaml, other.yaml]\nconfigMapGenerator: [{name: m, envs: [.env]}]\nsecretGenerator: [{name: s, envs: [.env], options: {disableNameSuffixHash: true}}]",
		"ks.yaml":                 fluxKustomization("path: apps, postBuild: {substituteFrom: [{kind: Secret, name: s}]}"),
	})
	output := cli(t, exitOK, "eval", "-p", "library:karpenter-busy", "-f", ".", "--output=yaml")
	wantText(t, output, "name: linux", "can hold credentials")
	wantNoText(t, output, madeUpToken, "kind: Secret", "name: other")
}
