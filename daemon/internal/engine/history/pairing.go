package history

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/belay-llm/belay/protocol/llm"
)

const (
	noResult    llm.Quoted = `"This call has no result: it was interrupted, and may not have run."`
	strayResult llm.Quoted = `"Output of an earlier tool call:"`
)

// wellPaired reports whether every call has an id of its own, and every turn's
// calls are answered in order before anything else is said.
func wellPaired(messages []llm.Message) bool {
	seen := map[string]struct{}{}
	var calls []string
	answered := 0
	for _, message := range messages {
		for i := range message.Parts {
			switch part := &message.Parts[i]; {
			case part.Kind == llm.ToolResultPart:
				if answered == len(calls) || calls[answered] != part.Result.CallID || message.Role != llm.User {
					return false
				}
				answered++
				if answered == len(calls) {
					calls, answered = calls[:0], 0
				}
			case len(calls) > 0 && (message.Role != llm.Assistant || answered > 0):
				return false
			case part.Kind == llm.ToolCallPart:
				if _, repeated := seen[part.Call.ID]; repeated || part.Call.ID == "" {
					return false
				}
				seen[part.Call.ID] = struct{}{}
				calls = append(calls, part.Call.ID)
			}
		}
	}
	return len(calls) == 0
}

// pairer rebuilds a history with a slot for each call's result straight after
// the call's turn, and fills the slots as the results turn up.
type pairer struct {
	messages []llm.Message
	// turn holds the slots of the assistant's turn that is being read.
	turn []llm.Part
	// open are the empty slots by the id that the client uses, the next to be filled first.
	open map[string][]*llm.ToolResult
	// inTurn counts how many of an id's open slots belong to this turn.
	inTurn map[string]int
	uses   map[string]int
	notes  []string
}

func pair(messages []llm.Message) (paired []llm.Message, notes []string) {
	p := pairer{open: map[string][]*llm.ToolResult{}, inTurn: map[string]int{}, uses: map[string]int{}}
	for _, message := range messages {
		if message.Role != llm.Assistant {
			p.endTurn()
		}
		parts := p.takeResults(replaceCalls(message.Parts, p.openSlot))
		if len(parts) > 0 {
			p.messages = append(p.messages, llm.Message{Role: message.Role, Parts: parts})
		}
	}
	p.endTurn()
	for _, slots := range p.open {
		if len(slots) > 0 {
			p.note("gave unanswered tool calls a result")
		}
	}
	return p.messages, p.notes
}

func (p *pairer) endTurn() {
	if len(p.turn) > 0 {
		p.messages = append(p.messages, llm.Message{Role: llm.User, Parts: p.turn})
		p.turn = nil
		clear(p.inTurn)
	}
}

func (p *pairer) openSlot(call *llm.ToolCall) *llm.ToolCall {
	unique := *call
	unique.ID = p.uniqueID(call.ID)
	if unique.ID != call.ID {
		p.note("made tool call ids unique")
	}
	slot := &llm.ToolResult{CallID: unique.ID, IsError: true, Parts: []llm.Part{{Kind: llm.TextPart, Text: noResult}}}
	p.turn = append(p.turn, llm.Part{Kind: llm.ToolResultPart, Result: slot})
	// Some servers reuse ids, so a result answers the latest turn that has its id open.
	p.open[call.ID] = slices.Insert(p.open[call.ID], p.inTurn[call.ID], slot)
	p.inTurn[call.ID]++
	return &unique
}

// uniqueID depends only on earlier calls, so that a further turn changes no id.
func (p *pairer) uniqueID(id string) string {
	stem := cmp.Or(id, "call")
	for id = stem; p.uses[id] > 0; id = stem + "_" + strconv.Itoa(p.uses[stem]) {
		p.uses[stem]++
	}
	p.uses[id]++
	return id
}

// takeResults moves results into their slots, and returns the other parts.
func (p *pairer) takeResults(parts []llm.Part) []llm.Part {
	rest := make([]llm.Part, 0, len(parts))
	for _, part := range parts {
		if part.Kind != llm.ToolResultPart {
			rest = append(rest, part)
			continue
		}
		id := part.Result.CallID
		if slots := p.open[id]; len(slots) > 0 {
			slots[0].Parts, slots[0].IsError = part.Result.Parts, part.Result.IsError
			p.open[id], p.inTurn[id] = slots[1:], max(0, p.inTurn[id]-1)
			continue
		}
		p.note("turned tool results without a call into text")
		rest = append(append(rest, llm.Part{Kind: llm.TextPart, Text: strayResult}), part.Result.Parts...)
	}
	return rest
}

func (p *pairer) note(text string) {
	if !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}
