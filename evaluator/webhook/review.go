package webhook

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/evaluator/internal/patch"
	"arcmeta.dev/arcmeta/internal/rawjson"
)

// maxRequestBytes bounds the memory that one request can take.
const maxRequestBytes = 8 << 20

var errTooLarge = errors.New("the admission request is larger than the limit of 8 MiB")

// request holds the fields of an AdmissionRequest that the webhooks use.
type request struct {
	uid, operation, namespace, subresource string
	name, username, fieldManager           string
	dryRun                                 bool
	// halfTime is when half of the time that the caller waits will have passed.
	halfTime time.Time
	// object and oldObject are JSON. They are decoded later, and only as far as needed.
	object, oldObject string
}

// isTrial reports whether a request is one of arcmeta's own trials. Whoever imitates one gains nothing, because it is a dry run.
func (r request) isTrial() bool { return r.dryRun && r.fieldManager == patch.TrialManager }

// answer is a webhook's decision. The zero answer allows the object unchanged.
type answer struct {
	// patch is a JSON patch for the object.
	patch []byte
	// denial is the reason why the object is refused, and code the HTTP status that the client gets for that. The default is 403.
	denial string
	code   int
}

// readRequest reads the AdmissionReview in an HTTP request. Where it can, it returns the uid even with an error, so
// that the request can still be answered. Without an error, the uid is never empty.
func readRequest(r *http.Request) (request, error) {
	// The extra bytes let ReadFrom find the end of the body without growing the buffer.
	expectedSize := min(max(r.ContentLength, 0), maxRequestBytes)
	body := bytes.NewBuffer(make([]byte, 0, expectedSize+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(r.Body, maxRequestBytes+1)); err != nil {
		return request{}, fmt.Errorf("reading the admission request: %w", err)
	}
	text := body.String()
	if len(text) > maxRequestBytes {
		// If the rest of the body stayed unread, the caller could see a connection reset instead of the answer.
		_, _ = io.CopyN(io.Discard, r.Body, 8*maxRequestBytes)
		return request{uid: gjson.Get(text, "request.uid").Str}, errTooLarge
	}
	return parseRequest(text)
}

// parseRequest picks the fields out of an AdmissionReview, in one pass over its request.
func parseRequest(review string) (request, error) {
	var req request
	if !rawjson.Valid(review) {
		return req, errors.New("the admission request is not valid JSON")
	}
	for name, value := range gjson.Get(review, "request").ForEach {
		switch name.Str {
		case "uid":
			req.uid = value.Str
		case "operation":
			req.operation = value.Str
		case "namespace":
			req.namespace = value.Str
		case "name":
			req.name = value.Str
		case "subResource":
			req.subresource = value.Str
		case "dryRun":
			req.dryRun = value.Type == gjson.True
		case "userInfo":
			req.username = value.Get("username").Str
		case "options":
			req.fieldManager = value.Get("fieldManager").Str
		case "object":
			req.object = value.Raw
		case "oldObject":
			req.oldObject = value.Raw
		}
	}
	if req.uid == "" {
		return req, errors.New("the admission request has no uid")
	}
	return req, nil
}

// encode returns the AdmissionReview that gives this answer to the request with that uid.
func (a answer) encode(uid string) []byte {
	out := make([]byte, 0, 256+2*len(a.patch))
	out = append(out, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":`...)
	out = rawjson.AppendString(out, uid)
	switch {
	case a.denial != "":
		out = fmt.Appendf(out, `,"allowed":false,"status":{"code":%d,"message":`, cmp.Or(a.code, http.StatusForbidden))
		out = rawjson.AppendString(out, a.denial)
		out = append(out, '}')
	case a.patch != nil:
		out = append(out, `,"allowed":true,"patchType":"JSONPatch","patch":"`...)
		out = base64.StdEncoding.AppendEncode(out, a.patch)
		out = append(out, '"')
	default:
		out = append(out, `,"allowed":true`...)
	}
	return append(out, "}}"...)
}
