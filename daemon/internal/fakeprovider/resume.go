package fakeprovider

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Resume is a request to go on with an answer that broke off.
type Resume struct {
	// Delivered is the assistant's text so far.
	Delivered string
	// Quote is the end of it that the user asks to have repeated. It is empty for a prefill.
	Quote string

	// quoteAt is where Quote starts in Delivered.
	quoteAt int
}

// Manner is how a model takes a Resume.
type Manner int

// The manners. A prefill is always carried straight on.
const (
	// Obey repeats the quote and carries on.
	Obey Manner = iota
	// CarryOn leaves the quote out.
	CarryOn
	// StartOver gives the whole answer again.
	StartOver
	// Preface says a few words of its own, and then obeys.
	Preface
	// ReopenFence opens the block of code that it is in once more, and then obeys.
	ReopenFence
	// Respace obeys, but has spaces for the quote's tabs.
	Respace
)

// shortestQuote keeps a chance likeness, such as a full stop, from passing for a quote.
const shortestQuote = 16

func findResume(turns []Turn) *Resume {
	n := len(turns)
	if n > 0 && turns[n-1].Role == Assistant && turns[n-1].Text != "" {
		return &Resume{Delivered: turns[n-1].Text, quoteAt: len(turns[n-1].Text)}
	}
	if n < 2 || turns[n-2].Text == "" || len(turns[n-2].ToolCalls) > 0 {
		return nil
	}
	delivered, prompt := turns[n-2].Text, turns[n-1].Text
	var best *Resume
	for _, text := range []string{delivered, strings.TrimRightFunc(delivered, unicode.IsSpace)} {
		at := sort.Search(len(text), func(i int) bool { return strings.Contains(prompt, text[i:]) })
		for at < len(text) && !utf8.RuneStart(text[at]) {
			at++
		}
		long := len(text)-at >= min(shortestQuote, len(strings.TrimSpace(text)))
		if long && at < len(text) && (best == nil || at < best.quoteAt) {
			best = &Resume{Delivered: delivered, Quote: text[at:], quoteAt: at}
		}
	}
	return best
}

// rest is what a model that means to say text sends when it is asked to go on.
// Text that does not begin with what was delivered is sent as it is.
func (r *Resume) rest(text string, manner Manner) string {
	switch {
	case r == nil || !strings.HasPrefix(text, r.Delivered):
		return text
	case r.Quote == "" || manner == CarryOn:
		return text[len(r.Delivered):]
	case manner == StartOver:
		return text
	case manner == Preface:
		return "Got it! Picking up where I left off:\n\n" + text[r.quoteAt:]
	case manner == ReopenFence:
		return openFence(r.Delivered) + text[r.quoteAt:]
	case manner == Respace:
		return strings.ReplaceAll(r.Quote, "\t", "    ") + text[r.quoteAt+len(r.Quote):]
	}
	return text[r.quoteAt:]
}

// openFence is the line that opened the block of code in which text ends, or "".
func openFence(text string) (fence string) {
	for line := range strings.Lines(text) {
		switch {
		case line == "```\n" && fence != "":
			fence = ""
		case strings.HasPrefix(line, "```") && strings.HasSuffix(line, "\n") && fence == "":
			fence = line
		}
	}
	return fence
}
