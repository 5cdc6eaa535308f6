package probe

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/daemon/internal/provider/catalog"
	"github.com/belay-llm/belay/daemon/internal/provider/reply"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

const (
	listLimit = 15 * time.Second
	maxPages  = 50
	maxModels = 20_000
)

// windowFields are where vendors and local servers put a model's context window.
var windowFields = []string{
	"max_input_tokens", "inputTokenLimit", "context_length", "context_window", "max_context_length", "max_model_len",
	"meta.n_ctx",
}

// Models asks a provider for its models, and falls back on the catalogue's and those in settings.
func (p Prober) Models(ctx context.Context, settings *config.Snapshot, provider *config.Provider) rpc.ModelList {
	endpoint, err := p.Endpoint(ctx, settings, provider)
	if err != nil {
		return offline(settings, provider, err.Error())
	}
	listing := endpoint.List(ctx)
	switch {
	case listing.Failure != nil:
		return offline(settings, provider, listing.Failure.Message)
	case len(listing.Models) == 0:
		return offline(settings, provider, "the provider lists no models")
	}
	for i, model := range listing.Models {
		listing.Models[i] = completed(model, settings, provider)
	}
	return rpc.ModelList{Models: listing.Models, Live: true}
}

func offline(settings *config.Snapshot, provider *config.Provider, why string) rpc.ModelList {
	ids := slices.Sorted(maps.Keys(settings.Settings.Providers[provider.Name].Models))
	for _, model := range catalog.Models(provider.Preset.Name) {
		if !slices.Contains(ids, model.ID) {
			ids = append(ids, model.ID)
		}
	}
	list := rpc.ModelList{Models: []rpc.Model{}, Error: why}
	for _, id := range ids {
		list.Models = append(list.Models, completed(rpc.Model{ID: id}, settings, provider))
	}
	return list
}

// completed believes the user first, then the provider, then the catalogue.
func completed(model rpc.Model, settings *config.Snapshot, provider *config.Provider) rpc.Model {
	own := settings.Settings.Providers[provider.Name].Models[model.ID]
	known := catalog.Lookup(provider.Preset.Name, model.ID, own)
	model.ContextWindow = cmp.Or(own.ContextWindow, model.ContextWindow, known.ContextWindow)
	if known.Price != nil && (own.Price != nil || model.InputPrice == nil) {
		model.InputPrice, model.OutputPrice = new(known.Price.Input), new(known.Price.Output)
	}
	return model
}

// Listing is a provider's own list of models, with the last exchange that it took.
type Listing struct {
	Exchange
	Models []rpc.Model
}

// List reads every page of the model list. It costs no tokens.
func (e Endpoint) List(ctx context.Context) Listing {
	var listing Listing
	seen := map[string]bool{}
	path := map[llm.Protocol]string{llm.Anthropic: "?limit=1000", llm.Gemini: "?pageSize=1000"}[e.Protocol]
	first, asked := "/models"+path, map[string]bool{}
	for path = first; path != "" && !asked[path] && len(asked) < maxPages && len(seen) < maxModels; {
		asked[path] = true
		var page gjson.Result
		page, listing.Exchange = e.get(ctx, path, isList)
		if listing.Failure != nil {
			return Listing{Exchange: listing.Exchange}
		}
		for _, entry := range entries(page).Array() {
			if model, ok := e.readModel(entry); ok && !seen[model.ID] {
				seen[model.ID] = true
				listing.Models = append(listing.Models, model)
			}
		}
		path = e.nextPage(first, page)
	}
	return listing
}

func (e Endpoint) get(ctx context.Context, path string, expected func(gjson.Result) bool) (gjson.Result, Exchange) {
	var page gjson.Result
	reader := &reply.Reader{Document: func(body []byte) bool {
		page = gjson.ParseBytes(body)
		return json.Valid(body) && expected(page)
	}}
	x := e.exchange(ctx, e.request(path, nil), reply.Timeouts{First: listLimit}, reader)
	return page, x
}

func isList(page gjson.Result) bool {
	// Ollama gives a null list when it has no models.
	return entries(page).IsArray() || page.Get("object").Str == "list"
}

func entries(page gjson.Result) gjson.Result {
	for _, list := range []gjson.Result{page.Get("data"), page.Get("models"), page} {
		if list.IsArray() {
			return list
		}
	}
	return gjson.Result{}
}

// nextPage is the path of the page after this one, or "".
func (e Endpoint) nextPage(first string, page gjson.Result) string {
	name, cursor := "pageToken", page.Get("nextPageToken").Str
	if page.Get("has_more").Bool() {
		name, cursor = "after", page.Get("last_id").Str
		if e.Protocol == llm.Anthropic {
			name = "after_id"
		}
	}
	switch {
	case cursor == "":
		return ""
	case strings.Contains(first, "?"):
		return first + "&" + name + "=" + url.QueryEscape(cursor)
	}
	return first + "?" + name + "=" + url.QueryEscape(cursor)
}

func (e Endpoint) readModel(entry gjson.Result) (rpc.Model, bool) {
	model := rpc.Model{ID: cmp.Or(entry.Get("id").Str, entry.Get("name").Str, entry.Str)}
	if e.Protocol == llm.Gemini {
		model.ID = strings.TrimPrefix(model.ID, "models/")
	}
	methods := entry.Get("supportedGenerationMethods")
	if methods.IsArray() && !strings.Contains(methods.Raw, `"generateContent"`) {
		return model, false
	}
	for _, field := range windowFields {
		model.ContextWindow = cmp.Or(model.ContextWindow, max(int(entry.Get(field).Int()), 0))
	}
	input, output := perMillion(entry.Get("pricing.prompt")), perMillion(entry.Get("pricing.completion"))
	if input != nil && output != nil {
		model.InputPrice, model.OutputPrice = input, output
	}
	return model, model.ID != "" && model.ID == safe.Line(model.ID)
}

// perMillion reads OpenRouter's price: a string of dollars for one token, negative where it varies.
func perMillion(price gjson.Result) *float64 {
	dollars, err := strconv.ParseFloat(price.Str, 64)
	if err != nil || !(dollars >= 0 && dollars < 1) {
		return nil
	}
	return new(math.Round(dollars*1e12) / 1e6)
}
