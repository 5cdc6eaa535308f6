//go:build unix

// Package hardship tests the real binary against providers that never stop, and
// a machine that fails it. What takes minutes of waiting is in the engine's tests, in virtual time.
package hardship

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
)

type object = map[string]any

var answer = fakeprovider.Answer{
	Text: "A rope is only as good as the anchor that it is tied to, so check the anchor first.",
}

func playing(steps ...fakeprovider.Step) *fakeprovider.Provider {
	return fakeprovider.New(fakeprovider.Sequence(steps...))
}

// settings has the route "main" over providers named a, b and so on.
func settings(t *testing.T, providers ...http.Handler) object {
	named, route := object{}, []string{}
	for i, provider := range providers {
		name := string(rune('a' + i))
		named[name], route = object{"protocol": llm.Chat, "baseUrl": testbed.Listen(t, provider)}, append(route, name+"/m")
	}
	return object{"providers": named, "routes": object{"main": route}, "retry": object{"baseDelay": "10ms"}}
}

func ask(t *testing.T, client fakeprovider.Client, model string) (*fakeprovider.Message, error) {
	return client.Send(
		t.Context(),
		fakeprovider.Request{Protocol: llm.Chat, Model: model, Conversation: fakeprovider.Ask("Hello.")},
	)
}

func expectAnswer(t *testing.T, client fakeprovider.Client, model string) {
	t.Helper()
	if got, err := ask(t, client, model); err != nil || got.Text != answer.Text {
		t.Fatalf("got %.200q, %v", got.Text, err)
	}
}

func succeed(t *testing.T, bed *testbed.Bed, args ...string) string {
	t.Helper()
	result := bed.Run(args...)
	if result.Status != 0 {
		t.Fatalf("belay %s: %s", strings.Join(args, " "), result)
	}
	return result.Stdout
}
