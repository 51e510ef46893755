package manifest

import (
	"io"
	"math"
	"strings"

	"github.com/tidwall/gjson"
	"gopkg.in/yaml.v3"

	"arcmeta.dev/arcmeta/internal/sanitize"
	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// WriteYAML writes valid JSON as one document of a YAML stream. The keys keep their order, so that the output is easy
// to compare with the input.
func WriteYAML(w io.Writer, json string) error {
	if _, err := io.WriteString(w, "---\n"); err != nil {
		return err
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(yamlNode(gjson.Parse(json))); err != nil {
		return err
	}
	return encoder.Close()
}

// yamlNode converts JSON to the nodes of yaml.v3. Going through Go maps would lose the order of the keys.
func yamlNode(value gjson.Result) *yaml.Node {
	switch {
	case value.IsObject():
		n := &yaml.Node{Kind: yaml.MappingNode}
		for key, member := range value.ForEach {
			n.Content = append(n.Content, stringNode(key.Str), yamlNode(member))
		}
		return n
	case value.IsArray():
		n := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range value.ForEach {
			n.Content = append(n.Content, yamlNode(item))
		}
		return n
	case value.Type == gjson.String:
		return stringNode(value.Str)
	case math.IsInf(value.Num, 0):
		// kubectl refuses a number that is too large for a float, but without the tag it would take this one for a string.
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!float", Style: yaml.TaggedStyle, Value: value.Raw}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: value.Raw}
}

// stringNode returns a node for a string. yaml.v3 chooses how to write it, unless it needs double quotes.
func stringNode(value string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	// Only between double quotes does the escape that sanitize.Writer gives a mark keep its meaning.
	if looksLikeAnotherType(value) || breaksBlockStyle(value) || sanitize.HasMark(value) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// looksLikeAnotherType reports whether a reader of YAML 1.1, such as kubectl, could take the string for something
// else if it had no quotes.
func looksLikeAnotherType(value string) bool {
	if kind, _ := yamldoc.Resolve(value); kind != yamldoc.String {
		return true
	}
	// Other readers know more forms than kubectl does, such as dates and base 60 numbers, and the special
	// keys "<<" and "=".
	onlyNumberCharacters := strings.Trim(value, "0123456789+-_:.eExXoTtZ ") == ""
	if onlyNumberCharacters && strings.ContainsAny(value, "0123456789") {
		return true
	}
	return value == "<<" || value == "="
}

// breaksBlockStyle reports whether yaml.v3 would write the string in a form that does not read back the same. That
// happens with unusual line breaks, and with several lines that start with white space or end with a blank line.
func breaksBlockStyle(value string) bool {
	if strings.ContainsAny(value, "\u0085\u2028\u2029") {
		return true
	}
	if !strings.Contains(value, "\n") {
		return false
	}
	return strings.ContainsAny(value[:1], " \t\n") || strings.HasSuffix(value, "\n\n")
}
