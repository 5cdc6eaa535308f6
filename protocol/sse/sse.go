// Package sse reads and writes server-sent events.
package sse

import "strings"

// Event is one event. Name is empty if it had no event line.
type Event struct {
	Name string
	Data string
}

// Append writes an event to dst.
func Append(dst []byte, event Event) []byte {
	if event.Name != "" {
		dst = append(append(append(dst, "event: "...), event.Name...), '\n')
	}
	for data, more := event.Data, true; more; {
		var line string
		line, data, more = strings.Cut(data, "\n")
		dst = append(append(append(dst, "data: "...), line...), '\n')
	}
	return append(dst, '\n')
}
