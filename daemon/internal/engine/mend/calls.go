package mend

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	noResult    = "This call has no result: it was interrupted, and may not have run."
	strayResult = "Output of an earlier tool call:"
)

// wrapArguments makes an object of any other arguments, and loses none of their text.
func (h *conversation) wrapArguments() {
	wrap := func(holder gjson.Result, key string, inString bool) gjson.Result {
		text := holder.Get(key).String()
		if inString == (holder.Get(key).Type == gjson.String) && isObject(text) {
			return holder
		}
		h.note("made a JSON object of a tool call's broken arguments")
		switch {
		case strings.TrimSpace(text) == "":
			text = "{}"
		case !isObject(text):
			text = `{"input":` + quote(text) + `}`
		}
		if inString {
			text = quote(text)
		}
		return set(holder, key, text)
	}
	inItem := func(item gjson.Result) gjson.Result {
		switch kind, function := item.Get("type").Str, item.Get("function"); {
		case kind == "function_call":
			return wrap(item, "arguments", true)
		case kind == "tool_use":
			return wrap(item, "input", false)
		case function.IsObject():
			if wrapped := wrap(function, "arguments", true); wrapped.Raw != function.Raw {
				return set(item, "function", wrapped.Raw)
			}
		}
		return item
	}
	for i, message := range h.messages {
		h.messages[i] = edit(edit(inItem(message), "tool_calls", inItem), h.content, inItem)
	}
}

func isObject(text string) bool { return gjson.Valid(text) && gjson.Parse(text).IsObject() }

// turn is a run of the assistant's messages, the results of its calls, and what others say before its next.
type turn struct {
	said    []gjson.Result
	results []*slot
	after   []gjson.Result
}

// slot is the place of one call's result.
type slot struct {
	turn   *turn
	id     string
	call   gjson.Result
	result gjson.Result
}

// pairCalls puts each result straight after its call. A call without one gets one, and a result without a call
// becomes the user's text.
func (h *conversation) pairCalls() {
	if h.callIDs == "" || h.stored() {
		return
	}
	before, turns, open := len(h.changes), []*turn{{}}, map[string][]*slot{}
	spoken := true // by another than the assistant, since its last message
	for _, message := range h.messages {
		current := turns[len(turns)-1]
		if h.role(message) != h.assistant {
			h.takeResults(message, current, open)
			spoken = true
			continue
		}
		// Only in Responses is each call a message of its own, and one turn several.
		if spoken || len(current.results) > 0 && h.callIDs != h.resultID {
			current, spoken = &turn{}, false
			turns = append(turns, current)
		}
		current.said = append(current.said, message)
		for _, id := range message.Get(h.callIDs).Array() {
			place := &slot{turn: current, id: id.Str, call: message}
			current.results, open[id.Str] = append(current.results, place), append(open[id.Str], place)
		}
	}
	var paired []gjson.Result
	for _, t := range turns {
		paired = append(append(paired, t.said...), h.answer(t)...)
	}
	if len(h.changes) > before {
		h.messages = paired
	}
}

// takeResults moves a message's results into their slots, and leaves the rest after the current turn.
func (h *conversation) takeResults(message gjson.Result, current *turn, open map[string][]*slot) {
	// take returns the parts that stand in for a result that has no call.
	take := func(result gjson.Result, late bool) []gjson.Result {
		id := result.Get(h.resultID).Str
		slots := open[id]
		if len(slots) == 0 {
			h.note("turned a tool result without a call into text")
			return append([]gjson.Result{h.textPart(user, strayResult)}, h.parts(user, result.Get(h.output))...)
		}
		// Some servers reuse ids, so a result answers the first open call of the latest turn that has one.
		i := len(slots) - 1
		for i > 0 && slots[i-1].turn == slots[i].turn {
			i--
		}
		if late || slots[i].turn != current {
			h.note("moved a tool result to its call")
		}
		slots[i].result = result
		open[id] = slices.Delete(slots, i, i+1)
		return nil
	}
	content, late := message.Get(h.content), len(current.after) > 0
	switch {
	case h.resultsAreParts && content.IsArray():
		var rest []gjson.Result
		for _, part := range content.Array() {
			if part.Get("type").Str == "tool_result" {
				rest = append(rest, take(part, late || len(rest) > 0)...)
			} else {
				rest = append(rest, part)
			}
		}
		if rest == nil && content.Get("0").Exists() {
			return
		}
		message = set(message, h.content, array(rest))
	case h.role(message) == tool && (message.Get(h.resultID).Exists() || message.Get("role").Str == tool):
		stray := take(message, late)
		if stray == nil {
			return
		}
		output := message.Get(h.output)
		message = h.message(user, array(stray))
		if !output.IsArray() {
			message = h.say(user, strayResult+"\n"+output.String())
		}
	}
	current.after = append(current.after, message)
}

// answer is all that follows the assistant's messages in a turn.
func (h *conversation) answer(t *turn) []gjson.Result {
	var results []gjson.Result
	for _, place := range t.results {
		result, kind := place.result, place.call.Get("type").Str
		switch {
		case result.Exists():
		case h.callIDs == h.resultID && kind != "function_call" && kind != "custom_tool_call":
			continue // a built-in tool's result has a form of its own
		default:
			h.note("gave an unanswered tool call a result")
			result = gjson.Parse(fmt.Sprintf(h.result, quote(place.id), quote(noResult)))
			if kind == "custom_tool_call" {
				result = set(result, "type", `"custom_tool_call_output"`)
			}
		}
		results = append(results, result)
	}
	if !h.resultsAreParts || results == nil {
		return append(results, t.after...)
	}
	answers := h.message(user, array(results))
	if len(t.after) > 0 && h.role(t.after[0]) == user {
		return append([]gjson.Result{h.join(answers, t.after[0])}, t.after[1:]...)
	}
	return append([]gjson.Result{answers}, t.after...)
}
