package classify

import (
	"iter"
	"net/http"
	"strings"
	"time"
)

// providerTime is the provider's own clock, so that a skewed local one does not change a wait.
func providerTime(header http.Header, now time.Time) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return date
	}
	return now
}

// source is a header or a key that states a wait, and the unit of a bare number in it.
type source struct {
	name string
	unit time.Duration
}

// waitHeaders are in order of precision.
var waitHeaders = []source{
	{"Retry-After-Ms", time.Millisecond},
	{"X-Ms-Retry-After-Ms", time.Millisecond},
	{"Retry-After", time.Second},
	{"X-Retry-After", time.Second},
	{"X-Ratelimit-Retry-After", time.Second},
	{"X-Ratelimit-Timeremaining", time.Second},
	{"X-Ratelimit-User-Retry-After", time.Second},
	{"Llm_provider-Retry-After", time.Second},
}

func headerWait(header http.Header, now time.Time) time.Duration {
	for _, source := range waitHeaders {
		var wait time.Duration
		for _, value := range header[source.name] {
			wait = max(wait, waitOf(value, source.unit, now))
		}
		if wait > 0 {
			return wait
		}
	}
	return 0
}

// waitKeys state a wait inside a body. Lengths come before times, which depend on a clock.
var waitKeys = []source{
	{"retry_after_ms", time.Millisecond}, {"retry-after-ms", time.Millisecond}, {"retryafterms", time.Millisecond},
	{"retry_after_seconds", time.Second}, {"retryafterseconds", time.Second},
	{"retry_after", time.Second}, {"retry-after", time.Second}, {"retryafter", time.Second},
	{"retrydelay", time.Second}, {"retry_delay", time.Second}, {"retry_delay {\n  seconds", time.Second},
	{"quotaresetdelay", time.Second}, {"resets_in_seconds", time.Second}, {"reset_seconds", time.Second},
	{"reset_after", time.Second}, {"reset_in", time.Second}, {"retry_in", time.Second},
	{"wait_seconds", time.Second}, {"estimated_time", time.Second},
	{"resets_at", time.Second}, {"reset_at", time.Second}, {"resetsat", time.Second}, {"resetat", time.Second},
	{"reset_time", time.Second}, {"quotaresettimestamp", time.Second},
}

// bodyWait reads lower-case facts. Where a field and a sentence both state the
// wait, one of them is rounded, and the longer is the one that is safe.
func bodyWait(facts string, now time.Time) time.Duration {
	return max(fieldWait(facts, now), proseWait(facts, now))
}

// fieldWait looks for keys in text, not in parsed JSON, so that it also finds
// them in an upstream's error that a relay has escaped or printed as Python.
func fieldWait(facts string, now time.Time) time.Duration {
	for _, key := range waitKeys {
		for rest := range after(facts, key.name) {
			if value, ok := fieldValue(rest); ok {
				if wait := waitOf(value, key.unit, now); wait > 0 {
					return wait
				}
			}
		}
	}
	return 0
}

// fieldValue is the value in the text that follows a key.
func fieldValue(rest string) (string, bool) {
	rest = strings.TrimLeft(rest, `\"' `)
	if rest == "" || rest[0] != ':' && rest[0] != '=' {
		return "", false
	}
	rest = strings.TrimLeft(rest[1:], `\"' `)
	if end := strings.IndexAny(rest, "\\\"'\n}"); end >= 0 {
		rest = rest[:end]
	}
	return rest[:min(len(rest), maxName)], true
}

// cues come before a wait in a sentence. A length without one is a period or an estimate.
var cues = []string{
	"again", "retry", "retry your request", "retry the request", "wait", "reset", "resets", "refresh", "refreshes",
	"refreshed", "renews", "replenished", "available", "regain access", "come back", "back off", "cooldown",
	"cooling down", "limited until", "limit reached|",
	"nuevo", "novamente", "réessayer", "réessayez", "versuchen sie es", "через", "等待", "请在", "请于", "将在", "将于",
}

// fillers may stand between a cue and its wait.
var fillers = setOf("in after for at on until about approximately around roughly least another en em dans ~")

func proseWait(facts string, now time.Time) time.Duration {
	for _, cue := range cues {
		for rest := range after(facts, cue) {
			if wait := leadingWait(rest, cue, now); wait > 0 {
				return wait
			}
		}
	}
	return trailingCueWait(facts)
}

func leadingWait(text, cue string, now time.Time) time.Duration {
	// Azure's API gateway writes a length as a clock does; after "at", that would be a time of day.
	clock, isLength := strings.CutPrefix(text, " in ")
	if isLength && len(clock) >= 8 && clock[2] == ':' && clock[5] == ':' {
		text = clock[:2] + "h" + clock[3:5] + "m" + clock[6:8] + "s"
	}
	text = strings.TrimLeft(text[:min(len(text), maxName)], " :~")
	for {
		word, rest, _ := strings.Cut(text, " ")
		if !fillers[strings.TrimSuffix(word, ":")] {
			break
		}
		text = strings.TrimLeft(rest, " ~")
	}
	var zone *time.Location
	if strings.HasPrefix(cue, "将") {
		zone = chinaTime
	}
	if when, ok := leadingTime(text, zone); ok {
		return until(when, now)
	}
	if when, ok := timeInWords(text, now); ok {
		return until(when, now)
	}
	if number, rest := leadingNumber(text); number >= epochSeconds {
		return waitOf(text[:len(text)-len(rest)], time.Second, now)
	}
	for _, one := range []string{"a ", "an ", "one "} {
		if rest, ok := strings.CutPrefix(text, one); ok {
			text = "1 " + rest
		}
	}
	wait, _ := leadingDuration(text)
	return wait
}

// trailingCueWait reads the languages that put "after" behind the length, as in 30秒后重试.
func trailingCueWait(facts string) time.Duration {
	for _, cue := range []string{"后", "後", "후"} {
		for rest := range after(facts, cue) {
			before := strings.TrimRight(facts[:len(facts)-len(rest)-len(cue)], " ")
			for start := max(0, len(before)-32); start < len(before); start++ {
				if wait, left := leadingDuration(before[start:]); wait > 0 && left == "" {
					return wait
				}
			}
		}
	}
	return 0
}

// after yields the text that follows each of the first few occurrences of mark.
func after(text, mark string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for range 12 {
			_, rest, found := strings.Cut(text, mark)
			if !found || !yield(rest) {
				return
			}
			text = rest
		}
	}
}
