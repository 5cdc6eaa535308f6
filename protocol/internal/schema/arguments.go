package schema

import (
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
)

// Arguments returns a past tool call's arguments as a JSON object. Vendors
// reject anything else in a history, so other text is wrapped, not lost.
func Arguments(text string) string {
	if strings.TrimSpace(text) == "" {
		return "{}"
	}
	if value, _ := rawjson.Parse(text); value.Kind() == rawjson.Object {
		return value.Raw()
	}
	return `{"input":` + rawjson.Quote(text) + "}"
}
