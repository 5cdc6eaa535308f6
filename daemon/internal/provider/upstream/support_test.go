package upstream

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/provider/credential"
	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
	"github.com/belay-llm/belay/keystore"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	dummyKey = "sk-dummy-0123456789abcdef"
	host     = "provider.test"
)

var hello = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	_, _ = io.WriteString(w, "hello over "+r.Proto)
})

func newClient(t testing.TB, env map[string]string) *Client {
	client := New(func(name string) string { return env[name] })
	client.Resolver = testnet.Resolver(t, host, "alias.test")
	t.Cleanup(client.Close)
	return client
}

func post(baseURL string) Request {
	return Request{
		Settings:    &config.Snapshot{},
		Provider:    &config.Provider{Name: "relay", BaseURL: baseURL},
		Protocol:    llm.Chat,
		Credentials: credential.Credential{Key: keystore.Clean(dummyKey)},
		Path:        "/chat/completions",
		Body:        []byte(`{}`),
	}
}

func fetch(t testing.TB, client *Client, request Request) (status int, body string) {
	t.Helper()
	response, err := client.Do(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

func wantBody(t *testing.T, client *Client, request Request, want string) {
	t.Helper()
	if _, body := fetch(t, client, request); body != want {
		t.Errorf("body = %q, want %q", body, want)
	}
}

func wantFault(t *testing.T, client *Client, request Request, class llm.Class, words ...string) {
	t.Helper()
	response, err := client.Do(t.Context(), request)
	if err == nil {
		response.Body.Close()
		t.Fatalf("got status %d, want a %s fault", response.StatusCode, class)
	}
	status := http.StatusBadGateway
	if class == llm.ClassTimeout {
		status = http.StatusGatewayTimeout
	}
	failure := Fault(err)
	if failure.Class != class || failure.Status != status {
		t.Errorf("fault = %s %d (%s), want %s %d", failure.Class, failure.Status, failure.Message, class, status)
	}
	for _, word := range words {
		if !strings.Contains(failure.Message, word) {
			t.Errorf("message %q lacks %q", failure.Message, word)
		}
	}
	if text := failure.Message + err.Error(); strings.Contains(text, dummyKey) || strings.Contains(text, "hunter2") {
		t.Errorf("a secret shows in %q", text)
	}
}
