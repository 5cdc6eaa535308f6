// Package anthropic is Anthropic's Messages protocol, toward clients and toward providers.
package anthropic

import (
	"net/http"
	"strconv"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/llm"
)

// Format implements both halves of the protocol.
type Format struct{}

// version is the one that translation writes. Later ones reject sampling parameters.
const version = "2023-06-01"

// Path is the same for every call.
func (Format) Path(string, bool) string { return "/messages" }

// Headers sets the key, and a version unless the client chose one.
func (Format) Headers(header http.Header, key string) {
	if header.Get("Anthropic-Version") == "" {
		header.Set("Anthropic-Version", version)
	}
	if key != "" {
		header.Set("X-Api-Key", key)
	}
}

// Models renders the list as one page.
func (Format) Models(models []llm.Listing) []byte {
	var b rawjson.Builder
	b.Open('{').Key("data").Open('[')
	for _, model := range models {
		b.Open('{').Raw(`"type":"model"`).Key("id").Str(model.ID).Key("display_name").Str(model.ID)
		b.Raw(`"created_at":"1970-01-01T00:00:00Z"`)
		b.Key("max_input_tokens").Raw(orNull(model.ContextWindow))
		b.Key("max_tokens").Raw(orNull(model.MaxOutput))
		b.Close('}')
	}
	b.Close(']').Key("has_more").Bool(false)
	if len(models) == 0 {
		return b.Raw(`"first_id":null,"last_id":null`).Close('}').Buf
	}
	return b.Key("first_id").Str(models[0].ID).Key("last_id").Str(models[len(models)-1].ID).Close('}').Buf
}

func orNull(n int) string {
	if n == 0 {
		return "null"
	}
	return strconv.Itoa(n)
}
