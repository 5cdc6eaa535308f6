package splice

import (
	"slices"
	"strings"
	"unicode"

	"github.com/belay-llm/belay/protocol/llm"
)

const (
	// shortestOverlap keeps chance from passing for a repeat.
	shortestOverlap = 12
	// Further back than this, a model is expected to go back only to the start of a line.
	nearby = 4 << 10
	// restartEvidence is how much of the opening shows that a model has started over.
	restartEvidence = 64
	longestPreface  = 200
)

// seam joins a continuation to text that was delivered. Asked to repeat the
// quoted end, a model may do so, go further back, start over or carry straight
// on. The seam keeps the new text until it knows which, and cuts the repeat.
type seam struct {
	delivered string
	// solid is delivered without the white space at its end, which models seldom repeat faithfully.
	solid string
	// quoteAt is where the quote begins, or len(delivered) if none was asked for.
	quoteAt int
	// spaceFirst is set when the model did not see that white space, and so may write it again.
	spaceFirst bool

	pending strings.Builder
	// open lists where in solid the pending text could be a repeat from, and
	// complete those of them that it has repeated to the end.
	open, complete []int
	joined         bool
	// parroted is set if the model copied the hidden turn instead of going on. Nothing of that is delivered.
	parroted bool
}

// newSeam also returns the hidden turn to ask for the rest, if there is anything to show the model.
func newSeam(delivered string, prefill bool) (*seam, *llm.Resume) {
	s := &seam{delivered: delivered, solid: strings.TrimRightFunc(delivered, unicode.IsSpace), quoteAt: len(delivered)}
	s.spaceFirst = prefill || s.solid == ""
	for i := range len(s.solid) {
		if i == 0 || len(s.solid)-i <= nearby || s.solid[i-1] == '\n' {
			s.open = append(s.open, i)
		}
	}
	switch {
	case s.solid == "":
		return s, nil
	case prefill:
		return s, &llm.Resume{Delivered: s.solid}
	}
	s.quoteAt = quoteStart(delivered)
	return s, &llm.Resume{Delivered: delivered, Prompt: prompt(delivered[s.quoteAt:])}
}

// add takes more of the continuation, and returns what may be delivered now.
func (s *seam) add(text string) string {
	if s.parroted {
		return ""
	}
	if s.joined {
		return text
	}
	seen := s.pending.Len()
	s.pending.WriteString(text)
	s.open = slices.DeleteFunc(s.open, func(start int) bool {
		expected := s.solid[start+seen:]
		if strings.HasPrefix(text, expected) {
			s.complete = append(s.complete, start)
			return true
		}
		return !strings.HasPrefix(expected, text)
	})
	if len(s.open) > 0 {
		return ""
	}
	return s.join(false)
}

// end returns what is left when no more text is coming.
func (s *seam) end() string {
	if s.joined {
		return ""
	}
	return s.join(true)
}

func (s *seam) join(final bool) string {
	text := s.pending.String()
	repeat, sure := s.repeat(text, final)
	rest := text[repeat:]
	if space := s.delivered[len(s.solid):]; repeat > 0 || s.spaceFirst {
		sure = sure && (len(rest) >= len(space) || !strings.HasPrefix(space, rest))
		rest = rest[commonPrefix(rest, space):]
	}
	copiedAll, _ := parrots(text)
	copiedRest, sureOfRest := parrots(rest)
	if copiedAll || copiedRest {
		*s = seam{joined: true, parroted: true}
		return ""
	}
	// Mere decoration is held only so long.
	sure = sure && (sureOfRest || len(rest) > longestPreface)
	if !sure && !final {
		return ""
	}
	*s = seam{joined: true}
	return rest
}

// repeat measures the start of text that says again what was delivered.
func (s *seam) repeat(text string, final bool) (length int, sure bool) {
	if slices.Contains(s.complete, s.quoteAt) {
		return len(s.solid) - s.quoteAt, true
	}
	slices.Sort(s.complete)
	honest := false
	for _, start := range s.complete {
		length, withSpace := len(s.solid)-start, len(s.delivered)-start
		if length < shortestOverlap && start > 0 {
			break
		}
		if len(text) < withSpace+periodEvidence && !final {
			return 0, false
		}
		if !repetitive(s.delivered, start, text[min(withSpace, len(text)):]) {
			return length, true
		}
		honest = true
	}
	if honest {
		return 0, true
	}
	return s.looseRepeat(text, final)
}
