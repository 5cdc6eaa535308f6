// Package translation sends what clients may say through the real binary to
// providers of every protocol, and looks at what arrives.
package translation

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	chat      = llm.Chat
	responses = llm.Responses
	messages  = llm.Anthropic
	gemini    = llm.Gemini
)

var (
	inbounds  = []llm.Protocol{chat, responses, messages}
	outbounds = []llm.Protocol{chat, responses, messages, gemini}
	paths     = map[llm.Protocol]string{chat: "/v1/chat/completions", responses: "/v1/responses", messages: "/v1/messages"}
	plainest  = each{
		chat:      `"messages":[{"role":"user","content":"Hi"}]`,
		responses: `"input":"Hi"`,
		messages:  `"max_tokens":32000,"messages":[{"role":"user","content":"Hi"}]`,
	}
)

// each has a text for some protocols.
type each map[llm.Protocol]string

type rig struct {
	*testbed.Daemon
	bed      *testbed.Bed
	provider *fakeprovider.Provider

	mu     sync.Mutex
	answer fakeprovider.Answer
}

func start(t *testing.T) *rig {
	var r *rig
	r = serve(t, func(*fakeprovider.Call) fakeprovider.Step {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.answer
	})
	r.willAnswer(fakeprovider.Answer{Text: "Done."})
	return r
}

func serve(t *testing.T, script fakeprovider.Script) *rig {
	r := &rig{provider: fakeprovider.New(script)}
	origin, providers := testbed.Listen(t, r.provider), map[string]any{}
	for _, protocol := range outbounds {
		providers["sim-"+string(protocol)] = map[string]any{"protocol": protocol, "baseUrl": origin, "apiKeyEnv": "KEY"}
	}
	r.bed = testbed.New(t, map[string]any{"providers": providers})
	r.bed.Env["KEY"] = "sk-dummy-0123456789abcdef"
	r.Daemon = r.bed.Serve()
	return r
}

func (r *rig) willAnswer(answer fakeprovider.Answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

func targetOf(protocol llm.Protocol) string { return "sim-" + string(protocol) + "/m" }

// post lays fields over the plainest request. It returns the reply, and the calls that it caused.
func (r *rig) post(t *testing.T, from llm.Protocol, route, fields string) (int, gjson.Result, []*fakeprovider.Call) {
	t.Helper()
	body := map[string]json.RawMessage{}
	if err := json.Unmarshal(fmt.Appendf(nil, `{"model":%q,%s,%s}`, route, plainest[from], fields), &body); err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(body)
	request, _ := http.NewRequestWithContext(
		t.Context(),
		http.MethodPost,
		r.URL+paths[from],
		strings.NewReader(string(text)),
	)
	maps.Copy(request.Header, http.Header{"Authorization": {"Bearer " + testbed.Token}, "X-Belay-Session": {sessionOf(t)}})
	before := r.provider.Count()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return response.StatusCode, gjson.ParseBytes(reply), r.provider.Calls()[before:]
}

// carry is post for a request that the provider must take at the first call.
func (r *rig) carry(t *testing.T, from, to llm.Protocol, fields string) (gjson.Result, *fakeprovider.Call) {
	t.Helper()
	status, reply, calls := r.post(t, from, targetOf(to), fields)
	if status != http.StatusOK || len(calls) != 1 {
		t.Fatalf("status %d after %d calls: %s\n%q", status, len(calls), reply.Raw, r.provider.Rejections())
	}
	return reply, calls[0]
}

func sessionOf(t *testing.T) string { return t.Name()[strings.LastIndex(t.Name(), "/")+1:] }

// eachTranslation runs test for every client that has a text in said, and every other protocol.
func eachTranslation(t *testing.T, said each, test func(t *testing.T, from, to llm.Protocol)) {
	for _, from := range inbounds {
		for _, to := range outbounds {
			if said[from] != "" && from != to {
				t.Run(string(from)+"-to-"+string(to), func(t *testing.T) { test(t, from, to) })
			}
		}
	}
}

// expect checks lines of the form `gjson path → JSON`.
func expect(t *testing.T, body gjson.Result, lines string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		path, want, _ := strings.Cut(strings.TrimSpace(line), " → ")
		if got := body.Get(path).Raw; got != want {
			t.Errorf("%s is %s, want %s\n%s", path, got, want, body.Raw)
		}
	}
}
