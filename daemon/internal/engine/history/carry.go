// Package history lets a conversation move between vendors, by mending before a
// call what is known to be refused. Package repair reads the rest from a 400.
package history

import (
	"slices"

	"github.com/belay-llm/belay/protocol/llm"
)

// Restore turns a call in the target's answer into a call of the client's own
// tool. It does not change its argument.
type Restore func(*llm.ToolCall) *llm.ToolCall

// Carry fits a request's tools and history to a target. It does not change the
// request, and returns it as it is if there is nothing to do. Equal requests give
// equal results, and a further turn leaves the earlier ones as they were, so
// that prompt caches keep hitting.
func Carry(request *llm.Request, to llm.Protocol) (*llm.Request, Restore) {
	restore := Restore(func(call *llm.ToolCall) *llm.ToolCall { return call })
	if tools := newToolset(request, to); tools != nil {
		request, restore = tools.carry(request), tools.restore
	}
	if !wellPaired(request.Messages) {
		paired := *request
		var notes []string
		paired.Messages, notes = pair(request.Messages)
		paired.Notes = slices.Concat(request.Notes, notes)
		request = &paired
	}
	return request, restore
}
