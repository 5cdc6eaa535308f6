package sse

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func readAll(src io.Reader) (events []Event, err error) {
	for reader := NewReader(src); ; {
		event, err := reader.Next()
		if err != nil {
			return events, err
		}
		events = append(events, event)
	}
}

var long = strings.Repeat("é", 100_000)

var streams = map[string]struct {
	text string
	want []Event
}{
	"named":               {"event: a\ndata: 1\n\ndata: 2\n\n", []Event{{"a", "1"}, {"", "2"}}},
	"CRLF":                {"data: 1\r\n\r\ndata: 2\r\n\r\n", []Event{{"", "1"}, {"", "2"}}},
	"CR":                  {"data: 1\r\rdata: 2\r\r", []Event{{"", "1"}, {"", "2"}}},
	"no space":            {"data:a\n\ndata:  b\n\n", []Event{{"", "a"}, {"", " b"}}},
	"several lines":       {"data: a\ndata\ndata: b\n\n", []Event{{"", "a\n\nb"}}},
	"byte-order mark":     {"\uFEFFdata: a\n\n", []Event{{"", "a"}}},
	"comments and ids":    {": alive\n\nid: 4\nretry: 9\nevent: lost\n\ndata: a\n: more\n\n", []Event{{"", "a"}}},
	"long line":           {"data: " + long + "\n\ndata: b\n\n", []Event{{"", long}, {"", "b"}}},
	"whole last event":    {"data: {}\n\ndata: [DONE]", []Event{{"", "{}"}, {"", "[DONE]"}}},
	"torn last event":     {"data: {}\n\ndata: {\"a\":", []Event{{"", "{}"}}},
	"bare JSON at last":   {"data: 1\n\n{\n  \"error\": {}\n}\n", []Event{{"", "1"}, {"", "{\n  \"error\": {}\n}"}}},
	"not a stream at all": {"<html>\n\n<p>Sign in</p>", nil},
}

func TestEveryLegalFormIsRead(t *testing.T) {
	for name, stream := range streams {
		for _, src := range []io.Reader{strings.NewReader(stream.text), iotest.OneByteReader(strings.NewReader(stream.text))} {
			if got, err := readAll(src); !errors.Is(err, io.EOF) || !slices.Equal(got, stream.want) {
				t.Errorf("%s: got %.80q, %v", name, got, err)
			}
		}
	}
}

type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e)+1)), nil
}

func TestAnEndlessEventIsRefused(t *testing.T) {
	for _, filler := range []endless{"a", "data: 123456789\n", "{\n"} {
		if _, err := readAll(filler); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%q: got %v", filler, err)
		}
	}
}

func FuzzEventsDoNotDependOnHowBytesArrive(f *testing.F) {
	for _, stream := range streams {
		f.Add(stream.text[:min(len(stream.text), 200)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		whole, _ := readAll(strings.NewReader(text))
		if trickled, _ := readAll(iotest.OneByteReader(strings.NewReader(text))); !slices.Equal(whole, trickled) {
			t.Fatalf("whole %q, trickled %q", whole, trickled)
		}
		var written []byte
		for _, event := range whole {
			written = Append(written, event)
		}
		if again, _ := readAll(strings.NewReader(string(written))); !slices.Equal(whole, again) {
			t.Fatalf("wrote %q, read back %q", whole, again)
		}
	})
}
