package wire

import (
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
)

const (
	maxNotes    = 32
	maxNameSize = 64
)

// Notes say, once each, what was dropped or mended.
type Notes []string

// Add records a note.
func (n *Notes) Add(note string) {
	if len(*n) < maxNotes && !slices.Contains(*n, note) {
		*n = append(*n, note)
	}
}

// Dropped records that a field was left out.
func (n *Notes) Dropped(field string) { n.Add("dropped " + field) }

// DroppedOthers records every field of an object but those that were carried.
func (n *Notes) DroppedOthers(prefix string, object rawjson.Value, carried ...string) {
	for key, field := range object.Fields() {
		if field.Present() && !slices.Contains(carried, key) {
			n.Dropped(prefix + Name(key))
		}
	}
}

// Name makes a client's key or type fit for the journal, which holds no prompts.
func Name(name string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
	if name == "" || len(name) > maxNameSize || strings.Trim(name, plain) != "" {
		return "(unnamed)"
	}
	return name
}
