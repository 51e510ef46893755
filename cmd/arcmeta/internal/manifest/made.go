package manifest

import (
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/internal/rawjson"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

// This file has what the objects need that helm or kustomize has made.

// Marks are what a deployment tool adds to the metadata of an object. Empty fields change nothing.
type Marks struct {
	Namespace   string            `json:"namespace,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// On returns the JSON of an object with the marks.
func (m Marks) On(object string) string {
	patch, _ := json.Marshal(map[string]Marks{"metadata": m}) // It has only strings.
	return rawjson.Merge(object, string(patch))
}

// NotStrings returns the names of the labels and annotations in some metadata whose value is neither a string nor null.
func NotStrings(metadata gjson.Result) (keys []string) {
	eachNotString(metadata, func(field, key string, _ gjson.Result) { keys = append(keys, field+"."+key) })
	return keys
}

// AnyObject reads objects with their JSON, and lets their mistakes pass.
var AnyObject = Options{KeepJSON: true, Strict: func(string, string) bool { return false }}

// WithJSON returns the document with other text, which must be a JSON object. In its Object each label and annotation is a string, so
// that a preview can go on with what the API server would refuse.
func (d Document) WithJSON(text string) Document {
	d.JSON = text
	eachNotString(gjson.Get(text, "metadata"), func(field, key string, value gjson.Result) {
		text = rawjson.Merge(text, fmt.Sprintf(`{"metadata":{%q:{%s:%s}}}`, field, rawjson.AppendString(nil, key), rawjson.AppendString(nil, value.Raw)))
	})
	var err error
	if d.Object, err = engine.ParseObject(text); err != nil {
		d.Object = identityOf(text)
	}
	return d
}

func eachNotString(metadata gjson.Result, visit func(field, key string, value gjson.Result)) {
	for _, field := range []string{"labels", "annotations"} {
		if keys := metadata.Get(field); keys.IsObject() {
			for key, value := range keys.ForEach {
				if value.Type != gjson.String && value.Type != gjson.Null {
					visit(field, key.Str, value)
				}
			}
		}
	}
}

// Mask returns another tool's message without the string values of some JSON documents, of which any can be a credential.
func Mask(message string, documents ...string) string {
	var values []string
	var collect func(gjson.Result)
	collect = func(value gjson.Result) {
		switch value.Type {
		case gjson.String:
			values = append(values, value.Str)
		case gjson.JSON:
			for _, member := range value.ForEach {
				collect(member)
			}
		}
	}
	for _, document := range documents {
		collect(gjson.Parse(document))
	}
	return sanitize.Mask(message, values)
}
