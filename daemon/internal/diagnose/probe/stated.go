package probe

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/protocol/rpc"
)

// Where vendors and local servers put each fact in an entry of their list of models.
var (
	windowFields = []string{
		"max_input_tokens", "inputTokenLimit", "context_length", "context_window", "max_context_length", "max_model_len",
		"meta.n_ctx",
	}
	outputFields = []string{"max_output_tokens", "outputTokenLimit", "max_completion_tokens", "max_tokens"}
	imageFields  = []string{"capabilities.image_input.supported", "capabilities.vision"}
)

// stated reads what an entry says of its model.
func stated(entry gjson.Result) rpc.ModelSettings {
	parameters := entry.Get("supported_parameters")
	facts := rpc.ModelSettings{
		ContextWindow: tokensIn(entry, windowFields),
		Images:        cmp.Or(flagIn(entry, imageFields...), lists(entry.Get("architecture.input_modalities"), "image")),
		Tools:         cmp.Or(flagIn(entry, "capabilities.function_calling"), lists(parameters, "tools")),
	}
	// Some servers give the window under these names.
	if limit := tokensIn(entry, outputFields); limit < facts.ContextWindow {
		facts.MaxOutputTokens = limit
	}
	price := func(name string) *float64 { return perMillion(entry.Get("pricing." + name)) }
	if input, output := price("prompt"), price("completion"); input != nil && output != nil {
		facts.Price = &rpc.Price{
			Input: *input, Output: *output, CacheRead: price("input_cache_read"), CacheWrite: price("input_cache_write"),
		}
	}
	return facts
}

func tokensIn(entry gjson.Result, fields []string) int {
	for _, field := range fields {
		if tokens := entry.Get(field).Int(); tokens > 0 && tokens <= math.MaxInt32 {
			return int(tokens)
		}
	}
	return 0
}

func flagIn(entry gjson.Result, fields ...string) *bool {
	for _, field := range fields {
		if flag := entry.Get(field); flag.IsBool() {
			return new(flag.Bool())
		}
	}
	return nil
}

// lists reports whether a list has a name. An empty list says nothing.
func lists(list gjson.Result, name string) *bool {
	if !list.IsArray() || len(list.Array()) == 0 {
		return nil
	}
	return new(strings.Contains(list.Raw, strconv.Quote(name)))
}

// perMillion reads OpenRouter's price: a string of dollars for one token, negative where it varies.
func perMillion(price gjson.Result) *float64 {
	dollars, err := strconv.ParseFloat(price.Str, 64)
	if err != nil || !(dollars >= 0 && dollars < 1) {
		return nil
	}
	return new(math.Round(dollars*1e12) / 1e6)
}
