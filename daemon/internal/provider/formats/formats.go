// Package formats finds a wire format by its protocol. It is the one place that names them all.
package formats

import (
	"github.com/belay-llm/belay/protocol/anthropic"
	"github.com/belay-llm/belay/protocol/chat"
	"github.com/belay-llm/belay/protocol/gemini"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/responses"
)

var outbound = map[llm.Protocol]llm.Outbound{
	llm.Chat:      chat.Format{},
	llm.Responses: responses.Format{},
	llm.Anthropic: anthropic.Format{},
	llm.Gemini:    gemini.Format{},
}

// Outbound is the half of a format that faces providers.
func Outbound(protocol llm.Protocol) llm.Outbound { return outbound[protocol] }

// Inbound is the half that faces clients, or nil for a protocol that only providers speak.
func Inbound(protocol llm.Protocol) llm.Inbound {
	inbound, _ := outbound[protocol].(llm.Inbound)
	return inbound
}
