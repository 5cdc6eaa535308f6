package translation

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	png    = "iVBORw0KGgo="
	pdf    = "JVBERi0xLjQK"
	pngURL = `"data:image/png;base64,` + png + `"`
	pdfURL = `"data:application/pdf;base64,` + pdf + `"`
	// jsonURL holds the text [1,2].
	jsonURL = `"data:application/json;base64,WzEsMl0="`
	schema  = `{"type":"object","properties":{"path":{"type":"string"}},"required":["path"],"additionalProperties":false}`

	chatTools      = `"tools":[{"type":"function","function":{"name":"read","parameters":` + schema + `}}],`
	responsesTools = `"tools":[{"type":"function","name":"read","parameters":` + schema + `}],`
	messagesTools  = `"tools":[{"name":"read","input_schema":` + schema + `}],`
)

func user(field, parts string) string {
	return `"` + field + `":[{"role":"user","content":[` + parts + `]}]`
}

// features say one thing in each client's protocol, and how it must read in each provider's.
var features = map[string]struct{ said, arrives each }{
	"an image and a PDF": {
		each{
			chat: user(
				"messages",
				`{"type":"image_url","image_url":{"url":`+pngURL+`}},{"type":"file","file":{"filename":"Plan","file_data":`+pdfURL+`}}`,
			),
			responses: user(
				"input",
				`{"type":"input_image","image_url":`+pngURL+`},{"type":"input_file","filename":"Plan","file_data":`+pdfURL+`}`,
			),
			messages: user("messages", `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"`+png+`"}},
				{"type":"document","title":"Plan","source":{"type":"base64","media_type":"application/pdf","data":"`+pdf+`"}}`),
		},
		each{
			chat:      `messages.0.content.[0.image_url.url,1.file.filename,1.file.file_data] → [` + pngURL + `,"Plan.pdf",` + pdfURL + `]`,
			responses: `input.0.content.[0.image_url,1.filename,1.file_data] → [` + pngURL + `,"Plan.pdf",` + pdfURL + `]`,
			messages:  `messages.0.content.[0.type,0.source.data,1.type,1.title,1.source.data] → ["image","` + png + `","document","Plan","` + pdf + `"]`,
			gemini:    `contents.0.parts.#.inlineData → [{"mimeType":"image/png","data":"` + png + `"},{"mimeType":"application/pdf","data":"` + pdf + `"}]`,
		},
	},
	"an image sent as a file": {
		each{
			chat:      user("messages", `{"type":"file","file":{"filename":"a.png","file_data":`+pngURL+`}}`),
			responses: user("input", `{"type":"input_file","filename":"a.png","file_data":`+pngURL+`}`),
		},
		each{
			chat:      `messages.0.content.0.image_url.url → ` + pngURL,
			responses: `input.0.content.0.image_url → ` + pngURL,
			messages:  `messages.0.content.0.type → "image"`,
			gemini:    `contents.0.parts.0.inlineData.mimeType → "image/png"`,
		},
	},
	"a file of text": {
		each{
			chat:      user("messages", `{"type":"file","file":{"filename":"a.json","file_data":`+jsonURL+`}}`),
			responses: user("input", `{"type":"input_file","filename":"a.json","file_data":`+jsonURL+`}`),
		},
		each{
			chat:      `messages.0.content.0.text → "a.json\n[1,2]"`,
			responses: `input.0.content.0.[filename,file_data] → ["a.json",` + jsonURL + `]`,
			messages:  `messages.0.content.0.[title,source.data] → ["a.json","[1,2]"]`,
			gemini:    `contents.0.parts.0.text → "a.json\n[1,2]"`,
		},
	},
	"a file of text in bare base64": {
		each{
			chat:      user("messages", `{"type":"file","file":{"file_data":"WzEsMl0="}}`),
			responses: user("input", `{"type":"input_file","file_data":"WzEsMl0="}`),
		},
		each{
			chat:      `messages.0.content.0.text → "[1,2]"`,
			responses: `input.0.content.0.filename → "document.txt"`,
			messages:  `messages.0.content.0.source.data → "[1,2]"`,
			gemini:    `contents.0.parts.0.text → "[1,2]"`,
		},
	},
	"an image in the first of two results": {
		each{
			responses: responsesTools + `"input":[{"role":"user","content":"Hi"},
				{"type":"function_call","call_id":"a","name":"read","arguments":"{}"},{"type":"function_call","call_id":"b","name":"read","arguments":"{}"},
				{"type":"function_call_output","call_id":"a","output":[{"type":"input_image","image_url":` + pngURL + `}]},
				{"type":"function_call_output","call_id":"b","output":"second"}]`,
			messages: messagesTools + `"messages":[{"role":"user","content":"Hi"},
				{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"read","input":{}},{"type":"tool_use","id":"b","name":"read","input":{}}]},
				{"role":"user","content":[{"type":"tool_result","tool_use_id":"b","content":"second"},
				{"type":"tool_result","tool_use_id":"a","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + png + `"}}]}]}]`,
		},
		each{
			chat:      `messages.[2.tool_call_id,3.content,4.content.1.image_url.url] → ["a","second",` + pngURL + `]`,
			responses: `input.[3.output.0.image_url,4.output] → [` + pngURL + `,"second"]`,
			messages:  `messages.2.content.[0.content.0.source.data,1.content.0.text] → ["` + png + `","second"]`,
			gemini:    `contents.2.parts.[1.functionResponse.response.output,2.inlineData.data] → ["second","` + png + `"]`,
		},
	},
	"one named tool, called alone": {
		each{
			chat:      chatTools + `"tool_choice":{"type":"function","function":{"name":"read"}},"parallel_tool_calls":false`,
			responses: responsesTools + `"tool_choice":{"type":"function","name":"read"},"parallel_tool_calls":false`,
			messages:  messagesTools + `"tool_choice":{"type":"tool","name":"read","disable_parallel_tool_use":true}`,
		},
		each{
			chat:      `[tool_choice.function.name,parallel_tool_calls,tools.0.function.parameters] → ["read",false,` + schema + `]`,
			responses: `[tool_choice.name,parallel_tool_calls,tools.0.strict,tools.0.parameters] → ["read",false,false,` + schema + `]`,
			messages:  `[tool_choice.name,tool_choice.disable_parallel_tool_use,tools.0.input_schema] → ["read",true,` + schema + `]`,
			gemini: `toolConfig.functionCallingConfig → {"mode":"ANY","allowedFunctionNames":["read"]}
				tools.0.functionDeclarations.0.parametersJsonSchema → ` + schema,
		},
	},
	"any tool": {
		each{
			chat:      chatTools + `"tool_choice":"required"`,
			responses: responsesTools + `"tool_choice":"required"`,
			messages:  messagesTools + `"tool_choice":{"type":"any"}`,
		},
		each{
			chat:      `tool_choice → "required"`,
			responses: `tool_choice → "required"`,
			messages:  `tool_choice.type → "any"`,
			gemini:    `toolConfig.*.mode → "ANY"`,
		},
	},
	"no tool": {
		each{
			chat:      chatTools + `"tool_choice":"none"`,
			responses: responsesTools + `"tool_choice":"none"`,
			messages:  messagesTools + `"tool_choice":{"type":"none"}`,
		},
		each{
			chat:      `tool_choice → "none"`,
			responses: `tool_choice → "none"`,
			messages:  `tool_choice.type → "none"`,
			gemini:    `toolConfig.*.mode → "NONE"`,
		},
	},
	"structured output": {
		each{
			chat:      `"response_format":{"type":"json_schema","json_schema":{"name":"file","strict":true,"schema":` + schema + `}}`,
			responses: `"text":{"format":{"type":"json_schema","name":"file","strict":true,"schema":` + schema + `}}`,
			messages:  `"output_config":{"format":{"type":"json_schema","schema":` + schema + `}}`,
		},
		each{
			chat:      `response_format.json_schema.[strict,schema] → [true,` + schema + `]`,
			responses: `text.format.[strict,schema] → [true,` + schema + `]`,
			messages:  `output_config.format.schema → ` + schema,
			gemini:    `generationConfig.[responseMimeType,responseJsonSchema] → ["application/json",` + schema + `]`,
		},
	},
	"effort": {
		each{
			chat:      `"reasoning_effort":"high"`,
			responses: `"reasoning":{"effort":"high"}`,
			messages:  `"thinking":{"type":"adaptive"},"output_config":{"effort":"high"}`,
		},
		each{
			chat:      `reasoning_effort → "high"`,
			responses: `reasoning.effort → "high"`,
			messages:  `[thinking.type,output_config.effort] → ["adaptive","high"]`,
			gemini:    `generationConfig.thinkingConfig → {"thinkingBudget":24000,"includeThoughts":true}`,
		},
	},
	"a system prompt, a limit and a temperature of zero": {
		each{
			chat:      `"messages":[{"role":"developer","content":"Be brief."},{"role":"user","content":"Hi"}],"max_completion_tokens":99,"temperature":0`,
			responses: `"instructions":"Be brief.","max_output_tokens":99,"temperature":0`,
			messages:  `"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}],"max_tokens":99,"temperature":0`,
		},
		each{
			chat:      `[messages.0,max_tokens,temperature] → [{"role":"system","content":"Be brief."},99,0]`,
			responses: `[instructions,max_output_tokens,temperature] → ["Be brief.",99,0]`,
			messages:  `[system.0.text,system.0.cache_control.type,max_tokens,temperature] → ["Be brief.","ephemeral",99,0]`,
			gemini:    `[systemInstruction.parts.0.text,generationConfig] → ["Be brief.",{"maxOutputTokens":99,"temperature":0}]`,
		},
	},
}

func TestWhatAClientSaysArrives(t *testing.T) {
	r := start(t)
	for name, feature := range features {
		t.Run(name, func(t *testing.T) {
			eachTranslation(t, feature.said, func(t *testing.T, from, to llm.Protocol) {
				_, call := r.carry(t, from, to, feature.said[from])
				expect(t, gjson.ParseBytes(call.Body), feature.arrives[to])
				if _, again := r.carry(t, from, to, feature.said[from]); !bytes.Equal(call.Body, again.Body) {
					t.Errorf("the same request was written in two ways:\n%s\n%s", call.Body, again.Body)
				}
			})
		})
	}
}

func TestWhatIsDroppedIsJournaled(t *testing.T) {
	r := start(t)
	const tier = `"service_tier":"auto"`
	eachTranslation(t, each{chat: tier, responses: tier, messages: tier}, func(t *testing.T, from, to llm.Protocol) {
		if _, call := r.carry(t, from, to, tier); call.Get("service_tier").Exists() {
			t.Errorf("sent %s", call.Body)
		}
		var journal string
		testbed.Await(t, "the journal", func() bool {
			journal = r.bed.Run("log", "--json", "--all", "--session", sessionOf(t)).Stdout
			return strings.Contains(journal, `"done"`)
		})
		if !strings.Contains(journal, "dropped service_tier") {
			t.Errorf("no note in %s", journal)
		}
	})
}

func TestWhatCannotMoveRulesATargetOut(t *testing.T) {
	r := start(t)
	bound := each{chat: `"n":2`, responses: `"previous_response_id":"resp_1"`, messages: `"container":"container_1"`}
	eachTranslation(t, bound, func(t *testing.T, from, to llm.Protocol) {
		status, reply, calls := r.post(t, from, targetOf(to), bound[from])
		field := strings.Split(bound[from], `"`)[1]
		if status != http.StatusBadRequest || len(calls) > 0 ||
			!strings.Contains(reply.Get("error.message").Str, ": "+field+" ") {
			t.Errorf("status %d after %d calls: %s", status, len(calls), reply.Raw)
		}
		status, _, calls = r.post(t, from, targetOf(to)+","+targetOf(from), bound[from])
		if status != http.StatusOK || len(calls) != 1 || calls[0].Protocol != from {
			t.Errorf("with a fallback that can take it: status %d after %d calls", status, len(calls))
		}
	})
}

func TestACustomToolComesBackAsItself(t *testing.T) {
	r := start(t)
	const patch = "*** Begin Patch\n\"é\" \\ \n*** End Patch"
	offers := each{
		chat: `"tools":[{"type":"custom","custom":{"name":"patch","format":{"type":"grammar","grammar":{"syntax":"lark","definition":"start: PATCH"}}}}]`,
		responses: `"tools":[{"type":"namespace","name":"mcp.files","description":"Files.","tools":[
			{"type":"custom","name":"patch","format":{"type":"grammar","syntax":"lark","definition":"start: PATCH"}}]}]`,
	}
	quoted := string(llm.Quote(patch))
	returns := each{
		chat:      `choices.0.message.tool_calls.0.[type,custom.name,custom.input] → ["custom","patch",` + quoted + `]`,
		responses: `output.0.[type,namespace,name,input] → ["custom_tool_call","mcp.files","patch",` + quoted + `]`,
	}
	eachTranslation(t, offers, func(t *testing.T, from, to llm.Protocol) {
		r.willAnswer(fakeprovider.Answer{Text: "Looking."})
		_, call := r.carry(t, from, to, offers[from])
		if len(call.Tools) != 1 || !bytes.Contains(call.Body, []byte("start: PATCH")) {
			t.Fatalf("the tool or its grammar is missing from %s", call.Body)
		}
		use := fakeprovider.ToolCall{Name: call.Tools[0].Name, Custom: call.Tools[0].Custom, Arguments: patch}
		if !use.Custom {
			use.Arguments = `{"input":` + quoted + `}`
		}
		r.willAnswer(fakeprovider.Answer{ToolCalls: []fakeprovider.ToolCall{use}})
		reply, _ := r.carry(t, from, to, offers[from])
		expect(t, reply, returns[from])
	})
}

func TestStopSequencesHoldBeyondWhatAProtocolTakes(t *testing.T) {
	r := start(t)
	r.willAnswer(fakeprovider.Answer{Text: "One line.\n\nAnother."})
	const stops = `["A1","A2","A3","A4","A5","\n\n"]`
	said := each{chat: `"stop":` + stops, messages: `"stop_sequences":` + stops}
	arrives := each{
		chat:      `stop.# → 4`,
		responses: `[stop,stop_sequences] → []`,
		messages:  `stop_sequences.# → 5`,
		gemini:    `generationConfig.stopSequences.# → 5`,
	}
	returns := each{
		chat:     `choices.0.[message.content,finish_reason] → ["One line.","stop"]`,
		messages: `[content.0.text,stop_reason,stop_sequence] → ["One line.","stop_sequence","\n\n"]`,
	}
	eachTranslation(t, said, func(t *testing.T, from, to llm.Protocol) {
		reply, call := r.carry(t, from, to, said[from])
		expect(t, gjson.ParseBytes(call.Body), arrives[to])
		expect(t, reply, returns[from])
	})
}
