package manifest

import (
	"regexp"
	"slices"
	"strings"
)

// This file has the words by which text is judged without parsing it, or when it cannot be parsed.

const (
	ourGroup = "arcmeta.dev"
	arcGroup = "actions.github.com"
	// FluxSourceGroup is the API group of Flux's sources, such as OCIRepository.
	FluxSourceGroup = "source.toolkit.fluxcd.io"
	// ChartName is the name of ARC's chart for a runner set.
	ChartName = "gha-runner-scale-set"
	// URLKey is the one value that every release of that chart must have, so its values are recognized by it.
	URLKey = "githubConfigUrl"
	// ExcludedPrefixesKey is the value of the controller's chart that says which labels ARC does not copy to the children.
	ExcludedPrefixesKey = "excludeLabelPropagationPrefixes"
)

// ValuesKeys are values of ARC's chart that few other charts have.
var ValuesKeys = []string{
	URLKey, "githubConfigSecret", "runnerScaleSetName", "runnerGroup", "containerMode", "minRunners", "maxRunners", "listenerTemplate",
}

var (
	// inputWords has a word for everything that arcmeta reads or points out: objects, policies that lack their apiVersion, and
	// ARC's chart with its values.
	inputWords = slices.Concat([]string{"apiVersion", "MetadataPolicy", "AutoscalingRunnerSet", ChartName, ourGroup, arcGroup, ExcludedPrefixesKey}, ValuesKeys)
	// policyWords does the same for what is read with positions: policies, tests, tables, and the settings that lint checks.
	policyWords = []string{"MetadataPolicy", "arcmeta.dev/v", "arcmeta.dev/table", "ignoreDifferences", "exclude-label-propagation-prefix"}

	// chartMention matches the chart's name, but not that of the controller's chart, which starts with it.
	chartMention = regexp.MustCompile(ChartName + `($|[^-\w]|-\d|-experimental)`)
	// templateMark matches an action of a Go or Jinja template, but not an expression of a GitHub workflow.
	templateMark = regexp.MustCompile(`(^|[^$])\{[{%]`)
	// variable matches a variable as Flux writes it, unless a second $ escapes it.
	variable = regexp.MustCompile(`(\$+)\{#?([A-Za-z_]\w*)`)
)

// MentionsChart reports whether text names ARC's chart or its values, and so may describe a release.
func MentionsChart(text string) bool {
	return strings.Contains(text, URLKey) || strings.Contains(text, ChartName) && chartMention.MatchString(text)
}

// MentionsRunnerSet reports whether text may describe a runner set, as an object or as a release.
func MentionsRunnerSet(text string) bool {
	return MentionsChart(text) || containsAny(text, []string{arcGroup, "AutoscalingRunnerSet", "runnerScaleSetName"})
}

// MentionsPolicy reports whether text may describe a policy or a table. Its kind counts too, because the group may be misspelt.
func MentionsPolicy(text string) bool { return containsAny(text, []string{ourGroup, "MetadataPolicy"}) }

// SpellsPolicy reports whether text may have a whole policy or table, and not only a name for one.
func SpellsPolicy(text string) bool {
	return containsAny(text, []string{ourGroup + "/v1", ourGroup + "/table"})
}

// IsTemplate reports whether text has an action of a Go or Jinja template.
func IsTemplate(text string) bool { return templateMark.MatchString(text) }

// VariablesIn returns the sorted names of the variables that Flux would fill in.
func VariablesIn(text string) (names []string) {
	for _, match := range variable.FindAllStringSubmatch(text, -1) {
		if len(match[1])%2 == 1 {
			names = append(names, match[2])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// IsSimpleGlob reports whether a glob is quick to match. The time can double with each wildcard.
func IsSimpleGlob(pattern string) bool {
	return strings.Count(pattern, "{") <= 3 && strings.Count(pattern, "*") <= 8 && len(pattern) <= 1000
}

// IsEncrypted reports whether text has a value that SOPS encrypted.
func IsEncrypted(text string) bool { return strings.Contains(text, "ENC[AES256_GCM,") }

func containsAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
