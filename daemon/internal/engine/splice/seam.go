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
)

// verdict is what the start of a continuation turns out to be.
type verdict uint8

const (
	undecided verdict = iota
	fresh
	repeated
	// doubtful may be either. To cut it could lose text, and to keep it could say text twice.
	doubtful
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
	// letters are those of delivered, and quoted those of the quote.
	letters, quoted string
	// spaceFirst is set when the model did not see that white space, and so may write it again.
	spaceFirst bool
	// mayAskAgain lets a doubtful continuation be refused, since a longer quote can settle the doubt.
	mayAskAgain bool

	pending strings.Builder
	// weighed is the length of pending when it was last found undecided.
	weighed int
	// open lists where in solid the pending text could be a repeat from, and
	// complete those of them that it has repeated to the end.
	open, complete []int
	joined         bool
	// fault is why the continuation is refused. Nothing of it is delivered then.
	fault error
}

// newSeam also returns the hidden turn to ask for the rest, if there is anything
// to show the model. again says that a continuation from here has been doubtful.
func newSeam(delivered string, prefill, again bool) (*seam, *llm.Resume) {
	s := &seam{delivered: delivered, solid: strings.TrimRightFunc(delivered, unicode.IsSpace), quoteAt: len(delivered)}
	s.letters, s.spaceFirst = lettersOf(delivered), prefill || s.solid == ""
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
	case again:
		s.quoteAt = s.quoteStart(3 * quoteRunes)
	default:
		s.quoteAt, s.mayAskAgain = s.quoteStart(quoteRunes), true
	}
	s.quoted = lettersOf(delivered[s.quoteAt:])
	// Where the quote ends as it begins, its start is no whole repeat.
	s.open = slices.DeleteFunc(s.open, func(start int) bool {
		return start > s.quoteAt && strings.HasPrefix(s.solid[s.quoteAt:], s.solid[start:])
	})
	return s, &llm.Resume{Delivered: delivered, Prompt: prompt(delivered[s.quoteAt:])}
}

func (s *seam) space() string { return s.delivered[len(s.solid):] }

// add takes more of the continuation, and returns what may be delivered now.
func (s *seam) add(text string) string {
	if s.fault != nil {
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
	// Weighing a long text only when it has grown by a share keeps the work linear.
	if len(s.open) > 0 || s.pending.Len() < s.weighed+s.weighed/16 {
		return ""
	}
	s.weighed = s.pending.Len()
	return s.join(false)
}

// end returns what is left when no more text is coming.
func (s *seam) end() string {
	if s.joined {
		return ""
	}
	return s.join(true)
}

// broken returns what is safe to deliver of a continuation that broke off
// in its turn: text that reads on, and that does not end in the start of a repeat.
func (s *seam) broken() string {
	text := s.pending.String()
	said := lettersOf(text)
	last := said[max(0, len(said)-shortestOverlap):]
	if s.joined || !readsOn(text) || len(last) < shortestOverlap || strings.Contains(s.letters, last) {
		return ""
	}
	return s.join(true)
}

func (s *seam) join(final bool) string {
	text := s.pending.String()
	rest, v := s.newText(text, final)
	copiedAll, _ := parrots(text)
	copiedRest, sureOfRest := parrots(rest)
	switch {
	case copiedAll || copiedRest:
		*s = seam{joined: true, fault: ErrParroted}
	case v == doubtful:
		*s = seam{joined: true, fault: ErrDoubtful}
	// Mere decoration is held only so long.
	case final || v != undecided && (sureOfRest || len(rest) > longestPreface):
		*s = seam{joined: true}
		return rest
	}
	return ""
}

// newText is text without the start of it that says again what was delivered.
func (s *seam) newText(text string, final bool) (string, verdict) {
	length, v := s.exactRepeat(text, final)
	if v == undecided {
		return "", v
	}
	rest := text[length:]
	if v == fresh && !s.overlaps() {
		rest, v = s.looseRepeat(text, final)
	}
	if length > 0 || s.spaceFirst && v == fresh {
		if !final && strings.TrimSpace(rest) == "" && len(rest) < longestPreface {
			return "", undecided
		}
		rest = skipSpace(rest, s.space(), tabWidth("", ""))
	}
	return rest, v
}

// exactRepeat measures the start of text that is the end of the delivered text, byte for byte.
func (s *seam) exactRepeat(text string, final bool) (length int, v verdict) {
	slices.Sort(s.complete)
	for _, start := range s.complete {
		if start <= s.quoteAt && s.quoteAt < len(s.solid) && strings.TrimSpace(s.solid[start:s.quoteAt]) == "" {
			return len(s.solid) - start, repeated
		}
	}
	// A block that is opened again can begin like the delivered one, and the quote behind it is the better evidence.
	if fence := s.newFence(text); fence > 0 && s.quoted != "" {
		quote := s.solid[s.quoteAt:]
		if strings.HasPrefix(text[fence:], quote) {
			return fence + len(quote), repeated
		}
		if !final && strings.HasPrefix(quote, text[fence:]) {
			return 0, undecided
		}
	}
	for _, start := range s.complete {
		length, withSpace := len(s.solid)-start, len(s.delivered)-start
		if length < shortestOverlap && start > 0 {
			break
		}
		if len(text) < withSpace+periodEvidence && !final {
			return 0, undecided
		}
		switch {
		case repetitive(s.delivered, start, text[min(withSpace, len(text)):]):
		case s.mayAskAgain && length < 2*shortestOverlap && s.mayEndCutWord(start):
			return 0, doubtful
		default:
			return length, repeated
		}
	}
	return 0, fresh
}

// mayEndCutWord reports whether text that is repeated from start would also read well as new, by ending the word that was cut.
func (s *seam) mayEndCutWord(start int) bool {
	lastWord := func(text string) string { return text[len(strings.TrimRightFunc(text, isLetter)):] }
	cutWord := lastWord(s.delivered)
	return cutWord != "" && cutWord == lastWord(s.delivered[:start])
}

// overlaps reports whether the continuation begins with the delivered text's end. If that is no repeat, it is honest.
func (s *seam) overlaps() bool {
	return len(s.complete) > 0 && (s.complete[0] == 0 || len(s.solid)-s.complete[0] >= shortestOverlap)
}
