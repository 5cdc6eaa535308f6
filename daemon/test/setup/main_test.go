// Package setup_test sets Belay up as a user does: by its commands, and by the editor's methods.
package setup_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	goodKey = "sk-dummy-0123456789-good"
	answer  = "The key works."
)

// listenWithKey starts a provider that takes only goodKey.
func listenWithKey(t *testing.T) string {
	provider := fakeprovider.New(fakeprovider.Sequence(fakeprovider.Answer{Text: answer}))
	provider.Key, provider.Models = goodKey, []string{"m"}
	return testbed.Listen(t, provider)
}

func relayAt(origin string) string {
	return fmt.Sprintf(
		`{"providers": {"relay": {"baseUrl": %q, "apiKeyEnv": "RELAY_KEY"}}, "routes": {"coding": ["relay/m"]}}`,
		origin,
	)
}

// want checks a command's status and words, with runs of spaces as one. No command may show the key.
func want(t *testing.T, result testbed.Result, status int, words string) {
	t.Helper()
	said := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
	if result.Status != status || !strings.Contains(said, words) || strings.Contains(said, "0123456789") {
		t.Errorf("want status %d and %q, got %v", status, words, result)
	}
}

// wantAnswer asks the route "coding", and looks for words in the answer or the error.
func wantAnswer(t *testing.T, client fakeprovider.Client, words string) {
	t.Helper()
	message, err := client.Send(
		t.Context(),
		fakeprovider.Request{Protocol: llm.Chat, Model: "coding", Conversation: fakeprovider.Ask("hi")},
	)
	if got := fmt.Sprint(message.Status, " ", message.Text, " ", err); !strings.Contains(got, words) {
		t.Errorf("want %q, got %s", words, got)
	}
}
