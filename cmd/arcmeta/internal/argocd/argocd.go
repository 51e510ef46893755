// Package argocd reads Applications as Argo CD's repository server does: their sources, the files in the repository that override
// those, and the marks that Argo CD puts on what it deploys.
package argocd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/kustomize/api/types"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/internal/rawjson"
)

// Group is the API group of Applications.
const Group = "argoproj.io"

// Source is one source of an Application.
type Source struct {
	Location
	Tools

	// JSON is the source as the Application has it.
	JSON string `json:"-"`
	// Folder is where Path is in the input, and Root the root of that repository. Both are "" if the input lacks it.
	Root, Folder string `json:"-"`
	// Overrides are the files in Folder that have changed Tools.
	Overrides []string `json:"-"`
	// Err is a mistake in the Application, and OverrideErr one in those files. The other fields have what could still be read.
	Err, OverrideErr error `json:"-"`
}

// Location says where a source is. No file of the repository can override it.
type Location struct {
	RepoURL        string `json:"repoURL"`
	Path           string `json:"path"`
	Chart          string `json:"chart"`
	TargetRevision string `json:"targetRevision"`
	Ref            string `json:"ref"`
}

// Tools are the settings of the tool that makes objects of a source. At most one is set.
type Tools struct {
	Helm      *Helm            `json:"helm,omitempty"`
	Kustomize *Kustomize       `json:"kustomize,omitempty"`
	Directory *Directory       `json:"directory,omitempty"`
	Plugin    *json.RawMessage `json:"plugin,omitempty"`
}

// Helm is what matters here of the settings for a chart.
type Helm struct {
	ReleaseName             string          `json:"releaseName"`
	Namespace               string          `json:"namespace"`
	ValueFiles              []string        `json:"valueFiles"`
	IgnoreMissingValueFiles bool            `json:"ignoreMissingValueFiles"`
	Values                  string          `json:"values"`
	ValuesObject            json.RawMessage `json:"valuesObject,omitempty"`
	Parameters              []Parameter     `json:"parameters"`
	FileParameters          []Parameter     `json:"fileParameters"`
}

// Parameter sets one Helm value, to Value or to the text of the file at Path.
type Parameter struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	ForceString bool   `json:"forceString"`
	Path        string `json:"path"`
}

// Kustomize is what matters here of the edits to a kustomization.
type Kustomize struct {
	NamePrefix                string            `json:"namePrefix"`
	NameSuffix                string            `json:"nameSuffix"`
	Namespace                 string            `json:"namespace"`
	Images                    []string          `json:"images"`
	CommonLabels              map[string]string `json:"commonLabels"`
	LabelWithoutSelector      bool              `json:"labelWithoutSelector"`
	LabelIncludeTemplates     bool              `json:"labelIncludeTemplates"`
	CommonAnnotations         map[string]string `json:"commonAnnotations"`
	CommonAnnotationsEnvsubst bool              `json:"commonAnnotationsEnvsubst"`
	Patches                   []types.Patch     `json:"patches"`
	Components                []string          `json:"components"`
	IgnoreMissingComponents   bool              `json:"ignoreMissingComponents"`
}

// Directory chooses the files of a folder of plain manifests.
type Directory struct {
	Recurse bool   `json:"recurse"`
	Include string `json:"include"`
	Exclude string `json:"exclude"`
}

// Application is an Application, and the Argo CD that runs it.
type Application struct {
	manifest.Document
	// settings is Argo CD's ConfigMap argocd-cm, or an empty one if the input lacks it.
	settings manifest.Document
}

// SettingsName is the name of the ConfigMap with Argo CD's settings.
const SettingsName = "argocd-cm"

// New returns the Application of a document. The index may have Argo CD's settings.
func New(document manifest.Document, index manifest.Index) Application {
	app := Application{Document: document}
	if found := index.Find(document, "v1", "ConfigMap", "", SettingsName); len(found) > 0 {
		app.settings = found[0]
	}
	return app
}

// Destination returns the namespace for the objects that have none.
func (a Application) Destination() string {
	return gjson.Get(a.JSON, "spec.destination.namespace").String()
}

// InstanceName returns the name by which Argo CD knows the Application. Outside Argo CD's own namespace, it starts with the namespace.
func (a Application) InstanceName() string {
	home := "argocd"
	if a.settings.Object != nil {
		home = cmp.Or(a.settings.Namespace, home)
	}
	if a.Namespace == "" || a.Namespace == home {
		return a.Name
	}
	return a.Namespace + "_" + a.Name
}

// Doubt returns a notice if the InstanceName rests on a guess of Argo CD's namespace, and otherwise "".
func (a Application) Doubt() string {
	if a.InstanceName() == a.Name || a.settings.Object != nil && a.settings.Namespace != "" {
		return ""
	}
	return fmt.Sprintf("Argo CD is taken to run in the namespace argocd, so the tracking ids of the Applications in %s start with theirs; "+
		"to correct that, add the ConfigMap %s with -f", a.Namespace, SettingsName)
}

// Marks returns what Argo CD puts on an object to track it.
func (a Application) Marks(object manifest.Document) manifest.Marks {
	marks := manifest.Marks{Labels: map[string]string{}, Annotations: map[string]string{}}
	setting := func(key string) string { return gjson.Get(a.settings.JSON, "data."+gjson.Escape(key)).Str }
	method := setting("application.resourceTrackingMethod")
	if method == "label" || method == "annotation+label" {
		marks.Labels[cmp.Or(setting("application.instanceLabelKey"), "app.kubernetes.io/instance")] = a.InstanceName()
	}
	if method != "label" {
		marks.Annotations["argocd.argoproj.io/tracking-id"] = fmt.Sprintf("%s:%s/%s:%s/%s",
			a.InstanceName(), object.GroupVersionKind().Group, object.Kind, cmp.Or(object.Namespace, a.Destination()), object.Name)
		if id := setting("installationID"); id != "" {
			marks.Annotations["argocd.argoproj.io/installation-id"] = id
		}
	}
	return marks
}

// Sources returns the sources that Argo CD makes objects of. With a hydrator, that is the one before hydration.
func (a Application) Sources(files *manifest.Input) (sources []Source) {
	spec := gjson.Get(a.JSON, "spec")
	written := spec.Get("sources").Array()
	if dry := spec.Get("sourceHydrator.drySource"); dry.IsObject() {
		written = []gjson.Result{dry}
	} else if len(written) == 0 && spec.Get("source").IsObject() {
		written = []gjson.Result{spec.Get("source")}
	}
	for _, text := range written {
		source := Source{JSON: text.Raw}
		source.Err = manifest.Unmarshal(text.Raw, &source)
		if source.Path != "" && source.Chart == "" {
			source.Root, source.Folder, _ = files.RepositoryFolder(a.File, source.Path)
		}
		for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + a.InstanceName() + ".yaml"} {
			if source.Folder == "" {
				break
			}
			if file, found := files.Lookup(filepath.Join(source.Folder, name)); found {
				source.Overrides = append(source.Overrides, file.Name)
				source.OverrideErr = cmp.Or(source.OverrideErr, source.override(file))
			}
		}
		sources = append(sources, source)
	}
	return sources
}

// override applies a file as a JSON merge patch. Like Argo CD, it then ignores the case of a field's name.
func (s *Source) override(file manifest.File) error {
	documents, problems := manifest.Parse(file.File)
	if len(problems) > 0 {
		return fmt.Errorf("%s", problems[:1].Line())
	}
	if len(documents) == 0 {
		return nil
	}
	before, _ := json.Marshal(s.Tools) // It was read from JSON.
	// What the patch sets to null stays, because Argo CD decodes the result over what it had.
	if err := json.Unmarshal([]byte(rawjson.Merge(string(before), documents[0].JSON())), &s.Tools); err != nil {
		return fmt.Errorf("%s: %w", file.Name, manifest.WithoutValue(err))
	}
	return nil
}

// Expand fills in the variables of Argo CD's build environment. unknown has those that only a sync can tell.
func (a Application) Expand(source Source, text string) (expanded string, unknown []string) {
	known := map[string]string{
		"$": "$", "ARGOCD_APP_NAME": a.InstanceName(), "ARGOCD_APP_NAMESPACE": a.Destination(),
		"ARGOCD_APP_PROJECT_NAME":    gjson.Get(a.JSON, "spec.project").Str,
		"ARGOCD_APP_SOURCE_REPO_URL": source.RepoURL, "ARGOCD_APP_SOURCE_PATH": source.Path, "ARGOCD_APP_SOURCE_TARGET_REVISION": source.TargetRevision,
	}
	onlyAtSync := []string{"ARGOCD_APP_REVISION", "ARGOCD_APP_REVISION_SHORT", "ARGOCD_APP_REVISION_SHORT_8", "KUBE_VERSION", "KUBE_API_VERSIONS"}
	return os.Expand(text, func(name string) string {
		if slices.Contains(onlyAtSync, name) {
			unknown = append(unknown, name)
			return "unknown"
		}
		return known[name]
	}), unknown
}

// Origins says which repositories and revisions the Application follows, which a preview must take for the files that it has.
// The version of a chart is left out, because that is rendered.
func (a Application) Origins(sources []Source) (origins string) {
	for _, s := range sources {
		if s.Chart == "" && (s.Folder != "" || s.Ref != "") {
			origins += s.TargetRevision
		}
		origins += fmt.Sprintf(" %q %q %q\n", strings.TrimSuffix(s.RepoURL, ".git"), s.Chart, s.Ref)
	}
	return origins + manifest.DigestOf(gjson.Get(a.JSON, `[spec.destination.server,spec.destination.name,spec.sourceHydrator.syncSource]`).Raw)
}
