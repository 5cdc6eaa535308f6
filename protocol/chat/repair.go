package chat

import (
	"slices"
	"strconv"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/schema"
	"github.com/belay-llm/belay/protocol/llm"
)

var thinkingLevels = []llm.Effort{
	llm.EffortMinimal, llm.EffortLow, llm.EffortMedium, llm.EffortHigh, llm.EffortXHigh, llm.EffortMax,
}

// Relay implements llm.Outbound.
func (Format) Relay(call *llm.Call, plan llm.Plan) (llm.Outgoing, error) {
	r := repair(call.Body, plan, nil)
	return llm.Outgoing{Body: r.edit.Bytes(), Notes: r.notes}, nil
}

// repairer fits a request to one target. Both lanes end here.
type repairer struct {
	llm.Rules
	plan  llm.Plan
	root  rawjson.Value
	edit  *rawjson.Editor
	notes notes
}

func repair(root rawjson.Value, plan llm.Plan, earlier notes) *repairer {
	r := &repairer{Rules: plan.Rules, plan: plan, root: root, edit: rawjson.Edit(root), notes: earlier}
	if root.Get("model").Str() != plan.Model {
		r.edit.Set(root, "model", rawjson.Quote(plan.Model))
	}
	r.askForUsage()
	r.outputLimit()
	r.sampling()
	r.effort()
	r.forcedTool()
	r.tools()
	r.messages()
	r.resume()
	for _, field := range r.Drop {
		if field != "model" && field != "messages" && field != "stream" {
			r.drop(field)
		}
	}
	return r
}

func (r *repairer) drop(fields ...string) {
	for _, field := range fields {
		if r.edit.Delete(r.root, field) && r.root.Get(field).Exists() {
			r.notes.add("dropped " + field)
		}
	}
}

func (r *repairer) askForUsage() {
	options := r.root.Get("stream_options")
	switch {
	case !r.root.Get("stream").Bool(), options.Get("include_usage").Bool():
	case options.Kind() == rawjson.Object:
		r.edit.Set(options, "include_usage", "true")
	default:
		r.edit.Set(r.root, "stream_options", `{"include_usage":true}`)
	}
}

func (r *repairer) outputLimit() {
	const old, current = "max_tokens", "max_completion_tokens"
	for _, field := range []string{old, current} {
		limit, name := r.root.Get(field), field
		if field == old && r.Has(llm.WantsMaxCompletionTokens) {
			name = current
		} else if field == current && r.Has(llm.WantsMaxTokens) {
			name = old
		}
		if name != field {
			if r.edit.Delete(r.root, field); r.root.Get(name).Present() {
				continue
			}
		}
		switch {
		case r.MaxOutput > 0 && limit.Int() > r.MaxOutput:
			r.edit.Set(r.root, name, strconv.Itoa(r.MaxOutput))
			r.notes.add("lowered " + name)
		case name != field && limit.Int() > 0:
			r.edit.Set(r.root, name, limit.Raw())
		}
	}
}

func (r *repairer) sampling() {
	if r.Has(llm.NoSampling) {
		r.drop("temperature", "top_p", "top_k")
	}
	if r.Has(llm.OneSampler) && r.root.Get("temperature").Present() {
		r.drop("top_p")
	}
}

func (r *repairer) effort() {
	switch {
	case r.Has(llm.NoReasoning):
		r.drop("reasoning_effort", "reasoning", "thinking", "enable_thinking")
	case r.Has(llm.NoReasoningWithTools) && firstOf(r.root, "tools", "functions").Exists():
		if !thinkingOff(r.root) {
			r.edit.Set(r.root, "reasoning_effort", `"none"`)
			r.notes.add("set reasoning_effort to none, which the target needs beside tools")
		}
	default:
		levels := r.Efforts
		if r.Has(llm.AlwaysThinks) {
			levels = r.keepThinking()
		}
		r.clampEffort(r.root.Get("reasoning_effort"), levels)
		r.clampEffort(r.root.Get("reasoning", "effort"), levels)
	}
}

// keepThinking removes the vendors' switches that turn thinking off, and returns the levels that are left.
func (r *repairer) keepThinking() []llm.Effort {
	r.drop(offSwitches(r.root)...)
	levels := slices.DeleteFunc(slices.Clone(r.Efforts), func(level llm.Effort) bool { return level == llm.EffortNone })
	if len(levels) == 0 && thinkingOff(r.root) {
		return commonLevels
	}
	return levels
}

func (r *repairer) clampEffort(value rawjson.Value, levels []llm.Effort) {
	if asked := llm.Effort(value.Str()); asked.Nearest(levels) != asked {
		r.edit.Replace(value, rawjson.Quote(string(asked.Nearest(levels))))
		r.notes.add("moved reasoning_effort to the nearest supported level")
	}
}

func offSwitches(root rawjson.Value) (fields []string) {
	if root.Get("thinking", "type").Str() == "disabled" {
		fields = append(fields, "thinking")
	}
	if root.Get("reasoning", "enabled").Raw() == "false" {
		fields = append(fields, "reasoning")
	}
	if root.Get("enable_thinking").Raw() == "false" {
		fields = append(fields, "enable_thinking")
	}
	return fields
}

func thinkingOff(root rawjson.Value) bool {
	return root.Get("reasoning_effort").Str() == "none" || root.Get("reasoning", "effort").Str() == "none" ||
		offSwitches(root) != nil
}

// forcedTool gives up thinking before it gives up the call, which the client's code depends on.
func (r *repairer) forcedTool() {
	choice := r.root.Get("tool_choice")
	mode := choice.Str() + choice.Get("allowed_tools", "mode").Str()
	forced := mode == "required" || mode == "any" || toolName(choice) != ""
	switch {
	case !forced, !r.Has(llm.NoForcedTool | llm.NoForcedToolWhileThinking):
	case r.Has(llm.NoForcedTool|llm.AlwaysThinks|llm.NoReasoning) || slices.Contains(r.Drop, "thinking"):
		r.edit.Replace(choice, `"auto"`)
		r.notes.add("relaxed tool_choice to auto")
	case offSwitches(r.root) == nil:
		r.drop("reasoning_effort", "reasoning")
		if r.root.Get("enable_thinking").Exists() {
			r.edit.Set(r.root, "enable_thinking", "false")
		} else {
			r.edit.Set(r.root, "thinking", `{"type":"disabled"}`)
		}
		r.notes.add("switched thinking off for a forced tool_choice")
	}
}

func (r *repairer) tools() {
	if r.Has(llm.NoCacheMarks) {
		r.drop("cache_control")
	}
	for _, tool := range r.root.Get("tools").Items() {
		function := tool.Get("function")
		if r.Has(llm.NoCacheMarks) {
			r.dropFrom(tool, "cache_control")
			r.dropFrom(function, "cache_control")
		}
		if r.Has(llm.PlainSchemas) {
			r.dropFrom(function, "strict")
			if parameters := function.Get("parameters"); parameters.Present() {
				r.edit.Replace(parameters, schema.Plain(parameters.Raw()))
				r.notes.add("simplified tool schemas")
			}
		}
	}
}

func (r *repairer) dropFrom(object rawjson.Value, fields ...string) {
	for _, field := range fields {
		if r.edit.Delete(object, field) {
			r.notes.add("dropped " + field)
		}
	}
}
