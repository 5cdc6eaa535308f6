package wire

import (
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
)

// Tail follows a conversation, to tell whether it ends in tool results.
type Tail struct {
	results bool
	// texts are those in the user's role since the last result.
	texts []rawjson.Value
}

// Result notes a tool's result.
func (t *Tail) Result() { t.results, t.texts = true, t.texts[:0] }

// Answer notes something that the model said.
func (t *Tail) Answer() { t.results = false }

// User notes content in the user's role: a string, or parts.
func (t *Tail) User(content rawjson.Value) {
	if t.results && content.Kind() == rawjson.String {
		t.texts = append(t.texts, content)
	}
	for _, part := range content.Items() {
		if part.Get("type").Str() == "tool_result" {
			t.Result()
		} else {
			t.User(part.Get("text"))
		}
	}
}

// EndsInResults reports whether the user has said nothing since the last result.
func (t *Tail) EndsInResults() bool { return t.results && !slices.ContainsFunc(t.texts, isUsersOwn) }

// isUsersOwn tells a user's words from an agent's notes, which are wrapped in a tag such as
// <system-reminder> or <environment_details>. An agent that wraps the user's words says so in the tag.
func isUsersOwn(v rawjson.Value) bool {
	text := strings.TrimSpace(v.Str())
	wrapped := strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">")
	return text != "" && (!wrapped || strings.HasPrefix(text, "<user"))
}
