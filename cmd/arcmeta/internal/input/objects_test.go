package input

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
)

// These tests build raw runner sets, so they need no helm.

// tree is the files of a folder, by their paths.
type tree map[string]string

// enter writes the files into the folder repo of a new current folder.
func (files tree) enter(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		path := filepath.Join("repo", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

// load returns each runner set and Namespace of the folder repo as NAMESPACE/NAME, with the labels that have no prefix.
func load(t *testing.T) (objects []string, found *notes.Notes, err error) {
	t.Helper()
	documents, found, err := new(Loader).Objects(t.Context(), Request{Paths: []string{"repo"}})
	for _, d := range documents {
		if d.IsRunnerSet() || d.Kind == "Namespace" {
			text := d.Namespace + "/" + d.Name
			for _, key := range slices.Sorted(maps.Keys(d.Labels)) {
				if !strings.Contains(key, "/") {
					text += " " + key + "=" + d.Labels[key]
				}
			}
			objects = append(objects, text)
		}
	}
	slices.Sort(objects)
	return objects, found, err
}

func runnerSet(name, labels string) string {
	return "apiVersion: actions.github.com/v1alpha1\nkind: AutoscalingRunnerSet\nmetadata:\n  name: '" + name + "'\n  namespace: ci\n  labels: {" + labels + "}\n"
}

func flux(name, spec string) string {
	return "---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: " + name + ", namespace: flux-system}, " +
		"spec: {sourceRef: {kind: GitRepository, name: flux-system}, " + spec + "}}\n"
}

func argo(source, more string) string {
	return "---\n{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: app, namespace: argocd}, " +
		"spec: {destination: {namespace: ci}, source: {" + source + "}, " + more + "}}\n"
}

func setLabel(value string) string {
	return `patches: [{target: {kind: AutoscalingRunnerSet}, patch: '- {op: replace, path: /metadata/labels/a, value: "` + value + `"}'}]`
}

var (
	linux     = runnerSet("linux", "a: base")
	unrelated = "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {team: copied}}"
)

const secretValue = "made-up-credential-0123456789"

// buildCases are also the seeds of FuzzObjects. A case without gaps must give none.
var buildCases = []struct {
	name   string
	files  tree
	want   []string
	gaps   []string
	notice string
}{
	{
		name: "each overlay takes the place of its base",
		files: tree{
			"base/set.yaml": linux, "base/kustomization.yaml": "resources: [set.yaml]",
			"dev/Kustomization": "bases: [../base]\nnamespace: dev\ncommonLabels: {b: dev}", "prod/kustomization.yml": "resources: [../base]\nnameSuffix: -xl\n" + setLabel("prod"),
		},
		want: []string{"ci/linux-xl a=prod", "dev/linux a=base b=dev"},
	},
	{
		name: "a patch is no object, whatever its form and its name",
		files: tree{
			"set.yaml": linux, "merge.yaml": runnerSet("linux", "b: merged"), ".json patch": "- {op: add, path: /metadata/labels/c, value: actions.github.com}",
			"ops.yaml":           "- {op: add, path: /metadata/labels/d, value: arcmeta.dev}",
			"kustomization.yaml": "resources: [set.yaml]\npatchesStrategicMerge: [merge.yaml]\npatches: [{path: .json patch, target: {name: linux}}, {path: ops.yaml, target: {name: linux}}]",
		},
		want: []string{"ci/linux a=base b=merged c=actions.github.com d=arcmeta.dev"},
	},
	{
		name: "components and built-in transformers are applied",
		files: tree{
			"set.yaml": linux, "team/kustomization.yaml": "kind: Component\n" + setLabel("component"), "ops": "- {op: add, path: /metadata/labels/b, value: transformed}",
			"t.yaml":             "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: t}, Path: ops, target: {name: linux}}",
			"kustomization.yaml": "resources: [set.yaml]\ncomponents: [team]\ntransformers: [t.yaml]",
		},
		want: []string{"ci/linux a=component b=transformed"},
	},
	{
		name: "a replacement can copy from an unrelated object",
		files: tree{"set.yaml": linux, "other.yaml": unrelated, "kustomization.yaml": "resources: [set.yaml, other.yaml]\n" +
			"replacements: [{source: {name: other, fieldPath: data.team}, targets: [{select: {name: linux}, fieldPaths: [metadata.labels.a]}]}]"},
		want: []string{"ci/linux a=copied"},
	},
	{
		name:  "a patch can need an unrelated object",
		files: tree{"set.yaml": linux, "other.yaml": unrelated, "patch": unrelated, "kustomization.yaml": "resources: [set.yaml, other.yaml]\nnamespace: prod\npatches: [{path: patch}]"},
		want:  []string{"prod/linux a=base"},
	},
	{
		name: "a base's field settings hold above it",
		files: tree{
			"set.yaml": linux, "fields/kustomization.yaml": "configurations: [c]", "fields/c": "namespace: [{kind: AutoscalingRunnerSet, path: metadata/labels/a}]",
			"kustomization.yaml": "resources: [set.yaml, fields]\nnamespace: prod",
		},
		want: []string{"prod/linux a=prod"},
	},
	{
		name:  "a misspelt name may be that of a runner set",
		files: tree{"set.yaml": linux, "kustomization.yaml": "resources: [ste.yaml]\nnamespace: prod"},
		want:  []string{"ci/linux a=base"}, gaps: []string{`"ste.yaml", which is neither`},
	},
	{
		name:  "a remote base is about a runner set if a patch of it is",
		files: tree{"set.yaml": linux, "far/kustomization.yaml": "resources: ['https://example.invalid/x']\npatches: [{target: {name: x}, patch: '- {op: add, path: /spec/values/runnerScaleSetName, value: a}'}]"},
		want:  []string{"ci/linux a=base"}, gaps: []string{"remote base"},
	},
	{
		name:  "what leads to nothing is neither built nor a gap",
		files: tree{"set.yaml": linux, "other/kustomization.yaml": "resources: [absent.yaml, 'https://example.invalid/x']", "kustomization.yaml": "resources: [set.yaml, other]"},
		want:  []string{"ci/linux a=base"},
	},
	{
		name:  "a file that is not listed is left out",
		files: tree{"set.yaml": linux, "old.yaml": runnerSet("old", ""), "kustomization.yaml": "resources: [set.yaml]"},
		want:  []string{"ci/linux a=base"}, notice: "repo/old.yaml is left out",
	},
	{
		name:  "unless the kustomization leads to nothing",
		files: tree{"set.yaml": linux, "other.yaml": unrelated, "kustomization.yaml": "resources: [other.yaml]\nnamespace: prod"},
		want:  []string{"ci/linux a=base"},
	},
	{
		name: "a runner set's Namespace is built, even if it gets its name on the way",
		files: tree{
			"set.yaml": linux, "base/ns.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: any}}", "base/kustomization.yaml": "resources: [ns.yaml]",
			"ci/kustomization.yaml": "resources: [../base]\nnamespace: ci\nlabels: [{pairs: {team: web}}]",
		},
		want: []string{"/ci team=web", "ci/linux a=base"},
	},
	{
		name:  "two clusters that differ are a gap",
		files: tree{"base/set.yaml": linux, "base/kustomization.yaml": "resources: [set.yaml]", "a/kustomization.yaml": "resources: [../base]", "b/kustomization.yaml": "resources: [../base]\n" + setLabel("b")},
		want:  []string{"ci/linux a=b", "ci/linux a=base"}, gaps: []string{"preview each by itself"},
	},
	{
		name:  "a missing file is a gap, and the others are read as they are",
		files: tree{"set.yaml": linux, "kustomization.yaml": "resources: [set.yaml, absent.yaml]\nnamespace: prod"},
		want:  []string{"ci/linux a=base"}, gaps: []string{`repo/kustomization.yaml names "absent.yaml"`},
	},
	{
		name:  "a kustomization that does not parse is a gap",
		files: tree{"set.yaml": linux, "kustomization.yaml": "resources: [set.yaml"},
		want:  []string{"ci/linux a=base"}, gaps: []string{"repo/kustomization.yaml:1"},
	},
	{
		name:  "a cycle is a gap",
		files: tree{"a/set.yaml": linux, "a/kustomization.yaml": "resources: [set.yaml, ../b]", "b/kustomization.yaml": "resources: [../a]"},
		want:  []string{"ci/linux a=base"}, gaps: []string{"is a base of itself", "is a base of itself"},
	},
	{
		name:  "an error quotes no value",
		files: tree{"set.yaml": linux, "kustomization.yaml": "resources: [set.yaml]\npatches: [{patch: 'token: " + secretValue + "'}]"},
		want:  []string{"ci/linux a=base"}, gaps: []string{"cannot be built"},
	},
	{
		name: "nothing outside the input is read, nor in .git",
		files: tree{
			"set.yaml": linux, "../out/set.yaml": runnerSet("out", ""), ".git/set.yaml": runnerSet("git", ""),
			"kustomization.yaml": "resources: [set.yaml, ../out/set.yaml, .git/set.yaml]\nnamespace: prod",
		},
		want: []string{"prod/linux a=base"}, gaps: []string{"outside the input", "outside the input"},
	},
	{
		name: "a patch for an object of a remote base fails nothing",
		files: tree{"set.yaml": linux, "far.yaml": unrelated, "near.yaml": runnerSet("linux", "b: near"), "kustomization.yaml": "resources: [set.yaml, 'git@git.invalid:a/b']\n" +
			"patchesStrategicMerge: [far.yaml]\npatches: [{path: near.yaml}]"},
		want: []string{"ci/linux a=base b=near"}, gaps: []string{"remote base"},
	},
	{
		name:  "an overlay that is misspelt is a gap",
		files: tree{"base/set@2.yaml": linux, "base/kustomization.yaml": "resources: [set@2.yaml]", "prod/kustomization.yaml": "resource: [../base]"},
		want:  []string{"ci/linux a=base"}, gaps: []string{`unknown field "resource"`},
	},
	{
		name:  "a Kustomization that does not parse is a gap",
		files: tree{"apps/set.yaml": linux, "ks.yaml": flux("a", "path: ./apps, [")},
		want:  []string{"ci/linux a=base"}, gaps: []string{"repo/ks.yaml:"},
	},
	{
		name:  "a function is a gap",
		files: tree{"set.yaml": linux, "f.yaml": "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: f}}", "kustomization.yaml": "resources: [set.yaml]\nnamespace: prod\ngenerators: [f.yaml]"},
		want:  []string{"prod/linux a=base"}, gaps: []string{"never runs"},
	},
	{
		name: "so is a folder of plugins",
		files: tree{
			"set.yaml": linux, "kustomization.yaml": "resources: [set.yaml]\nnamespace: prod\ntransformers: [more]",
			"more/kustomization.yaml": "resources: [t.yaml]", "more/t.yaml": "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: t}, prefix: a-}",
		},
		want: []string{"prod/linux a=base"}, gaps: []string{"takes plugins from a folder"},
	},
	{
		name:  "a chart in a kustomization is a gap, and the rest is built",
		files: tree{"set.yaml": linux, "kustomization.yaml": "resources: [set.yaml]\nnamespace: prod\nhelmCharts: [{name: gha-runner-scale-set}]"},
		want:  []string{"prod/linux a=base"}, gaps: []string{"helmCharts entry"},
	},
	{
		name:  "a label that is no string gets a notice",
		files: tree{"set.yaml": linux, "kustomization.yaml": "resources: [set.yaml]\npatches: [{target: {name: linux}, patch: '- {op: add, path: /metadata/labels/b, value: 7}'}]"},
		want:  []string{"ci/linux a=base b=7"}, notice: "need quotes: metadata.labels.b",
	},
	{
		name: "Flux lists a plain folder itself, with hidden files and without ignored ones",
		files: tree{
			"apps/set.yaml": linux, "apps/deep/.hidden.yaml": runnerSet("hidden", "a: base"), "apps/off.yaml": runnerSet("off", ""), ".sourceignore": "off.yaml",
			"ks.yaml": flux("apps", "path: ./apps, targetNamespace: prod, commonMetadata: {labels: {b: common}}, "+setLabel("flux")),
		},
		want: []string{"prod/hidden a=flux b=common", "prod/linux a=flux b=common"}, notice: "off.yaml is left out",
	},
	{
		name: "a parent gives its children their variables, from a ConfigMap that it generates",
		files: tree{
			"cluster/sync.yaml": flux("flux-system", "path: cluster"), "cluster/ks.yaml": flux("runners", "path: apps"), "cluster/vars.env": "TEAM=web\nPOOL=lost",
			"cluster/kustomization.yaml": "resources: [sync.yaml, ks.yaml]\nconfigMapGenerator: [{name: vars, envs: [vars.env], options: {disableNameSuffixHash: true}}]\n" +
				"patches: [{target: {name: runners}, patch: '- {op: add, path: /spec/postBuild, value: {substitute: {POOL: gpu}, substituteFrom: [{kind: ConfigMap, name: vars}]}}'}]",
			"apps/set.yaml": runnerSet("${POOL}", "a: '${TEAM}', b: '${SIZE:=small}', c: '$${KEPT}'"),
		},
		want: []string{"ci/gpu a=web b=small c=${KEPT}"},
	},
	{
		name:  "one folder is built for each Kustomization",
		files: tree{"apps/set.yaml": runnerSet("${POOL}", ""), "ks.yaml": flux("a", "path: apps, postBuild: {substitute: {POOL: a}}") + flux("b", "path: apps, postBuild: {substitute: {POOL: b}}")},
		want:  []string{"ci/a", "ci/b"},
	},
	{
		name:  "a variable without a value is a gap",
		files: tree{"apps/set.yaml": runnerSet("linux", "a: '${TEAM}', b: '${SET}'"), "ks.yaml": flux("a", "path: apps, postBuild: {substitute: {SET: x}}")},
		want:  []string{"ci/linux a=${TEAM} b=x"}, gaps: []string{"${TEAM};"},
	},
	{
		name:  "so is a default that a source outside the input can override",
		files: tree{"apps/set.yaml": runnerSet("linux", "a: '${TEAM:=web}'"), "ks.yaml": flux("a", "path: apps, postBuild: {substituteFrom: [{kind: Secret, name: s}]}")},
		want:  []string{"ci/linux a=web"}, gaps: []string{"${TEAM};"},
	},
	{
		name: "so is a value that a later source outside the input can override",
		files: tree{"apps/set.yaml": runnerSet("linux", "a: '${team}'"), "other.yaml": strings.Replace(unrelated, "name: other", "name: other, namespace: flux-system", 1),
			"ks.yaml": flux("a", "path: apps, postBuild: {substituteFrom: [{kind: ConfigMap, name: other}, {kind: Secret, name: s}]}")},
		want: []string{"ci/linux a=copied"}, gaps: []string{"${team};"},
	},
	{
		name: "so is an encrypted value",
		files: tree{
			"apps/set.yaml": runnerSet("linux", "a: '${TEAM}'"), "ks.yaml": flux("a", "path: apps, postBuild: {substituteFrom: [{kind: Secret, name: s}]}"),
			"s.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: flux-system}, stringData: {TEAM: 'ENC[AES256_GCM,data:YQ==,type:str]'}}",
		},
		want: []string{"ci/linux a=${TEAM}"}, gaps: []string{"${TEAM};"},
	},
	{
		name: "a patch of a Kustomization deploys nothing, and nor does the root of another repository",
		files: tree{
			"apps/set.yaml": linux, "cluster/ks.yaml": flux("a", "path: apps"), "cluster/patch.yaml": flux("a", "targetNamespace: prod"),
			"cluster/kustomization.yaml": "resources: [ks.yaml]\npatches: [{path: patch.yaml}]",
			"other.yaml":                 strings.Replace(flux("other", "path: ./, targetNamespace: wrong"), "name: flux-system}", "name: elsewhere}", 1),
		},
		want: []string{"prod/linux a=base"},
	},
	{
		name:  "a Kustomization that is not listed deploys nothing",
		files: tree{"on/set.yaml": linux, "off/set.yaml": runnerSet("off", ""), "c/on.yaml": flux("a", "path: 'on'"), "c/off.yaml": flux("b", "path: 'off'"), "c/kustomization.yaml": "resources: [on.yaml]"},
		want:  []string{"ci/linux a=base"}, notice: "off.yaml is left out",
	},
	{
		name: "an Application edits a kustomization, and so does its source file",
		files: tree{
			"apps/set.yaml": linux, "apps/kustomization.yaml": "resources: [set.yaml]", "apps/.argocd-source.yaml": "kustomize: {commonLabels: {b: $ARGOCD_APP_NAME}}",
			"apps/app.yaml": argo("path: apps, kustomize: {namePrefix: big-, "+setLabel("argo")+"}", ""),
		},
		want: []string{"ci/big-linux a=argo b=app"},
	},
	{
		name: "an Application of a plain folder gives the namespace, and can label it",
		files: tree{
			"apps/set.yaml": strings.Replace(linux, "namespace: ci", "", 1), "apps/off.yaml": runnerSet("off", ""),
			"app.yaml": argo("path: apps, directory: {exclude: '{off,x}.yaml'}", "syncPolicy: {syncOptions: [CreateNamespace=true], managedNamespaceMetadata: {labels: {team: web}}}"),
		},
		want: []string{"/ci team=web", "ci/linux a=base"},
	},
	{
		name:  "a pattern that the library cannot match is a gap",
		files: tree{"apps/set.yaml": linux, "app.yaml": argo("path: apps, directory: {exclude: 'set.yaml{}'}", "")},
		want:  []string{"ci/linux a=base"}, gaps: []string{"include or exclude cannot be applied"},
	},
	{
		name: "a template is a gap only if it is about a runner set",
		files: tree{
			"set.yaml": linux, "ours.yaml": "{{ if .a }}\ngroup: actions.github.com\n", "theirs.yaml": "{{ if .a }}\napiVersion: v1\n",
			"main.tf": `chart = "gha-runner-scale-set"`, "other/main.tf": `chart = "gha-runner-scale-set-controller"`,
		},
		want: []string{"ci/linux a=base"}, gaps: []string{"in repo/main.tf, which", "repo/ours.yaml:"},
	},
}

func TestObjects(t *testing.T) {
	for _, c := range buildCases {
		t.Run(c.name, func(t *testing.T) {
			c.files.enter(t)
			got, found, err := load(t)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("objects (-want +got):\n%s", diff)
			}
			said := strings.Join(found.Messages(), "\n")
			if len(found.Gaps) != len(c.gaps) || !strings.Contains(said, c.notice) || strings.Contains(said, secretValue) {
				t.Fatalf("want the gaps %q and the notice %q, got:\n%s", c.gaps, c.notice, said)
			}
			for i, gap := range found.Gaps {
				if !strings.Contains(gap.Message, c.gaps[i]) {
					t.Errorf("%q is missing from the gap %q", c.gaps[i], gap.Message)
				}
			}
		})
	}
}

func TestNoAddressIsFollowed(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var connections atomic.Int32
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			connections.Add(1)
			connection.Close()
		}
	}()
	builtin := func(list, kind, field string) string {
		return fmt.Sprintf(`%s: ["{apiVersion: builtin, kind: %s, metadata: {name: t}, %s}"]`, list, kind, field)
	}
	for _, field := range []string{
		"bases: [URL]", "components: [URL]", "crds: [URL]", "configurations: [URL]", "openapi: {path: URL}", "generators: [URL]", "transformers: [URL]", "validators: [URL]",
		"patches: [{path: URL}]", "PATCHES: [{PATH: URL}]", "patchesJson6902: [{path: URL, target: {name: linux}}]", "patchesStrategicMerge: [URL]", "replacements: [{path: URL}]",
		"configMapGenerator: [{name: m, files: [k=URL]}]", "configMapGenerator: [{name: m, env: URL}]", "secretGenerator: [{name: m, envs: [URL]}]",
		builtin("transformers", "PatchTransformer", "pAth: URL"), builtin("transformers", "PatchStrategicMergeTransformer", "paths: [URL]"),
		builtin("transformers", "ReplacementTransformer", "replacements: [{path: URL}]"), builtin("transformers", "ValueAddTransformer", "targetFilePath: URL"),
		builtin("generators", "ConfigMapGenerator", "files: [URL]"), builtin("generators", "SecretGenerator", "envs: [URL]"),
		builtin("generators", "HelmChartInflationGenerator", "valuesFile: URL"),
	} {
		t.Run(field, func(t *testing.T) {
			field = strings.ReplaceAll(field, "URL", "http://"+listener.Addr().String()+"/a/b.git/c")
			tree{"set.yaml": linux, "kustomization.yaml": "resources: [set.yaml]\nnamespace: prod\n" + field}.enter(t)
			got, found, err := load(t)
			if err != nil || !slices.Equal(got, []string{"prod/linux a=base"}) || len(found.Gaps) != 1 || connections.Load() > 0 {
				t.Errorf("got %q, the gaps %v, the error %v and %d connections", got, found.Gaps, err, connections.Load())
			}
		})
	}
}

func TestMultiplyingIsStopped(t *testing.T) {
	t.Run("by overlays", func(t *testing.T) {
		files := tree{"0/set.yaml": linux, "0/kustomization.yaml": "resources: [set.yaml]"}
		for level := 1; level <= 20; level++ {
			files[fmt.Sprint(level, "/kustomization.yaml")] = "resources: [a, b]"
			for _, side := range []string{"a", "b"} {
				files[fmt.Sprint(level, "/", side, "/kustomization.yaml")] = fmt.Sprintf("resources: [../../%d]\nnamePrefix: %s", level-1, side)
			}
		}
		files.enter(t)
		if got, found, err := load(t); err != nil || len(got) != 1 || len(found.Gaps) != 1 || found.Gaps[0].Files[0] != "repo/20/kustomization.yaml" {
			t.Errorf("got %d runner sets, the gaps %v and the error %v", len(got), found.Gaps, err)
		}
	})
	t.Run("by a variable that doubles", func(t *testing.T) {
		tree{"apps/set.yaml": linux, "apps/ks.yaml": flux("'k${P}'", "path: apps, postBuild: {substitute: {P: '${P}${P}'}}"), "ks.yaml": flux("top", "path: apps, postBuild: {substitute: {P: x}}")}.enter(t)
		if _, found, err := load(t); !errors.Is(err, kustomize.ErrTooCostly) && len(found.Gaps) == 0 {
			t.Errorf("got no gap, and the error %v", err)
		}
	})
	t.Run("by Kustomizations that make more of themselves", func(t *testing.T) {
		child := func(side string) string {
			return flux("'${N}"+side+"'", "path: apps, postBuild: {substitute: {'N': '${N}"+side+"'}}")
		}
		tree{"apps/set.yaml": linux, "apps/ks.yaml": child("a") + child("b"), "ks.yaml": flux("top", "path: apps, postBuild: {substitute: {'N': x}}")}.enter(t)
		if _, _, err := load(t); !errors.Is(err, kustomize.ErrTooCostly) || !strings.Contains(err.Error(), "ks.yaml") {
			t.Errorf("got the error %v", err)
		}
	})
}

// FuzzObjects checks that no kustomization and no object of Flux or Argo CD can crash a build, or bring in a file from outside.
func FuzzObjects(f *testing.F) {
	for _, c := range buildCases {
		f.Add(c.files["kustomization.yaml"], c.files["ks.yaml"]+c.files["app.yaml"], c.files["t.yaml"])
	}
	f.Fuzz(func(t *testing.T, kustomization, deployer, other string) {
		if strings.Contains(kustomization+deployer+other, "gha-") || strings.Contains(kustomization+deployer+other, "githubConfig") {
			return // That would need helm.
		}
		tree{"kustomization.yaml": kustomization, "ks.yaml": deployer, "t.yaml": other, "set.yaml": linux, "apps/set.yaml": linux, "../out/set.yaml": runnerSet(secretValue, "")}.enter(t)
		if got, _, _ := load(t); strings.Contains(fmt.Sprint(got), secretValue) {
			t.Errorf("got %q", got)
		}
	})
}
