package firstroute

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/provider/catalog"
)

const (
	serverDeadline = 2 * time.Second
	maxModelList   = 1 << 20
)

// OllamaAddress is where Ollama listens, by its own variable OLLAMA_HOST.
func OllamaAddress(env func(string) string) string {
	host := strings.TrimSpace(env("OLLAMA_HOST"))
	if strings.Contains(host, "://") {
		return host
	}
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name, port = strings.Trim(host, "[]"), "11434"
	}
	if name == "" || name == "::" {
		name = "localhost"
	}
	return "http://" + net.JoinHostPort(name, port)
}

func (d *Draft) addLocal(ctx context.Context, preset catalog.Preset, address string) {
	settings, err := config.FromJSON(
		fmt.Appendf(nil, `{"providers": {%q: {"baseUrl": %s}}}`, preset.Name, jsonText(address)),
	)
	if err != nil {
		d.note("%s's address is not a URL; write it as in %s.", preset.Title, preset.BaseURL)
		return
	}
	provider, _ := settings.Provider(preset.Name)
	models, status := listModels(ctx, provider.BaseURL)
	model, ok := pickModel(models)
	switch {
	case ok:
		step := Step{Provider: preset.Name, Model: model, Reason: "served by " + preset.Title}
		if provider.BaseURL != preset.BaseURL {
			step.baseURL = provider.BaseURL
		}
		d.Steps = append(d.Steps, step)
	case status == http.StatusOK:
		d.note("%s is running, and has no chat model yet.", preset.Title)
	case status == http.StatusUnauthorized:
		d.note("%s wants a key: run `belay key set %s`, and add %[2]s/MODEL to the route.", preset.Title, preset.Name)
	}
}

// listModels returns the status 0 unless a server of models answers.
func listModels(ctx context.Context, baseURL string) (ids []string, status int) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, baseURL+"/models", nil)
	if err != nil {
		return nil, 0
	}
	client := http.Client{
		Timeout:       serverDeadline,
		Transport:     &http.Transport{DisableKeepAlives: true}, // No proxy.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, 0
	}
	defer response.Body.Close()
	var list struct{ Data []struct{ ID string } }
	if json.NewDecoder(io.LimitReader(response.Body, maxModelList)).Decode(&list) != nil {
		return nil, 0
	}
	for _, model := range list.Data {
		ids = append(ids, model.ID)
	}
	return ids, response.StatusCode
}

// pickModel takes the first model made for code, else the first that can chat.
func pickModel(ids []string) (string, bool) {
	has := func(id string, parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(strings.ToLower(id), part) })
	}
	ids = slices.DeleteFunc(ids, func(id string) bool {
		return id == "" || has(id, ",", " ", "embed", "rerank", "whisper", "bge-", "minilm") ||
			strings.ContainsFunc(id, func(r rune) bool { return !unicode.IsPrint(r) })
	})
	if len(ids) == 0 {
		return "", false
	}
	return ids[max(0, slices.IndexFunc(ids, func(id string) bool { return has(id, "code", "devstral") }))], true
}
