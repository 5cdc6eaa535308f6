package doctor

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

var website = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprint(w, "<!doctype html><html><title>Models dashboard</title></html>")
})

func TestAWrongPathIsNamedAndItsFixWorks(t *testing.T) {
	for _, test := range []struct {
		protocol       llm.Protocol
		entered, serve string
		words          string
	}{
		{llm.Chat, "/api", "/api/v1/chat/completions", "missing /v1"},
		{llm.Chat, "/chat/completions", "/v1/chat/completions", "missing /v1"},
		{llm.Chat, "/v1/v1", "/v1/chat/completions", "doubled /v1"},
		{llm.Anthropic, "/v1/v1", "/v1/messages", "doubled /v1"},
		{llm.Responses, "/v1", "/responses", "should not end in /v1"},
		{llm.Anthropic, "/claude", "/claude/messages", "should not end in /v1"},
		{llm.Chat, "/v1", "/api/v1/chat/completions", "the API is at"},
		{llm.Gemini, "/v1", "/v1beta/models/", "the API is at"},
	} {
		// Some relays answer any unknown path with their own web page.
		for _, rest := range []http.Handler{http.NotFoundHandler(), website} {
			mux := only(healthy(), test.serve)
			mux.Handle("/", rest)
			origin := testnet.Serve(t, mux).URL
			found := at(t, origin+test.entered).with("protocol", test.protocol).examine().fails("baseUrl", test.words)
			for _, check := range found.checks {
				if mended, ok := strings.CutPrefix(check.Fix, "Set providers.relay.baseUrl to "); ok {
					at(t, mended).with("protocol", test.protocol).examine().allWell()
				}
			}
		}
	}
}

func TestAWrongProtocolIsNamedAndItsFixWorks(t *testing.T) {
	for _, test := range []struct {
		entered, spoken llm.Protocol
		base, serve     string
	}{
		{llm.Chat, llm.Anthropic, "/v1", "/v1/messages"},
		{llm.Chat, llm.Anthropic, "/claude", "/claude/v1/messages"},
		{llm.Anthropic, llm.Chat, "/v1", "/v1/chat/completions"},
		{llm.Responses, llm.Chat, "/v1", "/v1/chat/completions"},
		{llm.Chat, llm.Responses, "/v1", "/v1/responses"},
		{llm.Gemini, llm.Chat, "/v1", "/v1/chat/completions"},
	} {
		for _, paths := range [][]string{{test.serve}, {test.serve, "/v1/models"}} {
			provider := healthy()
			m := at(t, testnet.Serve(t, only(provider, paths...)).URL+test.base)
			m.with("protocol", test.entered).
				examine().
				fails("baseUrl", "speaks "+protocolTitles[test.spoken], fmt.Sprintf("protocol to %q", test.spoken))
			if provider.Count() != 1 {
				t.Errorf("finding %s took %d calls that cost tokens", test.spoken, provider.Count())
			}
			m.with("protocol", test.spoken).examine().allWell()
		}
	}
}

func TestAMessagesRelayThatAsksForItsKeyHeaderFirst(t *testing.T) {
	api := only(healthy(), "/v1/messages")
	serving(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") == "" {
			http.Error(
				w,
				`{"type":"error","error":{"type":"authentication_error","message":"x-api-key header is required"}}`,
				http.StatusUnauthorized,
			)
			return
		}
		api.ServeHTTP(w, r)
	})).examine().fails("baseUrl", "speaks Anthropic Messages")
}

func TestADashboardsOwnLoginIsNotTakenForTheAPI(t *testing.T) {
	mux := only(healthy(), "/v1/messages")
	mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"message":"Unauthorized"}}`, http.StatusUnauthorized)
	})
	serving(t, mux).examine().fails("baseUrl", "speaks Anthropic Messages")
}

func TestAWrongPathIsFoundEvenWithAWrongKey(t *testing.T) {
	provider := healthy()
	provider.Key = "another"
	origin := testnet.Serve(t, only(provider, "/v1/chat/completions")).URL
	at(t, origin+"/v1/v1").examine().fails("baseUrl", "doubled /v1", "Incorrect API key")
}

func TestWhatIsNoAPI(t *testing.T) {
	serving(t, website).examine().fails("baseUrl", "web page", "website")
	serving(t, http.NotFoundHandler()).examine().fails("baseUrl", "404", "documentation")
	serving(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"status":"up"}`) })).
		examine().fails("baseUrl", "not Chat Completions")

	elsewhere := healthy()
	moved := testnet.Serve(t, elsewhere).URL + "/v1/chat/completions"
	serving(t, http.RedirectHandler(moved+"?session=hunter2", http.StatusTemporaryRedirect)).
		examine().
		fails("baseUrl", "redirects to "+moved)
	if elsewhere.Count() != 0 {
		t.Error("the key went to another origin")
	}

	secure := testnet.ServeTLS(t, testnet.NewAuthority(t, "CA").Issue(host), healthy())
	at(t, "http://"+secure.Listener.Addr().String()).examine().fails("baseUrl", "expects TLS", "https://")
}

// strict serves only the models that it lists, and refuses others as told.
func strict(refusal fakeprovider.Refusal, models ...string) *fakeprovider.Provider {
	return &fakeprovider.Provider{Models: models, Script: func(call *fakeprovider.Call) fakeprovider.Step {
		if slices.Contains(models, call.Model) {
			return obliging(call)
		}
		return refusal
	}}
}

func TestModelIDs(t *testing.T) {
	models := []string{"Qwen3-Coder-480B", "vendor/large-2", "small-1"}
	missing := fakeprovider.Refusal{Status: 404, Message: "The model does not exist"}
	for _, protocol := range protocols {
		provider := strict(missing, models...)
		serving(t, provider).with("protocol", protocol).calling("relay", "qwen3-coder-480b").examine().
			has("baseUrl", rpc.CheckOK).fails("model", "only in case", "use relay/Qwen3-Coder-480B")
		if provider.Count() != 1 {
			t.Errorf("%s: %d calls", protocol, provider.Count())
		}
	}
	for _, refusal := range []fakeprovider.Refusal{
		missing, {Status: 404, Message: "Not Found", Code: "404"}, {Status: 400, Message: "Invalid model name passed in"},
		{Status: 503, Message: "No available channel for model large-2"},
	} {
		serving(t, strict(refusal, models...)).
			calling("relay", "large-2").
			examine().
			fails("model", "use relay/vendor/large-2")
	}
	serving(t, strict(missing, models...)).calling("relay", "smal-1").examine().fails("model", "nearest is small-1")
	serving(t, strict(missing, models...)).
		calling("relay", "unheard-of").
		examine().
		fails("model", "such as Qwen3-Coder-480B")
	serving(t, only(strict(missing), "/v1/chat/completions")).calling("anthropic", "claude-sonet-4-6").examine().
		fails("model", "use anthropic/claude-sonnet-4-6")
}

func TestAModelThatAnswersIsNeverAFailure(t *testing.T) {
	serving(t, only(healthy(), "/v1/chat/completions")).examine().allWell().has("model", rpc.CheckOK, "no model list")
	serving(t, healthy()).calling("relay", "Coder").examine().warns("model", "use relay/coder")
	for id, listed := range map[string]string{"a-4-5": "a-4-5-20250929", "llama3": "llama3:latest", "v/m:nitro": "v/m", "m-latest": "m-2512"} {
		provider := healthy()
		provider.Models = []string{listed}
		serving(t, provider).calling("relay", id).examine().allWell()
	}
}
