package render

import (
	"io"

	"arcmeta.dev/arcmeta/internal/sanitize"
)

// JSON prints a value as indented JSON that is safe to show on a terminal.
func JSON(w io.Writer, value any) error {
	encoder := sanitize.NewJSONEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
