package released

import (
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
)

// history is an agent's second request, which holds what a release gave it in place of a vendor's signatures.
type history struct {
	Path, Request string
	// Signatures are the fields in which the vendor got its own back.
	Signatures []string
}

var signatureField = regexp.MustCompile(`"(signature|encrypted_content)":"[^"]+"`)

// vendors are those whose signatures agents store. The daemon keeps Gemini's, in memory.
var vendors = []llm.Protocol{llm.Responses, llm.Anthropic}

func serveVendors(t *testing.T) (*testbed.Daemon, *fakeprovider.Provider) {
	answer := fakeprovider.Answer{Thinking: "Hm.", Text: "Reading.", ToolCalls: []fakeprovider.ToolCall{{Name: "read"}}}
	provider := fakeprovider.New(fakeprovider.Sequence(answer))
	provider.Lenient = true // the simulator's own signatures may change
	origin, providers := testbed.Listen(t, provider), map[string]any{}
	for _, protocol := range vendors {
		providers["sim-"+string(protocol)] = map[string]any{"protocol": protocol, "baseUrl": origin}
	}
	return testbed.New(t, map[string]any{"providers": providers}).Serve(), provider
}

func lastSignatures(provider *fakeprovider.Provider) []string {
	return signatureField.FindAllString(string(provider.Calls()[provider.Count()-1].Body), -1)
}

func TestSignaturesInAgentsHistoriesStillReachTheirVendors(t *testing.T) {
	eachRelease(t, writeHistories, func(r release) {
		var histories []history
		r.readJSON("histories.json", &histories)
		daemon, provider := serveVendors(r.t)
		for _, h := range histories {
			if status, reply := send(r.t, http.MethodPost, daemon.URL+h.Path, testbed.Token, h.Request); status != 200 {
				r.t.Fatalf("%s got %d: %s", h.Request, status, reply)
			}
			if got := lastSignatures(provider); !slices.Equal(got, h.Signatures) {
				r.t.Errorf("the vendor got %s, not %s, from %s", got, h.Signatures, h.Request)
			}
		}
	})
}

func writeHistories(r release) {
	t := r.t
	daemon, provider := serveVendors(t)
	gateway, err := url.Parse(daemon.URL)
	must(t, err)
	var last history
	agent := daemon.Client()
	agent.URL = testbed.Listen(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		last = history{Path: request.URL.Path, Request: string(body)}
		request.Body = io.NopCloser(strings.NewReader(last.Request))
		httputil.NewSingleHostReverseProxy(gateway).ServeHTTP(w, request)
	}))
	var histories []history
	for _, from := range []llm.Protocol{llm.Chat, llm.Responses, llm.Anthropic} {
		for _, to := range vendors {
			request := fakeprovider.Request{Protocol: from, Model: "sim-" + string(to) + "/m"}
			request.Conversation = fakeprovider.Ask("Read it.", fakeprovider.Tool{Name: "read"})
			message, err := agent.Send(t.Context(), request)
			must(t, err)
			results := []fakeprovider.ToolResult{{CallID: message.ToolCalls[0].ID, Text: "ok"}}
			request.Turns = append(request.Turns, message.Turn, fakeprovider.Turn{Role: fakeprovider.User, Results: results})
			_, err = agent.Send(t.Context(), request)
			must(t, err)
			last.Signatures = lastSignatures(provider)
			if len(last.Signatures) > 0 {
				histories = append(histories, last)
			}
		}
	}
	r.writeJSON("histories.json", histories)
}
