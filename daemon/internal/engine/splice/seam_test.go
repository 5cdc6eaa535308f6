package splice

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

const prose = "The cache keeps every entry until the process ends, which is why memory grows. " +
	"Évitez ça: 缓存 🙂 should expire.\n\n```go\nfunc (c *Cache) Sweep(now time.Time) {\n\tfor key, entry := range c.entries {\n" +
	"\t\tif entry.stale(now) {\n\t\t\tdelete(c.entries, key)\n\t\t}\n\t}\n}\n```\n\nCall it once a minute."

func quoteOf(s *seam) string { return s.delivered[s.quoteAt:] }

func before(text, mark string) string {
	start, _, _ := strings.Cut(text, mark)
	return start
}

// joined feeds a continuation through the seam in pieces of some characters.
func joined(s *seam, continuation string, piece int) string {
	out := s.delivered
	for runes := []rune(continuation); len(runes) > 0; runes = runes[min(piece, len(runes)):] {
		out += s.add(string(runes[:min(piece, len(runes))]))
	}
	return out + s.end()
}

func TestEveryCutOfProseIsMended(t *testing.T) {
	models := map[string]func(s *seam, rest string) string{
		"obeys":       func(s *seam, rest string) string { return quoteOf(s) + rest },
		"carries on":  func(_ *seam, rest string) string { return rest },
		"starts over": func(s *seam, rest string) string { return s.delivered + rest },
		"goes back": func(s *seam, rest string) string {
			runes := []rune(s.delivered)
			return string(runes[max(0, len(runes)-30):]) + rest
		},
	}
	for name, model := range models {
		for cut := range prose {
			for _, piece := range []int{1, 7, 1000} {
				s, _ := newSeam(prose[:cut], false, false)
				if got := joined(s, model(s, prose[cut:]), piece); got != prose {
					t.Fatalf("a model that %s, cut after %q:\n%s", name, prose[:cut], got)
				}
			}
		}
	}
}

func TestHonestRepetitionIsKept(t *testing.T) {
	for _, unit := range []string{"0, ", "=", "| --- ", "assert(ok);\n", "\tif err != nil {\n\t\treturn err\n\t}\n", "a line that is much longer than the quote which a model is asked for\n"} {
		opening := "Here is the table that you asked for:\n"
		text := opening + strings.Repeat(unit, 12) + "That is all."
		for cut := len(opening) + 2*len(unit); cut < len(text); cut++ {
			for _, obeys := range []bool{false, true} {
				s, _ := newSeam(text[:cut], false, false)
				continuation := text[cut:]
				if obeys {
					continuation = quoteOf(s) + continuation
				}
				if got := joined(s, continuation, 5); got != text {
					t.Fatalf("obeys=%v, cut after %q:\n%s", obeys, text[:cut], got)
				}
			}
		}
	}
}

func TestAModelThatObeysIsAlwaysJoinedExactly(t *testing.T) {
	words := rapid.SampledFrom([]string{"a", "ab", " ", "\n", "\t}", "the ", "0, ", "é", "return nil\n", "🙂"})
	rapid.Check(t, func(t *rapid.T) {
		delivered := strings.Join(rapid.SliceOfN(words, 1, 120).Draw(t, "delivered"), "")
		rest := strings.Join(rapid.SliceOfN(words, 0, 120).Draw(t, "rest"), "")
		s, _ := newSeam(delivered, false, false)
		if quoteOf(s) == "" {
			t.Skip("nothing is quoted")
		}
		if got := joined(s, quoteOf(s)+rest, rapid.IntRange(1, 20).Draw(t, "piece")); got != delivered+rest {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAModelThatCopiesTheHiddenTurnHasNotGoneOn(t *testing.T) {
	delivered := before(prose, " memory")
	s, _ := newSeam(delivered, false, false)
	for _, from := range []string{"Sorry", quoteOf(s)} {
		for _, piece := range []int{1, 1000} {
			var sent strings.Builder
			m := NewMessage(rpc.HoldToolCalls, func(event llm.Event) {
				if sent.WriteString(event.Text); event.Kind == llm.Finish {
					t.Error("the message was finished")
				}
			})
			m.Begin(false, false)
			_, _ = m.Accept([]llm.Event{{Kind: llm.Text, Text: delivered}})
			resume, _ := m.Begin(false, false)
			var events []llm.Event
			for text := range slices.Chunk([]byte(strings.TrimPrefix(resume.Prompt, before(resume.Prompt, from))), piece) {
				events = append(events, llm.Event{Kind: llm.Text, Text: string(text)})
			}
			progress, err := m.Accept(append(events, llm.Event{Kind: llm.Finish}))
			if !errors.Is(err, ErrParroted) || progress.Finished || !m.Resumable() || sent.String() != delivered {
				t.Errorf("copied from %q: sent %q (%v)", from, sent.String(), err)
			}
		}
	}
}

func TestARunTooLongToQuoteIsNotAskedFor(t *testing.T) {
	delivered := "Zeros: " + strings.Repeat("0, ", 5000)
	s, resume := newSeam(delivered, false, false)
	if strings.Contains(resume.Prompt, "0, ") ||
		joined(s, strings.Repeat("0, ", 50), 4) != delivered+strings.Repeat("0, ", 50) {
		t.Fatalf("prompt: %.200q", resume.Prompt)
	}
}

func TestAPrefillHasNoWhiteSpaceAtItsEnd(t *testing.T) {
	for _, continuation := range []string{"\n\nNext.", "Next.", "First.\n\nNext."} {
		s, resume := newSeam("First.\n\n", true, false)
		got := joined(s, continuation, 1)
		if got != "First.\n\nNext." || resume.Delivered != "First." || resume.Prompt != "" {
			t.Errorf("%q gave %q, with %+v", continuation, got, resume)
		}
	}
}
