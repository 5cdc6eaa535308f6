package config

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/provider/catalog"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

func providerWith(name string, protocol llm.Protocol, pasted string) (*Provider, error) {
	entry, _ := json.Marshal(rpc.ProviderSettings{Protocol: string(protocol), BaseURL: pasted})
	s, err := FromJSON(fmt.Appendf(nil, `{"providers": {%q: %s}}`, name, entry))
	if err != nil {
		return nil, err
	}
	return s.Find(name)
}

var pastedURLs = []struct {
	name     string
	stated   llm.Protocol
	pasted   string
	want     string
	protocol llm.Protocol
}{
	{"r", llm.Chat, " https://relay.example/v1/ \n", "https://relay.example/v1", llm.Chat},
	{"r", llm.Chat, "\u200b\"HTTPS://Relay.Example:443//v1#docs\"", "https://relay.example/v1", llm.Chat},
	{"r", "", "relay.example", "https://relay.example/v1", llm.Chat},
	{"r", "", "localhost:8080/", "http://localhost:8080/v1", llm.Chat},
	{"r", "", "llm.localhost:8080", "http://llm.localhost:8080/v1", llm.Chat},
	{"r", "", "[::1]:8080", "http://[::1]:8080/v1", llm.Chat},
	{"r", "", "http://0.0.0.0:8000", "http://127.0.0.1:8000/v1", llm.Chat},
	{"r", "", "192.168.1.5:8000/v1/models", "http://192.168.1.5:8000/v1", llm.Chat},
	{"r", "", "https://relay.example/api/v2/chat/completions/", "https://relay.example/api/v2", llm.Chat},
	{"r", "", "https://relay.example/chat/completions", "https://relay.example", llm.Chat},
	{
		"r",
		"",
		"https://relay.example/team%2Fa/openai?tenant=1",
		"https://relay.example/team%2Fa/openai?tenant=1",
		llm.Chat,
	},
	{"r", "", "https://relay.example/v1/responses", "https://relay.example/v1", llm.Responses},
	{"r", "", "https://relay.example/v1/messages?beta=true", "https://relay.example/v1?beta=true", llm.Anthropic},
	{"r", llm.Chat, "https://relay.example/v1/messages", "https://relay.example/v1", llm.Chat},
	{"r", llm.Anthropic, "https://relay.example", "https://relay.example/v1", llm.Anthropic},
	{"r", llm.Anthropic, "https://relay.example/claude/", "https://relay.example/claude/v1", llm.Anthropic},
	{"r", llm.Gemini, "https://relay.example", "https://relay.example/v1beta", llm.Gemini},
	{"r", llm.Gemini, "https://relay.example/v1", "https://relay.example/v1", llm.Gemini},
	{
		"r",
		"",
		"https://relay.example/v1beta/models/m-2.5:streamGenerateContent?alt=sse&key=$GEMINI_API_KEY",
		"https://relay.example/v1beta",
		llm.Gemini,
	},
	{"r", "", "https://api.groq.com", "https://api.groq.com/openai/v1", llm.Chat},
	{"r", "", "openrouter.ai/api", "https://openrouter.ai/api/v1", llm.Chat},
	{"r", "", "api.anthropic.com", "https://api.anthropic.com/v1", llm.Anthropic},
	{"zai", "", "https://api.z.ai/api/coding/paas/v4", "https://api.z.ai/api/coding/paas/v4", llm.Chat},
	{"zai", llm.Anthropic, "", "https://api.z.ai/api/anthropic/v1", llm.Anthropic},
	{"deepseek", "", "https://api.deepseek.com/anthropic", "https://api.deepseek.com/anthropic/v1", llm.Anthropic},
	{
		"gemini",
		"",
		"https://generativelanguage.googleapis.com/v1beta/openai/",
		"https://generativelanguage.googleapis.com/v1beta/openai",
		llm.Chat,
	},
	{"gemini", llm.Chat, "", "https://generativelanguage.googleapis.com/v1beta/openai", llm.Chat},
	{"ollama", "", "localhost:11434/api/chat", "http://localhost:11434/v1", llm.Chat},
	{"ollama", "", "http://gpu.example:11434/api", "http://gpu.example:11434/v1", llm.Chat},
	{"azure", "", "https://acme.openai.azure.com/", "https://acme.openai.azure.com/openai/v1", llm.Responses},
	{
		"azure",
		"",
		"https://acme.openai.azure.com/openai/deployments/d/chat/completions?api-version=1",
		"https://acme.openai.azure.com/openai/deployments/d?api-version=1",
		llm.Chat,
	},
	{
		"azure",
		"",
		"https://acme.cognitiveservices.azure.com/openai/responses?api-version=1",
		"https://acme.cognitiveservices.azure.com/openai?api-version=1",
		llm.Responses,
	},
	{
		"azure",
		"",
		"https://acme.services.ai.azure.com/anthropic/v1/messages",
		"https://acme.services.ai.azure.com/anthropic/v1",
		llm.Anthropic,
	},
	{
		"bedrock",
		"",
		"https://bedrock-mantle.eu-west-1.api.aws",
		"https://bedrock-mantle.eu-west-1.api.aws/anthropic/v1",
		llm.Anthropic,
	},
	{
		"bedrock",
		"",
		"https://bedrock-runtime.eu-west-1.amazonaws.com/openai/v1",
		"https://bedrock-runtime.eu-west-1.amazonaws.com/openai/v1",
		llm.Chat,
	},
}

func TestBaseURLsAsPeoplePasteThem(t *testing.T) {
	for _, c := range pastedURLs {
		if p, err := providerWith(c.name, c.stated, c.pasted); err != nil {
			t.Errorf("%q: %v", c.pasted, err)
		} else if p.BaseURL != c.want || p.Protocol != c.protocol {
			t.Errorf("%q gave %s in %s, not %s in %s", c.pasted, p.BaseURL, p.Protocol, c.want, c.protocol)
		}
	}
	for _, pasted := range []string{
		"https://", "http:/relay.example", "https//relay.example", "relay example", "https://relay.example:99999",
		"https://{resource}.openai.azure.com", "https://relay.example/{team}/v1", "https://<host>/v1", "${env:URL}", "/v1",
	} {
		if p, err := providerWith("r", "", pasted); err == nil {
			t.Errorf("%q was taken as %s", pasted, p.BaseURL)
		}
	}
}

func TestPresetsKeepTheirOwnAddresses(t *testing.T) {
	s := mustRead(t, "")
	for _, preset := range catalog.Presets() {
		p, _ := s.Provider(preset.Name)
		if p.Plan {
			preset.BaseURL = preset.ExampleURL
		}
		if p.BaseURL != preset.BaseURL || p.Protocol != preset.Protocol || p.KeyHeader != preset.KeyHeader {
			t.Errorf("%s is at %s in %s", preset.Name, p.BaseURL, p.Protocol)
		}
	}
}

func TestKeyHeaderFollowsHostAndProtocol(t *testing.T) {
	for pasted, want := range map[string]string{"acme.openai.azure.com": "api-key", "acme.services.ai.azure.com/anthropic": "", "relay.example": ""} {
		if p, _ := providerWith("work", "", pasted); p.KeyHeader != want {
			t.Errorf("%s takes its key in %q", pasted, p.KeyHeader)
		}
	}
}

func FuzzBaseURL(f *testing.F) {
	for _, c := range pastedURLs {
		f.Add(c.pasted, uint8(len(c.want)))
	}
	f.Fuzz(func(t *testing.T, pasted string, choice uint8) {
		p, err := providerWith("r", []llm.Protocol{"", llm.Chat, llm.Responses, llm.Anthropic, llm.Gemini}[choice%5], pasted)
		if err != nil {
			return
		}
		base, _, _ := strings.Cut(p.BaseURL, "?")
		u, err := url.Parse(p.BaseURL)
		if err != nil || u.User != nil || u.Fragment != "" || strings.HasSuffix(base, "/") {
			t.Fatalf("%q gave %q: %v", pasted, p.BaseURL, err)
		}
		if origin := originOf(u); origin != p.Origin {
			t.Fatalf("%q is called at %s with a key bound to %s", pasted, origin, p.Origin)
		}
	})
}

func TestEveryNameForThisMachineIsLoopback(t *testing.T) {
	for _, host := range []string{"localhost", "LOCALHOST.", "llm.localhost", "127.0.0.2", "[::1]"} {
		p, _ := providerWith("r", "", "http://"+host+":11434")
		if !p.loopback || p.Preset.Name != "ollama" || CheckListen(host+":0") != nil {
			t.Errorf("%s is not taken for this machine", host)
		}
	}
	for _, host := range []string{"0.0.0.0", "0.0.0.0.", "[::]", "[::%lo]", "[::ffff:0.0.0.0]", "localhost.example"} {
		if CheckListen(host+":0") == nil {
			t.Errorf("the gateway may listen on %s", host)
		}
	}
}
