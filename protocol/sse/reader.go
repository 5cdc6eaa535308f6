package sse

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// MaxEvent is the size of the largest event that a Reader accepts.
const MaxEvent = 16 << 20

// ErrTooLarge is an event over MaxEvent.
var ErrTooLarge = errors.New("an event is larger than 16 MiB")

const (
	smallBuffer = 2 << 10
	// A buffer that a read fills grows up to this size, so only fast streams pay for one.
	largeBuffer = 32 << 10
)

// Reader splits a stream into events. It reads from its source only when it
// has no whole event left, so the source can treat a read as "about to wait".
type Reader struct {
	src io.Reader
	err error

	buf []byte
	// buf[start:] is unread, and holds no line end before start+scanned.
	start, scanned int
	filled         bool
	afterCR, begun bool

	name    string
	data    []byte
	hasData bool
	// bare is a JSON object outside any field, which is how Gemini reports errors.
	bare []byte
}

// NewReader reads events from src.
func NewReader(src io.Reader) *Reader {
	return &Reader{src: src, buf: make([]byte, 0, smallBuffer)}
}

// Next returns the next event, or the source's error after the last. An event
// that the stream's end left without its blank line counts if its data is whole.
func (r *Reader) Next() (Event, error) {
	for {
		line, found := r.line()
		switch {
		case len(r.data)+len(r.bare)+r.scanned > MaxEvent:
			return Event{}, ErrTooLarge
		case found && len(line) > 0:
			r.field(line)
		case found:
			if event, ok := r.take(); ok {
				return event, nil
			}
		case r.err == nil:
			r.fill()
		default:
			return r.last()
		}
	}
}

func (r *Reader) last() (Event, error) {
	if rest := r.buf[r.start:]; len(rest) > 0 {
		r.field(rest)
		r.start, r.scanned = len(r.buf), 0
	}
	if event, ok := r.take(); ok && (event.Data == "[DONE]" || json.Valid([]byte(event.Data))) {
		return event, nil
	}
	return Event{}, r.err
}

func (r *Reader) line() (line []byte, found bool) {
	if r.afterCR && r.start < len(r.buf) {
		r.afterCR = false
		if r.buf[r.start] == '\n' {
			r.start++
		}
	}
	rest := r.buf[r.start:]
	end := lineEnd(rest[r.scanned:])
	if end < 0 {
		r.scanned = len(rest)
		return nil, false
	}
	end += r.scanned
	r.start, r.scanned, r.afterCR = r.start+end+1, 0, rest[end] == '\r'
	return rest[:end], true
}

// lineEnd searches in windows, so that a stream with only CRs is not scanned to its end for every line.
func lineEnd(text []byte) int {
	const window = 512
	for at := 0; at < len(text); at += window {
		part := text[at:min(at+window, len(text))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return at + cr
		}
		if lf >= 0 {
			return at + lf
		}
	}
	return -1
}

func (r *Reader) fill() {
	rest, size := r.buf[r.start:], cap(r.buf)
	switch {
	case len(rest) > size/2, r.filled && size < largeBuffer:
		r.buf = append(make([]byte, 0, 2*size), rest...)
	case size > largeBuffer && len(rest) < largeBuffer/2:
		r.buf = append(make([]byte, 0, largeBuffer), rest...)
	case r.start > 0:
		r.buf = append(r.buf[:0], rest...)
	}
	r.start = 0
	var n int
	n, r.err = r.src.Read(r.buf[len(r.buf):cap(r.buf)])
	r.buf = r.buf[:len(r.buf)+n]
	r.filled = len(r.buf) == cap(r.buf)
}

func (r *Reader) field(line []byte) {
	if !r.begun {
		r.begun, line = true, bytes.TrimPrefix(line, []byte("\uFEFF"))
	}
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch {
	case string(name) == "data":
		if r.hasData {
			r.data = append(r.data, '\n')
		}
		r.data, r.hasData = append(r.data, value...), true
	case string(name) == "event":
		r.name = string(value)
	case len(name) > 0 && (len(r.bare) > 0 || name[0] == '{'):
		r.bare = append(append(r.bare, line...), '\n')
	}
}

func (r *Reader) take() (event Event, ok bool) {
	event, ok = Event{Name: r.name, Data: string(r.data)}, r.hasData
	if !ok && len(r.bare) > 0 {
		event.Data, ok = string(bytes.TrimSpace(r.bare)), true
	}
	r.name, r.data, r.hasData, r.bare = "", r.data[:0], false, nil
	if cap(r.data) > largeBuffer {
		r.data = nil
	}
	return event, ok
}
