package arc

import (
	"fmt"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// The runner's container turns the container hooks on with the first of these variables. The second names a file with a
// pod template, which the hooks merge into each workflow pod.
const (
	hooksVariable        = "ACTIONS_RUNNER_CONTAINER_HOOKS"
	hookTemplateVariable = "ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE"
)

// hookContainer returns the container that uses the container hooks. It does not exist if none does.
func hookContainer(runnerSetSpec gjson.Result) gjson.Result {
	for _, container := range runnerSetSpec.Get("template.spec.containers").Array() {
		if variableOf(container, hooksVariable).Exists() {
			return container
		}
	}
	return gjson.Result{}
}

// variableOf returns the entry of a container's env. As in Kubernetes, the last one of that name counts.
func variableOf(container gjson.Result, name string) (variable gjson.Result) {
	for _, entry := range container.Get("env").Array() {
		if entry.Get("name").Str == name {
			variable = entry
		}
	}
	return variable
}

// HookTemplate returns the labels and annotations that the container hooks give a runner set's workflow pods. They are
// empty if it has no hook template. The error says why they are unknown although it has one.
//
// findConfigMap returns a ConfigMap of the runner set's namespace, or nil.
func HookTemplate(runnerSet *engine.Object, findConfigMap func(name string) *engine.Object) (engine.Metadata, error) {
	spec := gjson.Parse(runnerSet.Field("spec"))
	container := hookContainer(spec)
	variable := variableOf(container, hookTemplateVariable)
	file := variable.Get("value").Str
	if file == "" && !variable.Get("valueFrom").Exists() {
		return engine.Metadata{}, nil
	}
	err := fmt.Errorf("%s of %v names no file that is mounted from a ConfigMap", hookTemplateVariable, RefOf(runnerSet))
	volume, pathInVolume := mountedAt(spec, container, file)
	for _, source := range append(volume.Get("projected.sources.#.configMap").Array(), volume.Get("configMap")) {
		key := keyAt(source, pathInVolume)
		if key == "" {
			continue
		}
		name := source.Get("name").Str
		configMap := findConfigMap(name)
		if configMap == nil {
			// In a projected volume, another source may still have the file.
			err = fmt.Errorf("the ConfigMap %s/%s is not in the input", runnerSet.Namespace, name)
			continue
		}
		if text := gjson.Get(configMap.Field("data"), gjson.Escape(key)); text.Exists() {
			return templateMetadata(&yamldoc.File{Name: key + " of the ConfigMap " + runnerSet.Namespace + "/" + name, Text: text.Str})
		}
		err = fmt.Errorf("the ConfigMap %s/%s has no entry %s under data", runnerSet.Namespace, name, key)
	}
	return engine.Metadata{}, err
}

// HookTemplateSource returns, as JSON, the parts of a runner set that decide what its hook template holds.
func HookTemplateSource(runnerSet *engine.Object) string {
	spec := gjson.Parse(runnerSet.Field("spec"))
	container := hookContainer(spec)
	volume, pathInVolume := mountedAt(spec, container, variableOf(container, hookTemplateVariable).Get("value").Str)
	if volume.Get("configMap").Exists() || volume.Get("secret").Exists() || volume.Get("projected").Exists() {
		return formatJSON(`[%s,`, pathInVolume) + volume.Raw + "]"
	}
	// The file may come from the image, or be written by any container.
	return spec.Get("template.spec").Raw
}

// mountedAt returns the volume that a file of a container is in, and the file's path in that volume.
func mountedAt(runnerSetSpec, container gjson.Result, file string) (volume gjson.Result, pathInVolume string) {
	var name, innermost string
	for _, mount := range container.Get("volumeMounts").Array() {
		mountPath := path.Clean(mount.Get("mountPath").Str)
		rest, isInside := strings.CutPrefix(path.Clean(file)+"/", mountPath+"/")
		if isInside && len(mountPath) > len(innermost) {
			name, innermost, pathInVolume = mount.Get("name").Str, mountPath, path.Join(mount.Get("subPath").Str, rest)
		}
	}
	for _, candidate := range runnerSetSpec.Get("template.spec.volumes").Array() {
		if name != "" && candidate.Get("name").Str == name {
			volume = candidate
		}
	}
	return volume, pathInVolume
}

// keyAt returns the entry of a ConfigMap that a volume's source puts at a path, or "".
func keyAt(source gjson.Result, pathInVolume string) string {
	items := source.Get("items").Array()
	if source.IsObject() && len(items) == 0 {
		return pathInVolume
	}
	for _, item := range items {
		if path.Clean(item.Get("path").Str) == pathInVolume {
			return item.Get("key").Str
		}
	}
	return ""
}

func templateMetadata(file *yamldoc.File) (engine.Metadata, error) {
	for section := range file.Sections() {
		documents, err := section.JSON()
		if err != nil {
			return engine.Metadata{}, err
		}
		for _, document := range documents {
			if template := gjson.Parse(document); template.IsObject() {
				return metadataOf(template.Get("metadata")), nil
			}
		}
	}
	return engine.Metadata{}, fmt.Errorf("%s is not a pod template", file.Name)
}
