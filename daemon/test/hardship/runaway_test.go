//go:build unix

package hardship

import (
	"bufio"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/daemon/internal/testutil/runaway"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
)

func TestAProviderThatNeverStopsIsCutOff(t *testing.T) {
	const longEvent, longBody, longAnswer = "an event is larger than 16 MiB", "passed 64 MiB without ending", "passed 96 MiB without ending"
	errors := map[string]string{
		"endless-event": longEvent, "gzip-bomb-event": longEvent,
		"endless-body": longBody, "gzip-bomb-body": longBody,
		"endless-error": "500 Internal Server Error", "gzip-bomb-error": "500 Internal Server Error",
		"endless-text": longAnswer, "endless-thinking": "went round in a loop",
		"endless-arguments": "its tool calls are over 16 MiB",
	}
	for _, provider := range runaway.Providers() {
		t.Run(provider.Name, func(t *testing.T) {
			var sending atomic.Int32
			config := settings(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				sending.Add(1)
				defer sending.Add(-1)
				playing(provider.Reply).ServeHTTP(w, r)
			}), playing(answer))
			config["retry"] = object{"maxRetries": 0}
			daemon := testbed.New(t, config).Serve()

			if message := finalError(t, daemon, "a/m"); message == "" || !strings.Contains(message, errors[provider.Name]) {
				t.Errorf("the client is told %q", message)
			}
			testbed.Await(t, "the provider's connection to be closed", func() bool { return sending.Load() == 0 })
			// Once the client has more than any model could be shown, there is no going on.
			if errors[provider.Name] == longAnswer {
				expectAnswer(t, daemon.Client(), "b/m")
			} else {
				expectAnswer(t, daemon.Client(), "main")
			}
		})
	}
}

// finalError reads a response without keeping it, and returns the message of the error that ends it.
func finalError(t *testing.T, daemon *testbed.Daemon, model string) (message string) {
	body := `{"model":"` + model + `","stream":true,"messages":[{"role":"user","content":"Hello."}]}`
	request, _ := http.NewRequestWithContext(
		t.Context(),
		http.MethodPost,
		daemon.URL+"/v1/chat/completions",
		strings.NewReader(body),
	)
	request.Header.Set("Authorization", "Bearer "+testbed.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		line := strings.TrimPrefix(lines.Text(), "data: ")
		if strings.Contains(line[:min(len(line), 200)], `"tool_calls"`) {
			t.Fatalf("a part of a tool call reached the client: %.200s", line)
		}
		if strings.HasPrefix(line, `{"error"`) {
			message = gjson.Get(line, "error.message").Str
		}
	}
	if err := lines.Err(); err != nil {
		t.Error(err)
	}
	return message
}
