package anthropic_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/internal/wiretest"
	"github.com/belay-llm/belay/protocol/llm"
)

func FuzzRequest(f *testing.F) {
	f.Add(agentTurn, uint64(0), "")
	f.Add(agentTurn, uint64(llm.NoInlineSystem|llm.BudgetThinking|llm.PlainSchemas), "so|go on")
	f.Add(
		request(
			hello+step("a:1", unsigned+","+blank)+","+assistant(words),
			manual,
			forced,
			`"tools":[{"name":"f","strict":true}]`,
		),
		^uint64(0),
		"so ",
	)
	f.Add(
		request(
			user(`{"type":"document","source":{"type":"base64","data":"QQ=="}}`),
			`"output_format":{"schema":{"properties":{"a":{"$ref":"#"}}}}`,
		),
		uint64(0),
		"",
	)
	f.Fuzz(func(t *testing.T, body string, quirks uint64, resume string) {
		wiretest.CheckRequest(t, format, []byte(body), llm.Quirk(quirks), resume)
	})
}

func FuzzStream(f *testing.F) {
	f.Add(sound)
	for _, c := range quirks {
		f.Add(c.stream)
	}
	f.Fuzz(func(t *testing.T, stream string) { streams(t).CheckAny(t, wiretest.Frames(stream)) })
}

// FuzzOrder sends sound frames in any order, which mutating bytes would seldom reach.
func FuzzOrder(f *testing.F) {
	all := sound
	for _, name := range slices.Sorted(maps.Keys(quirks)) {
		all += quirks[name].stream
	}
	frames := wiretest.Frames(all)
	f.Add([]byte{0, 9, 10, 2, 3, 14, 15, 16, 18, 19})
	f.Fuzz(func(t *testing.T, order []byte) { streams(t).CheckAny(t, wiretest.Pick(frames, order)) })
}

func FuzzWhole(f *testing.F) {
	f.Add([]byte(wholeMessage))
	f.Add([]byte(`{"content":[{"type":"novel","input":{}},{"type":"tool_use","name":"f","input":"{}"}],"error":null}`))
	f.Fuzz(func(t *testing.T, body []byte) { streams(t).CheckWhole(t, body) })
}

// BenchmarkAgentTurn is a late turn of an agent: 400 KB in, 500 chunks out.
func BenchmarkAgentTurn(b *testing.B) {
	messages := hello
	for i := range 100 {
		messages += strings.Replace(
			step(fmt.Sprint("toolu_", i), words),
			`"ok"`,
			`"`+strings.Repeat(`\tif err != nil { return \"failed\" }\n`, 100)+`"`,
			1,
		)
	}
	stream := opened + start(0, textStart) + strings.Repeat(text(0, "a few words "), 500) + stop(0) +
		closing("end_turn") + over
	wiretest.Benchmark(b, format, request(messages), wiretest.Frames(stream))
}
