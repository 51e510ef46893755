package helm

import (
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/argocd"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/evaluator/arc"
)

// This file finds the documents that hold Helm values or feed them, for any chart. Any value can be a credential, and no name
// tells which. arcmeta never changes values, so it has no need to print such a document at all.

var (
	// helmField and valuesField match the fields in which tools keep a release, such as helmCharts, valuesContent or values.yaml.
	helmField   = regexp.MustCompile(`^helm[A-Za-z]*$`)
	valuesField = regexp.MustCompile(`(?i)^[^/]*values[^/]*$`)
	// referenceField matches the fields that name the ConfigMaps and Secrets of a release, such as Flux's valuesFrom.
	referenceField = regexp.MustCompile(`^(values?From|value.*Secret.*|substituteFrom)$`)
	objectName     = regexp.MustCompile(`[a-z0-9][a-z0-9.-]*`)
)

// SeparateValues sorts out the documents that hold Helm values or feed them. The documents must have their JSON, unless they
// were rendered.
func SeparateValues(documents []manifest.Document) (others, withValues []manifest.Document) {
	holds := make([]bool, len(documents))
	// Namespaces are not compared, because kustomize can still change them.
	sourceNames := map[string]bool{}
	for i, d := range documents {
		if holds[i] = !d.Rendered && (d.FeedsValues || holdsValues(d)); holds[i] {
			collectSourceNames(gjson.Parse(d.JSON), false, sourceNames)
		}
	}
	for i, d := range documents {
		// Kinds such as ExternalSecret and SealedSecret become the Secret of their name, and can hold a part of it as plain text.
		if holds[i] || !d.Rendered && (d.Kind == "ConfigMap" || strings.HasSuffix(d.Kind, "Secret")) && sourceNames[d.Name] {
			withValues = append(withValues, d)
		} else {
			others = append(others, d)
		}
	}
	return others, withValues
}

func holdsValues(d manifest.Document) bool {
	group, _, _ := strings.Cut(d.APIVersion, "/")
	switch {
	case gjson.Get(d.JSON, urlKey).Exists() || gjson.Get(d.JSON, secretKey).Exists():
		// Without a "---" between them, an object and the values that follow it are one document.
		return true
	case d.IsPolicy() || d.IsTable() || !NeedsJSON(d.Object) || arc.IsRelevant(d.Object) || d.Kind == "CustomResourceDefinition":
		return false
	case d.APIVersion == "" || d.Kind == "" || !gjson.Get(d.JSON, "metadata").Exists():
		// What is no object is a values file, a helmfile or the like. Values can have a field named kind too.
		return true
	case kustomize.IsFile(d.File) || d.Kind == "Kustomization" || d.Kind == "Component" || group == "builtin":
		// Their patches, generators and variables reach into releases.
		return true
	case group == argocd.Group && strings.HasPrefix(d.Kind, "Application"),
		strings.Contains(group, "helm") || strings.HasPrefix(d.Kind, "Helm") && group != manifest.FluxSourceGroup,
		d.Labels["owner"] == "helm": // Helm stores each release with its values in such a Secret or ConfigMap.
		return true
	}
	return namesChartValues(d.JSON) || hasValuesField(gjson.Parse(d.JSON)) || d.Kind == "Secret" && encodesChartValues(d)
}

func namesChartValues(text string) bool {
	return strings.Contains(text, urlKey) || strings.Contains(text, secretKey)
}

func encodesChartValues(secret manifest.Document) bool {
	for _, value := range gjson.Get(secret.JSON, "data").Map() {
		if decoded, _ := base64.StdEncoding.DecodeString(value.Str); namesChartValues(string(decoded)) {
			return true
		}
	}
	return false
}

// hasValuesField reports whether a field at any depth is for a release. A list named values is not: label selectors have one.
func hasValuesField(value gjson.Result) bool {
	if value.Type != gjson.JSON {
		return false
	}
	for key, member := range value.ForEach {
		isValues := valuesField.MatchString(key.Str) && (!member.IsArray() || key.Str == "valuesFrom")
		if key.Str != "metadata" && (isValues || helmField.MatchString(key.Str) || hasValuesField(member)) {
			return true
		}
	}
	return false
}

// collectSourceNames adds the names of the objects that a document takes values from.
func collectSourceNames(value gjson.Result, inReference bool, names map[string]bool) {
	for key, member := range value.ForEach {
		switch {
		case member.Type == gjson.JSON && key.Str != "values" && key.Str != "valuesObject":
			collectSourceNames(member, inReference || referenceField.MatchString(key.Str), names)
		case inReference && key.Str == "name":
			names[member.String()] = true
		case strings.Contains(member.Str, "valuesFrom"):
			// This is a patch or a template, in which any word may be such a name.
			for _, word := range objectName.FindAllString(member.Str, -1) {
				names[word] = true
			}
		}
	}
}
