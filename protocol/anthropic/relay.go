package anthropic

import (
	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/schema"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

// repair fits a request to a target. Both lanes end here.
type repair struct {
	wire.Repair
	// resume is the hidden turn, if there is anything to say in one.
	resume *llm.Resume
	// stripThinking removes even the blocks that Anthropic signed.
	stripThinking bool
	calls         map[string]*callID
	// added are the tools that demoted system messages defined.
	added []string
}

// Relay edits a call for a provider that speaks Messages too.
func (Format) Relay(call *llm.Call, plan llm.Plan) (llm.Outgoing, error) {
	return newRepair(call.Body, plan, nil).run(), nil
}

// RelayCount is Relay for a call to count_tokens, whose path is Path's followed by "/count_tokens".
func (Format) RelayCount(call *llm.Call, plan llm.Plan) (llm.Outgoing, error) {
	plan.Resume = nil
	r := newRepair(call.Body, plan, nil)
	r.Drop("max_tokens")
	r.Drop("stream")
	r.Rules.MaxOutput = 0
	return r.run(), nil
}

func newRepair(body rawjson.Value, plan llm.Plan, notes wire.Notes) *repair {
	r := &repair{Repair: wire.NewRepair(body, plan, notes), stripThinking: plan.Rules.Has(llm.StripReasoning)}
	// Anthropic rejects a blank turn, and a model may as well start over as go on from one.
	if plan.Resume != nil && wire.TrimEnd(plan.Resume.Delivered) != "" {
		r.resume = plan.Resume
	}
	return r
}

func (r *repair) run() llm.Outgoing {
	r.FitSampling()
	r.fitThinking(r.LimitOutput("max_tokens"))
	r.fitTools()
	r.mendHistory()
	r.offerAddedTools()
	r.appendHiddenTurn()
	r.unmark(r.Body)
	return r.Finish()
}

func (r *repair) fitTools() {
	for _, tool := range r.Body.Get("tools").Items() {
		r.unmark(tool)
		if r.Rules.Has(llm.PlainSchemas) && isFunction(tool) {
			r.Delete(tool, "strict")
			r.Set(tool, "input_schema", schema.Plain(tool.Get("input_schema").Raw()))
			r.Notes.Add("simplified tools[].input_schema")
		}
	}
}

func (r *repair) unmark(v rawjson.Value) {
	if r.Rules.Has(llm.NoCacheMarks) && r.Delete(v, "cache_control") {
		r.Notes.Dropped("cache_control")
	}
}

// appendHiddenTurn adds no cache marks: the client's still cover all that went before.
func (r *repair) appendHiddenTurn() {
	if r.resume == nil {
		return
	}
	var b rawjson.Builder
	if b.Open('{').Raw(`"role":"assistant"`); r.resume.Prompt != "" {
		b.Key("content").Open('[').Raw(textBlock(llm.Quote(r.resume.Delivered))).Close(']').Close('}')
		b.Open('{').Raw(`"role":"user"`).Key("content").Open('[').Raw(textBlock(llm.Quote(r.resume.Prompt))).Close(']')
	} else {
		prefill := wire.TrimEnd(r.resume.Delivered)
		b.Key("content").Open('[').Raw(textBlock(llm.Quote(prefill))).Close(']')
		r.FlagPrefill(&b)
	}
	r.Append(r.Body.Get("messages"), b.Close('}').String())
}

func textBlock(text llm.Quoted) string { return `{"type":"text","text":` + string(text) + `}` }
