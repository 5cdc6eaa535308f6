package splice

import (
	"slices"
	"testing"

	"github.com/belay-llm/belay/protocol/llm"
)

func TestStopSequencesAreFoundAcrossChunks(t *testing.T) {
	for text, want := range map[string][2]string{
		"a <b></end> never said": {"a <b>", "</end>"},
		"one\n\ntwo </end>":      {"one", "\n\n"},
		"nearly </en":            {"nearly </en", ""},
	} {
		for piece := 1; piece <= len(text); piece++ {
			stopper := NewStopper([]llm.Quoted{llm.Quote("</end>"), llm.Quote(""), llm.Quote("\n\n")})
			var events []llm.Event
			for chunk := range slices.Chunk([]byte(text), piece) {
				events = append(events, stopper.Filter([]llm.Event{{Kind: llm.Text, Text: string(chunk)}})...)
			}
			events = append(
				events,
				stopper.Filter([]llm.Event{{Kind: llm.Finish, Stop: llm.StopLimit, Usage: &llm.Usage{Output: 9}}})...)
			got, finish := "", events[len(events)-1]
			for _, event := range events[:len(events)-1] {
				got += event.Text
			}
			if [2]string{got, finish.Text} != want || (finish.Stop == llm.StopLimit) != (want[1] == "") ||
				finish.Usage.Output != 9 {
				t.Fatalf("%q in pieces of %d: got %q and %+v", text, piece, got, finish)
			}
		}
	}
}
