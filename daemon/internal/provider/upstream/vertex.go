package upstream

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/belay-llm/belay/daemon/internal/provider/formats"
	"github.com/belay-llm/belay/protocol/llm"
)

// inVertexForm moves a call to its model's place in the project. Claude's model goes
// from the body to the path, and the body gets the version of its API.
func (r Request) inVertexForm() Request {
	if r.Protocol == llm.Gemini {
		r.Path = r.Provider.Vertex + "/publishers/google" + r.Path
		return r
	}
	header := r.header()
	formats.Outbound(r.Protocol).Headers(header, "")
	fields := gjson.GetManyBytes(r.Body, "model", "stream", "anthropic_version")
	version := cmp.Or(fields[2].Str, header.Get("Anthropic-Version"))
	if version == "2023-06-01" {
		version = "vertex-2023-10-16" // That version has a name of its own there. Later ones do not.
	}
	resource := url.PathEscape(fields[0].Str) + ":rawPredict"
	switch {
	case strings.HasSuffix(r.Path, "/count_tokens"):
		resource = "count-tokens:rawPredict"
	case fields[1].Bool():
		resource = url.PathEscape(fields[0].Str) + ":streamRawPredict"
		fallthrough
	default:
		r.Body, _ = sjson.DeleteBytes(r.Body, "model") // Only a malformed path fails.
	}
	r.Body, _ = sjson.SetBytes(r.Body, "anthropic_version", version)
	r.Path = r.Provider.Vertex + "/publishers/anthropic/models/" + resource
	return r
}
