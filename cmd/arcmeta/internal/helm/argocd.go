package helm

import (
	"cmp"
	neturl "net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/argocd"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// findArgoCD adds a release for each source of an Application that installs ARC's chart.
func (f *finder) findArgoCD(document manifest.Document) error {
	app := argocd.New(document, f.index)
	sources := app.Sources(f.Files)
	for _, source := range sources {
		local, reference := f.chartIn(source.Folder), cmp.Or(source.Chart, source.Path)
		if source.Chart == "" && strings.HasPrefix(source.RepoURL, "oci://") {
			reference = source.RepoURL
		}
		// A path may be that of the chart in ARC's own repository. Without Helm settings it is more likely one of manifests.
		isOurs := local.isOurs() || local.folder == "" && isChart(reference) && (reference != source.Path || source.Helm != nil)
		if !isOurs && source.Helm == nil && source.Chart == "" {
			continue
		}
		r := argoRelease{finder: f, app: app, source: source}
		err := r.read(local)
		if !isOurs {
			f.noteOtherChart(document, reference, r.Release)
			continue
		}
		if f.refuseIfOutside(document) {
			continue
		}
		if err != nil {
			return err
		}
		for _, file := range r.valuesOfChart {
			f.usedFiles[file] = true
		}
		for _, notice := range append(r.notices, app.Doubt()) {
			if notice != "" {
				f.Notes.Notice("%s: %s", r.Origin, notice)
			}
		}
		f.Notes.Assume([]string{document.ID()}, app.Origins(sources), document.File,
			document.Origin()+": the repositories, revisions or cluster that it names differ before and after the change, which the preview cannot follow")
		f.addWithChart(r.Release, local)
	}
	return nil
}

// argoRelease is the release of one source, while it is being read.
type argoRelease struct {
	*finder
	Release
	app    argocd.Application
	source argocd.Source
}

// read merges the values in Argo CD's order: files, then inline values, then parameters.
func (r *argoRelease) read(local localChart) error {
	helm := *cmp.Or(r.source.Helm, &argocd.Helm{})
	r.Release = Release{
		Origin: r.app.Origin(), file: r.app.File, line: r.app.Line, Files: append([]string{r.app.File}, r.source.Overrides...), texts: []string{r.app.JSON},
		Name: cmp.Or(helm.ReleaseName, r.app.Name), Namespace: cmp.Or(helm.Namespace, r.app.Destination()), wantedVersion: r.source.TargetRevision,
		marks: func(d manifest.Document) (marks manifest.Marks) {
			if d.IsRunnerSet() {
				marks = r.app.Marks(d)
			}
			return marks
		},
	}
	if r.app.Variables != nil {
		r.use(r.app.Document)
	}
	if r.source.OverrideErr != nil {
		r.doubt("Argo CD cannot apply %v", r.source.OverrideErr)
	}
	files := r.valueFiles(helm)
	if defaults, found := r.finder.Files.Lookup(filepath.Join(local.folder, "values.yaml")); found && local.folder != "" {
		files = slices.Insert(files, 0, defaults)
	}
	for _, file := range files {
		r.addFile(file)
		r.valuesOfChart = append(r.valuesOfChart, file.Name)
	}
	inline, err := parseValues(yamldoc.File{Name: "helm.values", Text: helm.Values})
	if gjson.ParseBytes(helm.ValuesObject).Type != gjson.Null {
		inline, err = parseValues(yamldoc.File{Name: "helm.valuesObject", Text: string(helm.ValuesObject)})
	}
	if r.values = r.values.merge(inline).clone(); err != nil {
		r.doubt("the preview lacks the values that cannot be parsed: %v", err)
		err = nil
	}

	// helm applies --set before --set-string, and that before --set-file.
	for _, asString := range []bool{false, true} {
		for _, p := range helm.Parameters {
			if p.ForceString == asString {
				err = cmp.Or(err, r.values.set(p.Name, escapeCommas(r.expanded(p.Value)), asString))
			}
		}
	}
	for _, p := range helm.FileParameters {
		if file, found := r.finder.Files.Lookup(r.locate(p.Path)); found {
			r.Files = append(r.Files, file.Name)
			err = cmp.Or(err, r.values.set(p.Name, literalEscaper.Replace(file.Text), true))
		} else {
			r.doubt("the file of the parameter %s is not in the input, so the preview lacks its value", notes.Quote(p.Name))
		}
	}
	return cmp.Or(r.source.Err, err)
}

func (r *argoRelease) expanded(text string) string {
	text, unknown := r.app.Expand(r.source, text)
	if len(unknown) > 0 {
		r.doubt("only a sync can tell the value of %s", notes.List(unknown))
	}
	return text
}

// valueFiles returns the files of valueFiles. Each counts once, and one that is also named by itself counts there, not in a glob.
func (r *argoRelease) valueFiles(helm argocd.Helm) (files []manifest.File) {
	matches, isNamed := make([][]string, len(helm.ValueFiles)), map[string]bool{}
	for i, entry := range helm.ValueFiles {
		path := r.locate(entry)
		matches[i] = r.matching(path)
		if len(matches[i]) > 0 && !isGlob(entry) {
			isNamed[matches[i][0]] = true
		}
		// helm reads a registry chart's own values.yaml anyway.
		isChartsOwn := entry == "values.yaml" && r.source.Folder == ""
		if len(matches[i]) == 0 && !isChartsOwn && (!helm.IgnoreMissingValueFiles || path == "") {
			r.doubt("the values file %s is not in the input, so the preview lacks its values; add its repository with -f", notes.Quote(withoutCredentials(entry)))
		}
	}
	seen := map[string]bool{}
	for i, entry := range helm.ValueFiles {
		for _, name := range matches[i] {
			if file, found := r.finder.Files.Lookup(name); found && !seen[name] && (!isGlob(entry) || !isNamed[name]) {
				seen[name], files = true, append(files, file)
			}
		}
	}
	return files
}

func isGlob(path string) bool { return strings.ContainsAny(path, "*?[") }

// matching returns the names of the input's files that a path or a glob stands for, in the order in which Argo CD finds them.
func (r *argoRelease) matching(pattern string) (names []string) {
	if file, found := r.finder.Files.Lookup(pattern); found {
		return []string{file.Name}
	}
	base, rest := doublestar.SplitPattern(filepath.ToSlash(pattern))
	if !isGlob(rest) || !manifest.IsSimpleGlob(rest) {
		return nil
	}
	// A folder's own files come before those of its folders.
	var deeper []string
	r.finder.Files.Walk(base, func(path string, isFolder bool) bool {
		if isFolder {
			deeper = append(deeper, path)
		}
		return isFolder && (strings.Contains(rest, "**") || strings.Count(path[len(base):], string(filepath.Separator)) <= strings.Count(rest, "/"))
	})
	for _, folder := range append([]string{base}, deeper...) {
		r.finder.Files.Walk(folder, func(path string, _ bool) bool {
			below, _ := filepath.Rel(base, path)
			if isMatch, _ := doublestar.PathMatch(rest, below); isMatch {
				if file, found := r.finder.Files.Lookup(path); found {
					names = append(names, file.Name)
				}
			}
			return false
		})
	}
	return names
}

// locate returns the path or the glob in the input that an entry means, or "" if the input lacks its folder. An entry starts at the
// chart, unless it starts with "/" or with "$NAME/", which stand for the root of a repository.
func (r *argoRelease) locate(entry string) string {
	first, afterFirst, _ := strings.Cut(entry, "/")
	isRef := strings.HasPrefix(first, "$") && slices.ContainsFunc(gjson.Get(r.app.JSON, "spec.sources.#.ref").Array(), func(ref gjson.Result) bool { return "$"+ref.Str == first })
	inRepository := path.Join(r.source.Path, r.expanded(entry))
	if isRef || first == "" {
		inRepository = r.expanded(strings.TrimLeft(afterFirst, "/"))
	}
	if inRepository = filepath.FromSlash(inRepository); !filepath.IsLocal(inRepository) || strings.Contains(entry, "://") {
		return ""
	}
	if !isRef && r.source.Root != "" {
		return filepath.Join(r.source.Root, inRepository)
	}
	var located, inFolder string
	for _, root := range r.finder.Files.Roots(r.app.File) {
		candidate := filepath.Join(root, inRepository)
		names := r.matching(candidate)
		switch base, _ := doublestar.SplitPattern(filepath.ToSlash(candidate)); {
		case len(names) == 0:
			if _, found := r.finder.Files.Folder(base); found {
				inFolder = cmp.Or(inFolder, candidate)
			}
		case located == "":
			located = candidate
		case slices.Contains(r.finder.Files.Folders, root) && !slices.Equal(names, r.matching(located)):
			r.doubt("several folders of the input have %s, and nothing tells which is its repository; %s is used", notes.Quote(entry), r.matching(located)[0])
			r.Files = append(r.Files, names...)
		}
	}
	if located != "" && !isRef && first != "" && r.source.Chart != "" {
		r.notices = append(r.notices, notes.Quote(entry)+" is used, but Argo CD would look for it inside the chart; start its path with the $ref of a Git source")
	}
	return cmp.Or(located, inFolder)
}

// withoutCredentials shortens an address to the name of its file, because each other part can be a credential. It leaves a
// path as it is.
func withoutCredentials(name string) string {
	if !strings.Contains(name, "://") {
		return name
	}
	// An address that cannot be parsed has no part that is known to be safe.
	address, err := neturl.Parse(name)
	if err != nil {
		return "…"
	}
	return "…/" + path.Base(address.Path)
}

// escapeCommas keeps a comma from being taken for the start of another parameter. Like Argo CD, it leaves a list such as
// {a,b} alone, and a comma that is escaped already.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.NewReplacer(`\,`, `\,`, `,`, `\,`).Replace(value)
}
