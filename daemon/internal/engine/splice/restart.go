package splice

import "strings"

// These lengths are in bytes of letters.
const (
	// longestEdit is how much a model that starts over may change in one place, and still be followed.
	longestEdit = 80
	// realign is how much must match again after such a change, or all that is left if that is at least shortestEnd.
	realign, shortestEnd = 12, 5
	// A fresh start is suspected after a match of weakRestart, and certain after one of sureRestart.
	weakRestart, sureRestart = 48, 100
)

// findRestart looks for the answer's opening, and follows the model from there
// through small changes of wording. It gives the letters that are said up to where the match ends.
func (s *seam) findRestart(text, said string, reach int, final bool) (end int, v verdict) {
	from, start := s.findOpening(said[:min(len(said), reach+anchor)])
	if start < 0 {
		return 0, fresh
	}
	at, end, matched := from, start, 0
	for {
		length := commonPrefix(s.letters[at:], said[end:])
		at, end, matched = at+length, end+length, matched+length
		skipped, inserted := resume(s.letters[at:], said[end:])
		if at == len(s.letters) || inserted < 0 {
			break
		}
		at, end = at+skipped, end+inserted
	}
	complete := at == len(s.letters)
	preface := trimMarks(text[:offsetOf(text, start)], s.solid[:offsetOf(s.solid, 0)])
	opensReply := (start == 0 || !readsOn(text)) && !isCode(preface)
	// The next sentence or line may open like the first, but the middle of one does not.
	outOfPlace := commonPrefix(said, s.letters) >= chance && !endsSentence(s.solid) && !strings.Contains(s.space(), "\n")
	switch {
	case !complete && !final && len(said)-end < longestEdit+realign:
		return 0, undecided
	case complete && opensReply && outOfPlace:
		return end, repeated
	case !opensReply || matched < min(weakRestart, len(s.letters)*3/4):
		return 0, fresh
	case complete && (matched >= sureRestart || s.interrupts(text)):
		return end, repeated
	case s.mayAskAgain:
		return 0, doubtful
	case matched >= weakRestart && (s.interrupts(text) || from+start == 0 && matched == end):
		return end, repeated
	}
	return 0, fresh
}

// findOpening gives the places at which the delivered letters and said first agree, near the start of both, or -1.
func (s *seam) findOpening(said string) (from, start int) {
	for from := range min(longestEdit, len(s.letters)-anchor+1) {
		opening := s.letters[from : from+anchor]
		start := strings.Index(said, opening)
		if start >= 0 && s.unique(opening) {
			return from, start
		}
		if start >= 0 {
			break // the answer says this again and again
		}
	}
	return 0, -1
}

// resume finds the least to skip of two texts, so that they agree again. inserted is -1 if they do not.
func resume(original, said string) (skipped, inserted int) {
	said = said[:min(len(said), longestEdit+realign)]
	inserted = -1
	for skip := range min(longestEdit, len(original)-shortestEnd+1) {
		at := strings.Index(said, original[skip:min(len(original), skip+realign)])
		if at >= 0 && (inserted < 0 || skip+at < skipped+inserted) {
			skipped, inserted = skip, at
		}
	}
	return skipped, inserted
}
