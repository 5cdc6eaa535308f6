package chat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/sse"
)

// lateTurn is an agent's request of about 400 KB.
func lateTurn() []byte {
	source := rawjson.Quote(
		strings.Repeat("\tif n, err := file.Read(buffer[:size]); err != nil {\n\t\treturn \"\", err\n\t}\n", 46),
	)
	messages := `{"role":"user","content":"Fix it."}`
	for i := range 100 {
		messages += fmt.Sprintf(`,{"role":"assistant","content":"Next.","tool_calls":[{"id":"call_%d","type":"function",`+
			`"function":{"name":"f","arguments":"{\"path\":\"b.go\"}"}}]},{"role":"tool","tool_call_id":"call_%[1]d","content":%s}`, i, source)
	}
	return []byte(request(`"stream":true,"messages":[` + messages + "]"))
}

func BenchmarkRequest(b *testing.B) {
	body, plan := lateTurn(), llm.Plan{Model: "p"}
	neutral, _ := Format{}.Neutral(mustParse(b, string(body)))
	for name, step := range map[string]func() (llm.Outgoing, error){
		"parse and relay": func() (llm.Outgoing, error) {
			call, _ := Format{}.Parse(body)
			return Format{}.Relay(call, plan)
		},
		"translate": func() (llm.Outgoing, error) { return Format{}.Translate(neutral, plan) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := step(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func Benchmark500Chunks(b *testing.B) {
	call, sent := mustParse(b, request(withUse)), []string{role}
	for i := range 500 {
		sent = append(sent, text(fmt.Sprint(" word", i)))
	}
	sent = append(sent, finish("stop"), usageOnly, done)
	for name, relayTo := range map[string]*llm.Call{"relay": call, "rebuild": nil} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			var events []llm.Event
			var out []byte
			for b.Loop() {
				reader, writer := Format{}.NewReader(relayTo), Format{}.NewWriter(call)
				for _, data := range sent {
					events, _ = reader.Read(events[:0], sse.Event{Data: data})
					for _, event := range events {
						if event.Kind == llm.Frame {
							out = writer.Relay(out[:0], sse.Event{Data: event.Text})
						} else if relayTo == nil {
							out = writer.Write(out[:0], event)
						}
					}
				}
			}
		})
	}
}
