package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"arcmeta.dev/arcmeta/engine/internal/expr"
	"arcmeta.dev/arcmeta/internal/moment"
	"arcmeta.dev/arcmeta/internal/rawjson"
)

// Object is a Kubernetes object of any kind. Its metadata is decoded, and the rest stays JSON text until an expression
// reads it. That keeps thousands of cached pods small, and spares decoding the fields that no policy uses. An Object
// holds no part of a Secret but its metadata, while a ConfigMap keeps its data and binaryData.
// It drops managedFields too, unless its spec has an ownership record, as a
// runner set's blocks do. Then Field("managedFields") tells which of those keys others have taken over.
//
// An Object must not be changed once it has been evaluated, because results are cached by its address. Use WithField
// and WithMetadata to get a changed copy.
type Object struct {
	metav1.TypeMeta
	metav1.ObjectMeta

	// JobStart is when ARC recorded an EphemeralRunner's job, or zero if that is not known. The runner's status has no such time, so it
	// is taken from managedFields.
	JobStart time.Time

	body []member
}

// member is a top-level field and its value as JSON.
type member struct{ name, json string }

// ParseObject decodes an object from JSON. The result shares no memory with text, so caching it does not keep a whole
// page of a list alive.
func ParseObject(text string) (*Object, error) {
	if !rawjson.Valid(text) {
		return nil, errors.New("not valid JSON")
	}
	var (
		o                               Object
		d                               decoder
		managedFields, data, binaryData string
	)
	d.members("the object", gjson.Parse(text), func(name string, value gjson.Result) {
		switch name {
		case "apiVersion":
			o.APIVersion = d.text(name, value)
		case "kind":
			o.Kind = d.text(name, value)
		case "metadata":
			d.members(name, value, func(name string, value gjson.Result) {
				if name == "managedFields" {
					managedFields = value.Raw
				}
				d.metadata(&o.ObjectMeta, name, value)
			})
		case "data":
			data = value.Raw
		case "binaryData":
			binaryData = value.Raw
		default:
			if i := slices.Index(expr.BodyFields, name); i >= 0 && value.Type != gjson.Null {
				o.setField(expr.BodyFields[i], strings.Clone(value.Raw))
			}
		}
	})
	if d.err != nil {
		return nil, d.err
	}
	if o.Kind == "ConfigMap" && data != "" && data != "null" {
		o.setField("data", strings.Clone(data))
	}
	if o.Kind == "ConfigMap" && binaryData != "" && binaryData != "null" {
		o.setField("binaryData", strings.Clone(binaryData))
	}
	if managedFields != "" && strings.Contains(o.Field("spec"), RecordAnnotation) {
		o.setField("managedFields", strings.Clone(managedFields))
	}
	if o.Kind == "EphemeralRunner" {
		o.JobStart = jobStartIn(managedFields)
	}
	return &o, nil
}

// jobStartIn returns the earliest time among the entries of managedFields that own a field of the job.
func jobStartIn(managedFields string) (start time.Time) {
	for _, entry := range gjson.Parse(managedFields).ForEach {
		for field := range entry.Get("fieldsV1.f:status").ForEach {
			if strings.HasPrefix(field.Str, "f:job") || field.Str == "f:workflowRunId" {
				start = moment.Earlier(start, entry.Get("time").Time())
				break
			}
		}
	}
	return start
}

// Field returns a top-level field such as "spec" as JSON, or "" if the object lacks it.
func (o *Object) Field(name string) string {
	for _, m := range o.body {
		if m.name == name {
			return m.json
		}
	}
	return ""
}

// WithField returns a shallow copy in which a top-level field has another value. That value must be valid JSON.
func (o *Object) WithField(name, json string) *Object {
	c := *o
	c.body = slices.Clone(o.body)
	c.setField(name, json)
	return &c
}

func (o *Object) setField(name, json string) {
	o.body = slices.DeleteFunc(o.body, func(m member) bool { return m.name == name })
	o.body = append(o.body, member{name, json})
}

// JSON returns all that the object holds.
func (o *Object) JSON() string {
	text, _ := json.Marshal(metav1.PartialObjectMetadata{TypeMeta: o.TypeMeta, ObjectMeta: o.ObjectMeta}) // It was decoded from JSON.
	text = text[:len(text)-1]
	for _, m := range o.body {
		if m.name != "managedFields" {
			text = fmt.Appendf(text, ",%q:%s", m.name, m.json)
		}
	}
	return string(text) + "}"
}

// Metadata returns the object's labels and annotations. They are shared, not copied.
func (o *Object) Metadata() Metadata { return Metadata{o.Labels, o.Annotations} }

// WithMetadata returns a shallow copy that has other labels and annotations.
func (o *Object) WithMetadata(m Metadata) *Object {
	c := *o
	c.Labels, c.Annotations = m.Labels, m.Annotations
	return &c
}

// lastApplied is the annotation in which kubectl keeps a copy of the whole object, including the data of a Secret.
var lastApplied = Key{Annotations, corev1.LastAppliedConfigAnnotation}

// view returns the object as expressions see it, with m as its labels and annotations. It hides a Secret's data, and the
// record of the run, which would let a rule read arcmeta's own output.
func (o *Object) view(m Metadata) *expr.Object {
	if o.Kind == "Secret" && m.get(lastApplied).Present {
		m = m.Apply([]Edit{{Key: lastApplied}})
	}
	if run := (Key{Annotations, RunAnnotation}); m.get(run).Present {
		m = m.Apply([]Edit{{Key: run}})
	}
	return &expr.Object{Type: &o.TypeMeta, Meta: &o.ObjectMeta, Labels: m.Labels, Annotations: m.Annotations, Body: o}
}
