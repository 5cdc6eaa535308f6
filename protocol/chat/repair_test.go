package chat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/internal/toolid"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

func relay(t *testing.T, fields string, plan llm.Plan) llm.Outgoing {
	t.Helper()
	plan.Model = "m"
	out, err := Format{}.Relay(mustParse(t, request(fields)), plan)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestRelayChangesOnlyTheModel(t *testing.T) {
	body := `{"x":1.50,"model":"route",` + conversation + `,"y":{ "z": "\u00e9" }}`
	out, _ := Format{}.Relay(mustParse(t, body), llm.Plan{Model: "real"})
	if string(out.Body) != strings.Replace(body, "route", "real", 1) || out.Notes != nil {
		t.Errorf("got %s, %q", out.Body, out.Notes)
	}
}

func round(id, callFields, messageFields string) string {
	return fmt.Sprintf(
		`"messages":[{"role":"assistant"%s,"tool_calls":[{"id":%q,"function":{"name":"f"}%s}]},{"role":"tool","tool_call_id":%[2]q}]`,
		messageFields,
		id,
		callFields,
	)
}

func TestRepairs(t *testing.T) {
	const (
		tools   = `"tools":[{"function":{"name":"f"}}]`
		forced  = `"tool_choice":"required"`
		thought = `,"reasoning_content":"h","reasoning_details":[]`
	)
	signed := func(signature string) string { return `,"extra_content":` + extraContent(signature) }
	quirks := func(q llm.Quirk) llm.Rules { return llm.Rules{Quirks: q} }
	for name, test := range map[string]struct {
		rules       llm.Rules
		given, want string
		noted       bool
	}{
		"usage":               {llm.Rules{}, `"stream":true`, withUse, false},
		"usage among options": {llm.Rules{}, `"stream":true,"stream_options":{"x":1}`, `"stream":true,"stream_options":{"x":1,"include_usage":true}`, false},
		"no usage":            {llm.Rules{Drop: []string{"stream_options"}}, `"stream":true`, `"stream":true`, false},
		"drop":                {llm.Rules{Drop: []string{"store", "messages", "absent"}}, `"store":true`, "", true},
		"ceiling":             {llm.Rules{MaxOutput: 9}, `"max_tokens":50,"max_completion_tokens":5`, `"max_tokens":9,"max_completion_tokens":5`, true},
		"new limit":           {quirks(llm.WantsMaxCompletionTokens), `"max_tokens":5`, `"max_completion_tokens":5`, false},
		"both limits":         {quirks(llm.WantsMaxCompletionTokens), `"max_tokens":5,"max_completion_tokens":6`, `"max_completion_tokens":6`, false},
		"old limit":           {quirks(llm.WantsMaxTokens), `"max_tokens":null,"max_completion_tokens":5`, `"max_tokens":5`, false},
		"no sampling":         {quirks(llm.NoSampling), `"temperature":1,"top_p":1,"top_k":1`, "", true},
		"one sampler":         {quirks(llm.OneSampler), `"temperature":1,"top_p":1`, `"temperature":1`, true},
		"top_p alone":         {quirks(llm.OneSampler), `"top_p":1`, `"top_p":1`, false},

		"no reasoning":       {quirks(llm.NoReasoning), `"reasoning_effort":"low","thinking":{}`, "", true},
		"none beside tools":  {quirks(llm.NoReasoningWithTools), tools, tools + `,"reasoning_effort":"none"`, true},
		"effort, no tools":   {quirks(llm.NoReasoningWithTools), `"reasoning_effort":"low"`, `"reasoning_effort":"low"`, false},
		"nearest effort":     {llm.Rules{Efforts: []llm.Effort{"low", "high"}}, `"reasoning_effort":"medium"`, `"reasoning_effort":"high"`, true},
		"always thinks":      {quirks(llm.AlwaysThinks), `"reasoning_effort":"none","thinking":{"type":"disabled"}`, `"reasoning_effort":"low"`, true},
		"no forced tool":     {quirks(llm.NoForcedTool), `"tool_choice":{"function":{"name":"f"}}`, `"tool_choice":"auto"`, true},
		"unforced tool":      {quirks(llm.NoForcedTool), `"tool_choice":"none"`, `"tool_choice":"none"`, false},
		"forced, thinking":   {quirks(llm.NoForcedToolWhileThinking), forced + `,"reasoning_effort":"low"`, forced + `,"thinking":{"type":"disabled"}`, true},
		"forced, must think": {quirks(llm.NoForcedToolWhileThinking | llm.AlwaysThinks), forced, `"tool_choice":"auto"`, true},

		"roles": {quirks(llm.NoDeveloperRole | llm.NoInlineSystem),
			`"messages":[{"role":"developer","content":""},{"role":"system","content":""},{"role":"user","content":""},{"role":"developer","content":""}]`,
			`"messages":[{"role":"system","content":""},{"role":"system","content":""},{"role":"user","content":""},{"role":"user","content":""}]`, true},
		"cache marks": {quirks(llm.NoCacheMarks),
			`"cache_control":{},"tools":[{"function":{"name":"f"},"cache_control":{}}],` + userSays(`{"type":"text","text":"","cache_control":{}}`),
			tools + "," + userSays(`{"type":"text","text":""}`), true},
		"plain schemas": {quirks(llm.PlainSchemas), `"tools":[{"function":{"name":"f","strict":true,"parameters":{"type":"object","$schema":"x"}}}]`,
			`"tools":[{"function":{"name":"f","parameters":{"type":"object"}}}]`, true},

		"needs reasoning":      {quirks(llm.NeedsReasoningContent), round("a", "", ""), round("a", "", `,"reasoning_content":""`), true},
		"has reasoning":        {quirks(llm.NeedsReasoningContent), round("a", "", thought), round("a", "", thought), false},
		"no reasoning content": {quirks(llm.NoReasoningContent), round("a", signed("S"), thought), round("a", "", ""), true},
		"placeholder":          {quirks(llm.NeedsThoughtSignature), round("a", "", ""), round("a", signed(wire.UnsignedCall), ""), true},
		"recalled signature":   {quirks(llm.NeedsThoughtSignature), round("known", "", ""), round("known", signed("RECALLED"), ""), false},
		"own signature":        {quirks(llm.NeedsThoughtSignature | llm.NoReasoningContent), round("known", signed("S"), ""), round("known", signed("S"), ""), false},
		"strip": {quirks(llm.StripReasoning | llm.NeedsThoughtSignature | llm.NeedsReasoningContent),
			round("known", signed("S"), thought), round("known", signed(wire.UnsignedCall), `,"reasoning_content":""`), true},
		"strict ids":  {quirks(llm.StrictCallIDs), round("a.b", "", ""), round(toolid.Fit("a.b", 40), "", ""), true},
		"nine":        {quirks(llm.StrictCallIDs | llm.NineCharCallIDs), round("a", "", ""), round(toolid.Nine("a"), "", ""), true},
		"indexed ids": {quirks(llm.StrictCallIDs | llm.IndexedCallIDs), round("a", "", ""), round("functions.f:0", "", ""), true},
		"the client's prefill": {quirks(llm.PrefixFlag), `"messages":[{"role":"assistant","content":"a"}]`,
			`"messages":[{"role":"assistant","content":"a","prefix":true}]`, false},
	} {
		t.Run(name, func(t *testing.T) {
			out := relay(t, test.given, llm.Plan{Rules: test.rules, ThoughtSignature: func(id string) string {
				return map[string]string{"known": "RECALLED"}[id]
			}})
			sameJSON(t, string(out.Body), request(test.want))
			if (len(out.Notes) > 0) != test.noted {
				t.Errorf("notes %q", out.Notes)
			}
		})
	}
}

func TestResume(t *testing.T) {
	const user, prompt = `{"role":"user","content":"Hi"}`, `{"role":"user","content":"Go on"}`
	for _, test := range []struct {
		quirks              llm.Quirk
		prompt, given, want string
	}{
		{llm.PrefixFlag, "Go on", user, user + `,{"role":"assistant","content":"so far"},` + prompt},
		{llm.NeedsReasoningContent, "Go on", user, user + `,{"role":"assistant","content":"so far","reasoning_content":""},` + prompt},
		{0, "", user, user + `,{"role":"assistant","content":"so far"}`},
		{llm.PartialFlag, "", user, user + `,{"role":"assistant","content":"so far","partial":true}`},
		{0, "Go on", user + `,{"role":"assistant","content":"And ","prefix":true}`, user + `,{"role":"assistant","content":"And so far"},` + prompt},
	} {
		out := relay(
			t,
			`"messages":[`+test.given+"]",
			llm.Plan{Rules: llm.Rules{Quirks: test.quirks}, Resume: &llm.Resume{Delivered: "so far", Prompt: test.prompt}},
		)
		sameJSON(t, string(out.Body), request(`"messages":[`+test.want+"]"))
	}
}
