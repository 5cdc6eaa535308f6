// Package redact picks what may be kept of a provider's failure: enough for
// a support ticket, and nothing of the prompt.
package redact

import (
	"encoding/binary"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
)

var (
	headerNames = []string{
		"content-type",
		"server",
		"via",
		"date",
		"location",
		"x-should-retry",
		"cf-ray",
		"cf-mitigated",
		"x-cache",
		"x-amz-cf-id",
		"x-amzn-errortype",
		"x-azure-ref",
		"x-envoy-upstream-service-time",
		"openai-processing-ms",
		"proxy-status",
		"proxy-authenticate",
		"x-squid-error",
		"x-litellm-version",
	}
	headerParts = []string{"retry-after", "ratelimit", "request-id", "requestid", "x-kong-"}
)

// Headers picks those that tell of waits, limits and the hop that answered.
func Headers(header http.Header, redact func(string) string) map[string]string {
	const most, longest = 40, 200
	kept := map[string]string{}
	for name, values := range header {
		name = strings.ToLower(name)
		telling := slices.Contains(headerNames, name) ||
			slices.ContainsFunc(headerParts, func(part string) bool { return strings.Contains(name, part) })
		if telling && len(name) <= longest && len(kept) < most {
			value := strings.Join(values, ", ")
			if name == "location" {
				value, _, _ = strings.Cut(value, "?")
			}
			kept[name] = safe.Truncate(safe.Line(redact(value)), longest)
		}
	}
	return kept
}

const (
	// Shorter runs than this are field names and common phrases.
	shortestEcho = 24
	gram         = 8
	omitted      = "[…]"
	// boundary stands between texts that are searched as one. No echo reaches over it.
	boundary = "\x00"
)

// quotedInput matches the value that validation libraries quote back, however short.
var quotedInput = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(
		`(["'](?:input|content|failed_generation|flagged_input)\\?["']: ?\\?["']|input_value=')(?:[^"'\\]|\\[^"'])+`,
	)
})

// Scrub removes from each text whatever it quotes of request, in which strings
// are JSON-escaped. The model's name, though long, is no secret.
func Scrub(request []byte, model string, texts ...*string) {
	var all strings.Builder
	for _, text := range texts {
		all.WriteString(strings.ReplaceAll(*text, boundary, ""))
		all.WriteString(boundary)
	}
	joined := all.String()
	if strings.Contains(joined, "input") || strings.Contains(joined, "content") ||
		strings.Contains(joined, "failed_generation") {
		joined = quotedInput().ReplaceAllStringFunc(joined, func(match string) string {
			return quotedInput().FindStringSubmatch(match)[1] + omitted + strings.Repeat(
				boundary,
				strings.Count(match, boundary),
			)
		})
	}
	for i, text := range strings.Split(cut(joined, findEchoes(joined, request), model), boundary)[:len(texts)] {
		*texts[i] = text
	}
}

// findEchoes marks the bytes of text that lie in a long run which request has too.
// Such a run covers a whole aligned gram of request, so only those are looked up.
func findEchoes(text string, request []byte) []bool {
	const mostPlaces = 8
	places := make(map[uint64][]int32, len(text))
	var seen [1 << 10]uint64 // a filter that spares the map nearly every look-up
	slot := func(key uint64) (int, uint64) { h := key * 0x9E3779B97F4A7C15 >> 48; return int(h >> 6), 1 << (h & 63) }
	for at, bytes := 0, []byte(text); at+gram <= len(text); at++ {
		if key := binary.LittleEndian.Uint64(bytes[at:]); len(places[key]) < mostPlaces {
			places[key] = append(places[key], int32(at))
			word, bit := slot(key)
			seen[word] |= bit
		}
	}
	echo := make([]bool, len(text))
	for from := 0; from+gram <= len(request); from += gram {
		key := binary.LittleEndian.Uint64(request[from:])
		if word, bit := slot(key); seen[word]&bit == 0 {
			continue
		}
		for _, at := range places[key] {
			if !echo[at] {
				start, end := int(at)-alike(text, request, int(at)-1, from-1, -1), int(at)+alike(text, request, int(at), from, 1)
				for i := start; end-start >= shortestEcho && i < end; i++ {
					echo[i] = true
				}
			}
		}
	}
	return echo
}

// alike counts the bytes of text, from an offset in one direction, that agree
// with request, whichever of the two has escaped them.
func alike(text string, request []byte, at, from, step int) (count int) {
	for i := at; i >= 0 && i < len(text) && from >= 0 && from < len(request); {
		switch a, b := text[i], request[from]; {
		case a == boundary[0]:
			return count
		case a == b, a == '\n' && b == 'n', a == '\t' && b == 't', a == '\r' && b == 'r':
			i, from = i+step, from+step
			count = (i - at) * step
		case a == '\\':
			i += step
		case b == '\\':
			from += step
		default:
			return count
		}
	}
	return count
}

func cut(text string, echo []bool, model string) string {
	var out strings.Builder
	for start := 0; start < len(text); {
		end := start + 1
		for end < len(text) && (echo[end] == echo[start] || !utf8.RuneStart(text[end])) {
			end++
		}
		if run := text[start:end]; !echo[start] || len(strings.Replace(run, model, "", 1)) < shortestEcho {
			out.WriteString(run)
		} else {
			out.WriteString(omitted)
		}
		start = end
	}
	return out.String()
}
