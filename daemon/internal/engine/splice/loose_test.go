package splice

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/belay-llm/belay/daemon/internal/testutil/corpus"
)

// mended has a model go on from delivered, and asks it once more if the seam is in doubt.
func mended(delivered string, model func(quote string) []string) (text string, calls int) {
	for {
		s, _ := newSeam(delivered, false, calls > 0)
		calls, text = calls+1, delivered
		for _, piece := range model(quoteOf(s)) {
			text += s.add(piece)
		}
		text += s.end()
		if !errors.Is(s.fault, ErrDoubtful) {
			return text, calls
		}
	}
}

func characters(text string) []string { return strings.Split(text, "") }

// drawCut gives real text in two parts, of which the first has enough to quote.
func drawCut(t *rapid.T, texts []string) (delivered, rest string) {
	text := corpus.Passage(t, texts)
	cut := corpus.Place(t, len(text)+1, "cut")
	for cut < len(text) && !utf8.RuneStart(text[cut]) {
		cut++
	}
	if s, _ := newSeam(text[:cut], false, false); len(s.quoted) < anchor || strings.Contains(text, askForRepeat) {
		t.Skip("nothing to quote")
	}
	return text[:cut], text[cut:]
}

var (
	prefaces = rapid.OneOf(
		rapid.SampledFrom([]string{
			"", "\n\n", "...", "> ", "Got it! ", "ok, ", "好的，我继续：\n\n", "D'accord, je reprends : ", "```go\n",
			"(continuing)\n", "Picking up from ", "**Resuming:**\n\n", "Sure. Here is the rest:\n\n```\n",
			strings.Repeat("I am sorry that the connection was lost. ", 6) + "\n\n",
		}),
		rapid.StringMatching(`[A-Z][a-z]{1,8}( [a-z]{1,9}){0,12}[.!:](\n\n|\n| )`),
	)
	respellings = rapid.SampledFrom([]*strings.Replacer{
		strings.NewReplacer(),
		strings.NewReplacer("\t", "    "),
		strings.NewReplacer("\n", "\r\n"),
		strings.NewReplacer(`"`, "”", "'", "’", "-", "–"),
		strings.NewReplacer(",", ";"),
	})
)

// The seed is printed on a failure, and -rapid.seed replays it.
func TestTheQuoteIsCutWhateverComesBeforeIt(t *testing.T) {
	texts := corpus.Files(t)
	rapid.Check(t, func(t *rapid.T) {
		delivered, rest := drawCut(t, texts)
		preface, respell := prefaces.Draw(t, "preface"), respellings.Draw(t, "respelling")
		got, _ := mended(delivered, func(quote string) []string {
			return corpus.Pieces(t, preface+respell.Replace(quote)+rest)
		})
		if got != delivered+rest {
			t.Fatalf("after %q came %.80q, want %.80q", delivered[max(0, len(delivered)-150):], got[len(delivered):], rest)
		}
	})
}

func TestAnHonestContinuationLosesNothing(t *testing.T) {
	texts := corpus.Files(t)
	rapid.Check(t, func(t *rapid.T) {
		delivered, rest := drawCut(t, texts)
		for length := shortestOverlap; length <= min(len(delivered), len(rest)); length++ {
			if strings.HasSuffix(strings.TrimSpace(delivered), rest[:length]) {
				t.Skip("no one could tell this from a repeat")
			}
		}
		got, _ := mended(delivered, func(string) []string { return corpus.Pieces(t, rest) })
		if got != delivered+rest {
			t.Fatalf("after %q came %.80q, want %.200q", delivered[max(0, len(delivered)-150):], got[len(delivered):], rest)
		}
	})
}

func TestLooseRepeatsAreCutAtTheFirstCall(t *testing.T) {
	for _, mark := range []string{" expire", "if entry.stale", "(c.entries, key)"} {
		delivered := before(prose, mark)
		s, _ := newSeam(delivered, false, false)
		quote, rest := quoteOf(s), prose[len(delivered):]
		for name, repeat := range map[string]string{
			"after blank lines":           "\n\n" + quote,
			"after a preface":             "Got it! " + quote,
			"after a new fence":           "```go\n" + quote,
			"in capitals":                 strings.ToUpper(quote),
			"with narrow tabs":            strings.ReplaceAll(quote, "\t", "  "),
			"on one line":                 strings.NewReplacer("\n", " ", "\t", "").Replace(quote),
			"from the start":              "I apologize. Here is the whole answer again:\n\n" + delivered,
			"from the start, reworded":    strings.NewReplacer("keeps", "holds on to", "grows", "rises").Replace(delivered),
			"from the start, with a loss": strings.Replace(delivered, "every entry until the process ends, ", "", 1),
		} {
			got, calls := mended(delivered, func(string) []string { return characters(repeat + rest) })
			if calls != 1 || got != prose {
				t.Errorf("%s, before %q, in %d calls:\n%s", name, mark, calls, got)
			}
		}
	}
}

func TestWhatAModelSaysAtASeam(t *testing.T) {
	const (
		sentence = "The cache keeps every entry until the process ends, which is why memory"
		code     = "Like so:\n\n```go\nfunc (c *Cache) Sweep(now time.Time) {\n\tfor key := range"
		line     = "Here is the first cache, which keeps every entry until the process ends.\n"
		list     = "- Linux: it is supported on all the machines that we ship.\n"
	)
	for name, c := range map[string]struct {
		delivered, said, want string
		calls                 int
	}{
		"wraps the quote":         {sentence, "You had: “QUOTE” grows.", " grows.", 1},
		"repeats only its end":    {sentence, "Here’s the rest:\n\nends, which is why memory grows.", " grows.", 1},
		"stops inside the quote":  {sentence, "until the process ends", "", 1},
		"opens the fence again":   {code, "Here is the rest:\n```go\n c.entries {}\n```", " c.entries {}\n```", 1},
		"closes the fence":        {code + " c {}\n", "```\n\nDone.", "```\n\nDone.", 1},
		"only apologises":         {sentence, "I am sorry about that.", "I am sorry about that.", 2},
		"starts over and strays":  {sentence, "The cache keeps every entry until the process ends, which is bad.", " bad.", 2},
		"writes a like line":      {line, strings.Replace(line, "first cache", "other", 1), "SAID", 2},
		"writes a like item":      {list, strings.Replace(list, "Linux", "Windows", 1), "SAID", 2},
		"prefaces a few letters":  {"Step 4", "I will go on.\n\nQUOTE: run it.", ": run it.", 1},
		"respaces a few letters":  {"Step 4: \t\t}", "Step 4:         } and on.", " and on.", 1},
		"prefaces one word":       {"The ", "Got it! Once more:\n\nQUOTEtest passes.", "test passes.", 1},
		"ends a first item":       {"Step ", "One is done.\nStep Two is next.", "SAID", 1},
		"ends a first word":       {"The", "re is one test.\n\nThe test passes.", "SAID", 1},
		"goes on to a like fence": {"```go\nif err", " != nil {\n}\n// ```go\nnext()\n", "SAID", 1},
		"goes on to one in words": {"```go\n// 日", "本語 as in ```go\nnext()\n", "SAID", 1},
		"opens with the line's break": {
			"Then if err != nil {\nreturns the error to its caller, if err != nil {",
			"\nQUOTE }", " }", 1,
		},
		"may say a phrase again": {sentence + " grows, and grows on and on, a", "nd grows on and on, at last.", "t last.", 2},
		"opens a fence that it quotes": {
			"Here is how it goes, all in all: package main has it.\n```go\npackage main ",
			"```go\nQUOTE// ends", "// ends", 1,
		},
		"fences a few letters": {"Run:\n```go\n0", "```go\nQUOTE, 1", ", 1", 1},
		"names something":      {sentence + " in ", "Go grows so fast for all of its users.", "SAID", 1},
	} {
		got, calls := mended(c.delivered, func(quote string) []string {
			return characters(strings.Replace(c.said, "QUOTE", quote, 1))
		})
		if want := strings.Replace(c.want, "SAID", c.said, 1); got != c.delivered+want || calls != c.calls {
			t.Errorf("a model that %s: %q in %d calls", name, got[len(c.delivered):], calls)
		}
	}
}

func FuzzASeamOnlyEverCutsTheStart(f *testing.F) {
	f.Add(before(prose, "if entry"), "Sure:\n```go\n"+prose)
	f.Add("İstanbul ẞ K is where the long line of text ends", "K IS WHERE THE LONG LINE OF TEXT ENDS, İ")
	f.Fuzz(func(t *testing.T, delivered, said string) {
		if delivered == "" || !utf8.ValidString(delivered) || !utf8.ValidString(said) {
			t.Skip()
		}
		got, _ := mended(delivered, func(string) []string { return characters(said) })
		if rest := got[len(delivered):]; !strings.HasSuffix(said, rest) || !utf8.ValidString(rest) {
			t.Errorf("got %q", rest)
		}
	})
}
