package chat

import (
	"cmp"
	"strconv"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/toolid"
	"github.com/belay-llm/belay/protocol/llm"
)

// unsignedCall is the value that Gemini documents for calls that it did not make.
const unsignedCall = "skip_thought_signature_validator"

func (r *repairer) messages() {
	if r.Quirks == 0 {
		return
	}
	ids, begun := callIDs{Rules: r.Rules}, false
	for _, message := range r.root.Get("messages").Items() {
		role := message.Get("role")
		switch name := role.Str(); {
		case isSystem(name) && begun && r.Has(llm.NoInlineSystem):
			r.edit.Replace(role, `"user"`)
			r.notes.add("sent a later system message as the user's")
		case name == "developer" && r.Has(llm.NoDeveloperRole):
			r.edit.Replace(role, `"system"`)
		case name == "assistant":
			r.reasoning(message)
			for i, call := range message.Get("tool_calls").Items() {
				r.signature(call, i == 0)
				r.setID(call, "id", ids.ofCall(call))
			}
		case name == "tool":
			r.setID(message, "tool_call_id", ids.ofResult(message.Get("tool_call_id").Str()))
		}
		begun = begun || !isSystem(role.Str())
		if r.Has(llm.NoCacheMarks) && deleteCacheMarks(r.edit, message) {
			r.notes.add("dropped cache_control")
		}
	}
}

func (r *repairer) reasoning(message rawjson.Value) {
	strip := r.Has(llm.NoReasoningContent | llm.StripReasoning)
	if strip {
		r.dropFrom(message, "reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "extra_content")
	}
	switch {
	case !r.Has(llm.NeedsReasoningContent):
	case strip:
		r.edit.Set(message, "reasoning_content", `""`)
	case message.Get("reasoning_content").Kind() != rawjson.String:
		r.edit.Set(message, "reasoning_content", string(cmp.Or(quoted(message.Get("reasoning")), `""`)))
		r.notes.add("added reasoning_content")
	}
}

// signature gives Gemini what it wants on the first call of each step.
func (r *repairer) signature(call rawjson.Value, first bool) {
	needed := r.Has(llm.NeedsThoughtSignature)
	if r.Has(llm.StripReasoning) || r.Has(llm.NoReasoningContent) && !needed {
		r.dropFrom(call, "extra_content")
	} else if thoughtSignature(call) != "" {
		return
	}
	if !needed {
		return
	}
	var signature string
	if r.plan.ThoughtSignature != nil && !r.Has(llm.StripReasoning) {
		signature = r.plan.ThoughtSignature(call.Get("id").Str())
	}
	if signature == "" && first {
		signature = unsignedCall
		r.notes.add("added a placeholder thought_signature")
	}
	if signature != "" {
		r.edit.Set(call, "extra_content", extraContent(signature))
	}
}

func (r *repairer) setID(object rawjson.Value, key, id string) {
	if object.Get(key).Str() != id {
		r.edit.Set(object, key, rawjson.Quote(id))
		r.notes.add("rewrote tool-call ids")
	}
}

// callIDs gives a call and its result the same id, in the target's form.
type callIDs struct {
	llm.Rules
	count   int
	indexed map[string]string
}

func (c *callIDs) ofCall(call rawjson.Value) string {
	id := call.Get("id").Str()
	if c.Has(llm.IndexedCallIDs) {
		if c.indexed == nil {
			c.indexed = map[string]string{}
		}
		c.indexed[id] = "functions." + toolName(call) + ":" + strconv.Itoa(c.count)
		c.count++
	}
	return c.ofResult(id)
}

func (c *callIDs) ofResult(id string) string {
	switch {
	case c.Has(llm.NineCharCallIDs):
		return toolid.Nine(id)
	case c.indexed[id] != "":
		return c.indexed[id]
	case c.Has(llm.StrictCallIDs):
		return toolid.Fit(id, maxCallID)
	}
	return id
}

// resume appends the hidden turn, and flags a prefill, be it Belay's or the client's.
func (r *repairer) resume() {
	messages, resume := r.root.Get("messages"), r.plan.Resume
	if resume == nil && !r.Has(llm.PrefixFlag|llm.PartialFlag) {
		return
	}
	last := messages.At(-1)
	prefilled := last.Get("role").Str() == "assistant" && !firstOf(last, "tool_calls", "function_call").Exists()
	if resume == nil {
		if prefilled {
			r.edit.Set(last, r.prefillFlag(), "true")
		}
		return
	}
	delivered := resume.Delivered
	if prefilled {
		delivered = readContent(last.Get("content")).text + delivered
		r.edit.Remove(last)
	}
	var b rawjson.Builder
	b.Raw(`{"role":"assistant","content":`).Str(delivered)
	if r.Has(llm.NeedsReasoningContent) {
		b.Key("reasoning_content").Str("")
	}
	if resume.Prompt != "" {
		b.Close('}').Raw(`{"role":"user","content":`).Str(resume.Prompt)
	} else if r.Has(llm.PrefixFlag | llm.PartialFlag) {
		b.Key(r.prefillFlag()).Bool(true)
	}
	r.edit.Append(messages, b.Close('}').String())
}

func (r *repairer) prefillFlag() string {
	if r.Has(llm.PartialFlag) {
		return "partial"
	}
	return "prefix"
}
