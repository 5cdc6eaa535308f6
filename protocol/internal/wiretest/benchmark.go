package wiretest

import (
	"testing"

	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/sse"
)

// Benchmark measures each step that a format takes in a turn.
func Benchmark(b *testing.B, format Format, body string, frames []sse.Event) {
	raw, call, plan := []byte(body), Parse(b, format, body), llm.Plan{Model: "target"}
	request, err := format.Neutral(call)
	if err != nil {
		b.Fatal(err)
	}
	run := func(name string, step func() error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := step(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("Parse", func() error { _, err := format.Parse(raw); return err })
	run("Relay", func() error { _, err := format.Relay(call, plan); return err })
	run("Neutral", func() error { _, err := format.Neutral(call); return err })
	run("Translate", func() error { _, err := format.Translate(request, plan); return err })
	run("RelayStream", func() error { return stream(format.NewReader(call), format.NewWriter(call), frames, true) })
	run("RebuildStream", func() error { return stream(format.NewReader(nil), format.NewWriter(call), frames, false) })
}

func stream(reader llm.StreamReader, writer llm.StreamWriter, frames []sse.Event, relay bool) (err error) {
	var events []llm.Event
	var out []byte
	for _, frame := range frames {
		events, err = reader.Read(events[:0], frame)
		if err != nil {
			return err
		}
		if relay {
			out = Relay(out[:0], writer, events)
		} else {
			out = Write(out[:0], writer, events...)
		}
	}
	return nil
}
