package responses_test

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
	f.Add(agentTurn, ^uint64(0), "so|go on")
	f.Add(`{"model":"m","input":"hi","text":{"format":{"type":"json_object"}}}`, uint64(0), "so ")
	f.Add(
		request(
			user(`{"type":"input_file","file_data":"QQ=="}`)+reasoning("rs_1", "")+said("msg_belay_1", " ")+round("fc_1", "a:1"),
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
	f.Add([]byte{0, 10, 4, 13, 12, 16, 17, 18, 7, 21})
	f.Fuzz(func(t *testing.T, order []byte) { streams(t).CheckAny(t, wiretest.Pick(frames, order)) })
}

func FuzzWhole(f *testing.F) {
	f.Add([]byte(wholeResponse))
	f.Add([]byte(`{"status":"incomplete","output":[{"type":"novel"},` + callStart + `,` + callStart + `]}`))
	f.Fuzz(func(t *testing.T, body []byte) { streams(t).CheckWhole(t, body) })
}

// BenchmarkAgentTurn is a late turn of an agent: 400 KB in, 500 chunks out.
func BenchmarkAgentTurn(b *testing.B) {
	items := hello
	for i := range 100 {
		items += strings.Replace(
			round(fmt.Sprint("fc_", i), fmt.Sprint("call_", i)),
			`"ok"`,
			`"`+strings.Repeat(`\tif err != nil { return \"failed\" }\n`, 100)+`"`,
			1,
		)
	}
	stream := opened + done(0, thinking) + added(1, messageStart) +
		event("content_part.added", inText+`"part":`+emptyText) +
		strings.Repeat(text("a few words "), 500) + completed(
		"",
	)
	wiretest.Benchmark(b, format, request(items), wiretest.Frames(stream))
}
