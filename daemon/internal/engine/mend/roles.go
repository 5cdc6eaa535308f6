package mend

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"
)

// What is said where a role must speak and did not.
const (
	noContent = "(no content)"
	goOn      = "Continue."
)

// fillEmpty keeps an empty message, since without it two of another role would meet.
func (h *conversation) fillEmpty() {
	for i, message := range h.messages {
		role := message.Get("role").Str
		calls := message.Get("tool_calls.0").Exists() || message.Get("function_call").IsObject()
		if (role == user || role == h.assistant || role == tool) && !calls &&
			len(h.parts(role, message.Get(h.content))) == 0 {
			h.note("put a placeholder in an empty message")
			h.messages[i] = set(message, h.content, h.textContent(role, noContent))
		}
	}
}

// alternateRoles leaves one system message, and then the user and the assistant by turns, as chat templates want.
func (h *conversation) alternateRoles() {
	var ordered []gjson.Result
	previous, begun := "", h.stored()
	for _, message := range h.messages {
		role, isMessage := h.role(message), message.Get("role").Exists()
		if role == system && begun && isMessage {
			h.note("sent a later system message as the user's")
			role, message = user, h.message(user, cmp.Or(message.Get(h.content).Raw, h.textContent(user, noContent)))
		}
		switch {
		case role == previous && role != tool && isMessage && ordered[len(ordered)-1].Get("role").Exists():
			h.note("joined messages of one role")
			ordered[len(ordered)-1] = h.join(ordered[len(ordered)-1], message)
			continue
		case role == h.assistant && !begun:
			h.note("began the conversation with a user's message")
			ordered = append(ordered, h.say(user, goOn))
		case role == user && previous == tool:
			h.note("put an assistant's message between a tool result and the user's")
			ordered = append(ordered, h.say(h.assistant, noContent))
		}
		ordered, previous, begun = append(ordered, message), role, begun || role != system
	}
	h.messages = ordered
}

func (h *conversation) endWithUser() {
	for _, message := range slices.Backward(h.messages) {
		switch h.role(message) {
		case system:
			continue
		case h.assistant:
			h.note("ended the conversation with a user's message")
			h.messages = append(h.messages, h.say(user, goOn))
		}
		return
	}
}
