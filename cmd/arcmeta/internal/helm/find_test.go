package helm

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
)

// repository is the files of a folder, by their paths.
type repository map[string]string

// read writes the files to a new current folder, and reads that.
func (r repository) read(t *testing.T) (Input, error) {
	t.Helper()
	root := filepath.Join(t.TempDir(), "repo")
	for name, text := range r {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(root, 0o700), os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(root)
	files, err := manifest.ReadFiles([]string{"."}, nil)
	if err != nil {
		return Input{}, err
	}
	documents, err := files.Objects(files.Parse(manifest.AnyObject))
	return Input{Documents: documents, Files: files}, err
}

const (
	url           = "githubConfigUrl: https://github.com/acme"
	fluxChartSpec = "chart: {spec: {chart: gha-runner-scale-set, version: 0.14.2}}"
	argoChartSpec = "chart: gha-runner-scale-set, targetRevision: 0.14.2"
	umbrella      = "{name: all, dependencies: [{name: gha-runner-scale-set, alias: a, version: 0.12.1}, {name: gha-runner-scale-set, alias: b, condition: b.enabled}]}"
)

func flux(metadata, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {%s}, spec: {%s}}\n", metadata, spec)
}

func argo(source string) string {
	return "---\n{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: app}, spec: {destination: {namespace: ci}, sources: [{ref: git}, {" + source + "}]}}\n"
}

func ociRepository(tag string) string {
	return "---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: arc}, " +
		"spec: {url: 'oci://mirror.invalid/gha-runner-scale-set', ref: {tag: " + tag + "}}}\n"
}

func configMap(data string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {" + data + "}}\n"
}

// targetPath returns an entry of valuesFrom for that ConfigMap, without its closing brace.
func targetPath(key, path string) string {
	return "{kind: ConfigMap, name: m, valuesKey: " + key + ", targetPath: " + path
}

// findCases are also the seeds of FuzzFind. want has NAMESPACE/NAME@VERSION of each release, then its labels and its maxRunners.
// A case without a gap must give none.
var findCases = []struct {
	name                 string
	files                repository
	want                 []string
	notice, gap, mistake string
}{
	{
		name:  "a values file is named by its runner set, its file or its folder",
		files: repository{"a.yaml": url + "\nrunnerScaleSetName: Linux_X64", "b/values.yaml": url, "c.d.yml": url, "other.yaml": "replicas: 2"},
		want:  []string{"default/linux-x64@", "default/b@", "default/c.d@"}, notice: "name the right one with -n",
	},
	{
		name:  "the documents of a values file are merged",
		files: repository{"a.yaml": url + "\nlabels: {a: x}\n---\nlabels: {b: z}"},
		want:  []string{`default/a@ {"a":"x","b":"z"}`},
	},
	{
		name:  "the subcharts of an umbrella chart get different names",
		files: repository{"all.yaml": "a: {" + url + "}\nb: {" + url + "}"},
		want:  []string{"default/all@", "default/all-2@"},
	},
	{
		name:  "Chart.yaml gives a subchart's version and condition",
		files: repository{"all/Chart.yaml": umbrella, "all/values.yaml": "a: {" + url + "}\nb: {enabled: false, " + url + "}"},
		want:  []string{"default/all@0.12.1"}, notice: `"b.enabled" is false`,
	},
	{
		name:  "the defaults in a copy of the chart are no release",
		files: repository{"chart/Chart.yaml": "name: gha-runner-scale-set", "chart/values.yaml": `githubConfigUrl: ""`},
	},
	{
		name:  "a variable that nobody filled in is pointed out",
		files: repository{"a.yaml": "githubConfigUrl: https://github.com/${ORG}"},
		want:  []string{"default/a@"}, notice: "variables in githubConfigUrl",
	},
	{
		name: "Flux puts the target namespace before the name, and shortens a long one",
		files: repository{"a.yaml": flux("name: a, namespace: flux", fluxChartSpec+", targetNamespace: ci") +
			flux("namespace: ci, name: "+strings.Repeat("a", 54), fluxChartSpec)},
		want: []string{"ci/ci-a@0.14.2", "ci/" + strings.Repeat("a", 40) + "-a3f01b693925@0.14.2"}, notice: "githubConfigUrl has no value",
	},
	{
		name: "Flux takes the nearest source of a name",
		files: repository{
			"dev/source.yaml": ociRepository("0.15.0"), "prod/source.yaml": ociRepository("0.13.1"),
			"prod/runners/release.yaml": flux("name: a, namespace: ci", "chartRef: {kind: OCIRepository, name: arc}"),
		},
		want: []string{"ci/a@0.13.1"},
	},
	{
		name: "Flux merges valuesFrom, and then values",
		files: repository{"a.yaml": flux("name: a, namespace: ci", fluxChartSpec+", values: {labels: {b: inline}}, valuesFrom: [{kind: ConfigMap, name: m}, {kind: Secret, name: absent}]") +
			configMap(`values.yaml: "labels: {a: map, b: map}\n---\nlabels: {c: second document}"`)},
		want: []string{`ci/a@0.14.2 {"a":"map","b":"inline"}`}, gap: `Secret "absent" is not in the input`,
	},
	{
		name: "a target path is typed unless it is quoted or literal",
		files: repository{"a.yaml": flux("name: a, namespace: ci", fluxChartSpec+", values: {labels: {a: inline}}, valuesFrom: ["+
			targetPath("quoted", "labels.a")+"}, "+targetPath("list", `labels.b\.c`)+", literal: true}, "+targetPath("plain", "maxRunners")+"}]") +
			configMap(`quoted: '"7"', list: '{x,y}', plain: '7'`)},
		want: []string{`ci/a@0.14.2 {"a":"7","b.c":"{x,y}"} 7`},
	},
	{
		name: "an inline value at the top level beats a target path, though not in every Flux",
		files: repository{"a.yaml": flux("name: a, namespace: ci", fluxChartSpec+", values: {maxRunners: 2}, valuesFrom: ["+targetPath("plain", "maxRunners")+"}]") +
			configMap(`plain: '7'`)},
		want: []string{`ci/a@0.14.2  2`}, gap: "Flux's releases differ",
	},
	{
		name:  "a credential that is not in the input is no gap",
		files: repository{"a.yaml": flux("name: a, namespace: ci", fluxChartSpec+", valuesFrom: [{kind: Secret, name: s, targetPath: githubConfigSecret.github_token}]")},
		want:  []string{"ci/a@0.14.2"}, notice: "gets a placeholder",
	},
	{
		name: "a HelmRelease can install an umbrella chart of the repository",
		files: repository{
			"all/Chart.yaml": umbrella, "all/values.yaml": "a: {" + url + "}",
			"a.yaml": flux("name: a, namespace: ci", "chart: {spec: {chart: ./all, sourceRef: {kind: GitRepository, name: g}}}, values: {a: {labels: {a: inline}}}"),
		},
		want: []string{`ci/a@0.12.1 {"a":"inline"}`},
	},
	{
		name:  "a variable in a release's name is a gap, and no mistake",
		files: repository{"a.yaml": flux("name: '${POOL}'", fluxChartSpec)}, gap: "${POOL}",
	},
	{
		name:  "a value that is encrypted or a template is a gap",
		files: repository{"a.yaml": url + "\nlabels: {a: 'ENC[AES256_GCM,data:x]'}\nrunnerGroup: '{{ .group }}'"},
		want:  []string{`default/a@ {"a":"ENC[AES256_GCM,data:x]"}`}, gap: "runnerGroup are a template",
	},
	{
		name:  "braces in a pod's command and encrypted credentials are not",
		files: repository{"a.yaml": url + "\ngithubConfigSecret: {github_token: 'ENC[AES256_GCM,data:x]'}\ntemplate: {spec: {args: ['{{.State}} ${HOME}']}}"},
		want:  []string{"default/a@"},
	},
	{
		name:   "a subchart is off by the usual condition, or by its tags",
		files:  repository{"a.yaml": "a: {enabled: false, " + url + "}", "b/Chart.yaml": "dependencies: [{name: gha-runner-scale-set, alias: b, tags: [ci]}]", "b/values.yaml": "tags: {ci: false}\nb: {" + url + "}"},
		notice: `"tags.ci" is false`,
	},
	{
		name: "a glob takes files in order, and leaves out one that is named later",
		files: repository{
			"v/1.yaml": url + "\nlabels: {a: '1', b: '1', c: '1'}", "v/2.yaml": "labels: {a: '2', b: '2', c: '2'}", "v/0/deep.yaml": "labels: {a: deep, b: deep}", "v/0.yaml": "labels: {a: named}",
			"app.yaml": argo(argoChartSpec + ", helm: {valueFiles: ['$git/v/**/*.yaml', $git/v/0.yaml]}"),
		},
		want: []string{`ci/app@0.14.2 {"a":"named","b":"deep","c":"2"}`},
	},
	{
		name: "source files override an Application, the one with its name last",
		files: repository{
			"all/Chart.yaml": umbrella, "all/values.yaml": "a: {" + url + "}", "app.yaml": argo("path: all"), "all/team.txt": "from,file",
			"all/.argocd-source.yaml":     "helm: {releaseName: other, parameters: [{name: a.labels.a, value: lost}]}",
			"all/.argocd-source-app.yaml": "helm: {parameters: [{name: a.labels.b, value: $ARGOCD_APP_NAME}], fileParameters: [{name: a.labels.c, path: team.txt}]}",
		},
		want: []string{`ci/other@0.12.1 {"b":"app","c":"from,file"}`},
	},
	{
		name: "a hydrator's dry source counts",
		files: repository{
			"all/Chart.yaml": umbrella, "all/values.yaml": "a: {" + url + "}",
			"app.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: app}, spec: {destination: {namespace: ci}, " +
				"sourceHydrator: {drySource: {path: all, helm: {values: 'a: {maxRunners: 4}'}}, syncSource: {path: hydrated}}}}",
		},
		want: []string{"ci/app@0.12.1  4"},
	},
	{
		name:  "a values file that does not parse is a gap",
		files: repository{"v.yaml": "labels: [", "app.yaml": argo(argoChartSpec + ", helm: {valueFiles: [$git/v.yaml]}")},
		want:  []string{"ci/app@0.14.2"}, gap: "v.yaml:1",
	},
	{
		name: "an encrypted Secret is pointed out",
		files: repository{"a.yaml": flux("name: a, namespace: ci", fluxChartSpec+", valuesFrom: [{kind: Secret, name: s}]") +
			"---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {values.yaml: 'ENC[AES256_GCM,data:x]'}}"},
		want: []string{"ci/a@0.14.2"}, gap: "is encrypted",
	},
	{
		name:  "a patch is pointed out",
		files: repository{"base.yaml": flux("name: a, namespace: ci", fluxChartSpec), "patch.yaml": flux("name: a", "values: {maxRunners: 2}")},
		want:  []string{"ci/a@0.14.2"}, gap: "patch.yaml:2: HelmRelease a: this has no chart",
	},
	{
		name:  "values in another kind of object are pointed out",
		files: repository{"a.yaml": "{apiVersion: helm.cattle.io/v1, kind: HelmChart, spec: {valuesContent: '" + url + "'}}"},
		gap:   `does not render a "HelmChart"`,
	},
	{
		name:  "a number in quotes is pointed out",
		files: repository{"a.yaml": url + "\nmaxRunners: '7'"},
		want:  []string{`default/a@  "7"`}, notice: "ignores maxRunners",
	},
	{
		name:  "a fork of the chart is pointed out",
		files: repository{"a.yaml": flux("name: a", "chart: {spec: {chart: fork}}, values: {"+url+"}")},
		gap:   "its chart is not gha-runner-scale-set",
	},
	{
		name: "Argo CD merges files, then valuesObject, then parameters",
		files: repository{"values/a.yaml": url + "\nlabels: {a: file, b: file}", "apps/app.yaml": argo(argoChartSpec + ", helm: {valueFiles: [$git/values/a.yaml], " +
			"values: 'labels: {c: unused}', valuesObject: {labels: {b: object}}, parameters: [{name: labels.d, value: 'x,y', forceString: true}]}")},
		want: []string{`ci/app@0.14.2 {"a":"file","b":"object","d":"x,y"}`},
	},
	{
		name: "an Application can install an umbrella chart of the repository",
		files: repository{
			"all/Chart.yaml": umbrella, "all/values.yaml": "a: {" + url + "}", "all/prod.yaml": "a: {labels: {a: prod}}",
			"app.yaml": argo("path: all, targetRevision: main, helm: {valueFiles: [prod.yaml], parameters: [{name: a.maxRunners, value: '3'}]}"),
		},
		want: []string{`ci/app@0.12.1 {"a":"prod"} 3`},
	},
	{
		name:  "a path out of the repository is not followed",
		files: repository{"../out.yaml": "labels: {a: outside}", "app.yaml": argo(argoChartSpec + ", helm: {valueFiles: [$git/../out.yaml]}")},
		want:  []string{"ci/app@0.14.2"}, gap: `"$git/../out.yaml" is not in the input`,
	},
	{
		name:  "a flag is no version",
		files: repository{"app.yaml": argo("chart: gha-runner-scale-set, targetRevision: --repo=x")},
		want:  []string{"ci/app@"}, notice: "is not a version",
	},
	{name: "a flag is no release name", files: repository{"a.yaml": argo(argoChartSpec + ", helm: {releaseName: --debug}")}, mistake: "not a valid release name"},
	{name: "a flag is no namespace", files: repository{"a.yaml": argo(argoChartSpec + ", helm: {namespace: --debug}")}, mistake: "not a valid namespace"},
	{
		name:    "a field of the wrong type is named",
		files:   repository{"a.yaml": argo(argoChartSpec + ", helm: {parameters: [{name: maxRunners, value: 3}]}")},
		mistake: "a.yaml:2: Application app: helm.parameters.value has the wrong type (number); put it in quotes",
	},
}

func TestFind(t *testing.T) {
	for _, c := range findCases {
		t.Run(c.name, func(t *testing.T) {
			input, err := c.files.read(t)
			if err != nil {
				t.Fatal(err)
			}
			found := Find(input)
			var got []string
			for _, r := range found.Releases {
				values := gjson.Parse(r.helmInput())
				got = append(got, strings.TrimSpace(fmt.Sprintf("%s/%s@%s %s %s", r.Namespace, r.Name, r.Version, values.Get("labels").Raw, values.Get("maxRunners").Raw)))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("releases (-want +got):\n%s", diff)
			}
			if notices := strings.Join(found.Notes.Notices, "\n"); !strings.Contains(notices, c.notice) {
				t.Errorf("%q is missing from the notices:\n%s", c.notice, notices)
			}
			if gaps := fmt.Sprint(found.Notes.Gaps); (len(found.Notes.Gaps) == 0) != (c.gap == "") || !strings.Contains(gaps, c.gap) {
				t.Errorf("got the gaps %s, want %q", gaps, c.gap)
			}
			if err := errors.Join(found.Mistakes...); (err == nil) != (c.mistake == "") || !strings.Contains(fmt.Sprint(err), c.mistake) {
				t.Errorf("got the mistakes %v, want %q", err, c.mistake)
			}
		})
	}
}

// FuzzFind checks that no document can crash the search, or choose a flag of helm or the chart's address.
func FuzzFind(f *testing.F) {
	for _, c := range findCases {
		f.Add(strings.Join(slices.Sorted(maps.Values(c.files)), "\n---\n"), url, umbrella)
	}
	f.Fuzz(func(t *testing.T, text, valuesFile, chartFile string) {
		input, err := repository{"a.yaml": text, "values/a.yaml": valuesFile, "all/values.yaml": valuesFile, "all/Chart.yaml": chartFile}.read(t)
		if err != nil {
			return
		}
		found, documents := Find(input), input.Documents
		NoteOtherTools(input.Files, documents, notes.New(input.Files))
		if others, withValues := SeparateValues(documents); len(others)+len(withValues) != len(documents) {
			t.Errorf("%d documents became %d and %d", len(documents), len(others), len(withValues))
		}
		for _, release := range found.Releases {
			if values := release.helmInput(); !gjson.Valid(values) || strings.HasPrefix(release.Namespace, "-") {
				t.Errorf("got the values %s in the namespace %q", values, release.Namespace)
			}
			chart := Renderer{}.chartOf(release)
			if chart.location != OfficialChart || strings.ContainsAny(chart.version, "/:@\n") || strings.HasPrefix(release.Name, "-") {
				t.Errorf("helm would get the release %q of %+v", release.Name, chart)
			}
		}
	})
}
