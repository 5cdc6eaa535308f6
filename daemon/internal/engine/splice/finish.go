package splice

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/belay-llm/belay/daemon/internal/engine/markdown"
	"github.com/belay-llm/belay/protocol/llm"
)

// mostReminders is how often a model that writes on is asked again for a call. It may have changed its mind.
const mostReminders = 2

// continuations is what earlier attempts mean for the next.
type continuations struct {
	// callOwed says that a call had begun after the delivered text. reminders counts the answers that went on without it.
	callOwed  bool
	reminders int
	// doubted and empty tell of the continuations since the text last advanced.
	doubted, empty bool
}

// note takes in an attempt that has broken.
func (c *continuations) note(a *attempt, text string) {
	c.callOwed = (c.callOwed || a.callBegun) && strings.TrimSpace(text) != ""
	if strings.TrimSpace(text[a.textAt:]) != "" {
		c.doubted, c.empty = false, false
	}
	if a.seam != nil {
		c.doubted = c.doubted || errors.Is(a.seam.fault, ErrDoubtful)
		c.empty = c.empty || errors.Is(a.seam.fault, ErrNothingNew)
	}
}

// weighContinuation is why a continuation's finish is not the answer's, or nil.
func (m *Message) weighContinuation(finish llm.Event) error {
	c, text := &m.continuations, m.text.String()
	added := strings.TrimSpace(text[m.attempt.textAt:]) != ""
	looksWhole := endsSentence(text) && markdown.After(text).Fence() == ""
	switch {
	case m.toolSent || finish.Stop > llm.StopToolCalls || finish.Text != "" || strings.TrimSpace(text) == "":
		return nil
	case c.callOwed && !added:
		return ErrCallMissing
	case c.callOwed && c.reminders < mostReminders:
		c.reminders++
		m.spareFinish(finish)
		return ErrCallMissing
	case added:
		return nil
	case c.empty && looksWhole:
		return nil // twice there was nothing to add, so the text was whole
	case c.empty || looksWhole:
		m.spareFinish(finish)
	}
	return ErrNothingNew
}

func endsSentence(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRightFunc(text, unicode.IsSpace))
	return !isLetter(last) && !strings.ContainsRune(",;:([{-—，、：", last)
}

// spare is the unsent rest of an attempt, and the state of the message that it follows on from.
type spare struct {
	attempt     attempt
	rest        []llm.Event
	text, sends int
}

func (m *Message) spareFinish(finish llm.Event) {
	m.spare, m.attempt.spared = &spare{rest: []llm.Event{finish}, text: m.text.Len()}, true
}

// Spare keeps the attempt, which rest would finish, in case no other does better.
func (m *Message) Spare(rest []llm.Event) {
	m.attempt.spared = true
	m.spare = &spare{attempt: m.attempt, rest: slices.Clone(rest), text: m.text.Len(), sends: m.sends}
}

// Spared reports whether the attempt in reserve is the current one.
func (m *Message) Spared() bool { return m.attempt.spared }

// HasSpare reports whether a refused attempt could still finish the message.
func (m *Message) HasSpare() bool {
	return m.spare != nil && m.spare.text == m.text.Len() && !m.toolSent
}

// UseSpare finishes the message with the refused attempt. HasSpare must hold.
func (m *Message) UseSpare() {
	m.attempt = m.spare.attempt
	m.attempt.relay = m.attempt.relay && m.sends == m.spare.sends
	rest := m.spare.rest
	if _, err := m.Accept(rest); err != nil {
		m.deliver(rest[len(rest)-1]) // its seam has refused the text, which leaves the finish
	}
}
