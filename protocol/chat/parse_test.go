package chat

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/llm"
)

func userSays(parts string) string { return `"messages":[{"role":"user","content":[` + parts + `]}]` }

var faults = map[string]string{
	`{"model":`:                  "",
	`[]`:                         "",
	`{` + hello + `}`:            "model",
	`{"model":"",` + hello + `}`: "model",
	`{"model":"m"}`:              "messages",

	request(`"messages":[]`):                                                             "messages",
	request(`"messages":"Hi"`):                                                           "messages",
	request(`"messages":["Hi"]`):                                                         "messages[0]",
	request(`"messages":[{"role":"bot","content":"Hi"}]`):                                "messages[0].role",
	request(`"messages":[{"role":"user"}]`):                                              "messages[0].content",
	request(`"messages":[{"role":"assistant","content":1}]`):                             "messages[0].content",
	request(`"messages":[{"role":"tool","content":""}]`):                                 "messages[0].tool_call_id",
	request(`"messages":[{"role":"assistant","tool_calls":[{"id":"a","function":{}}]}]`): "messages[0].tool_calls[0].function.name",

	request(userSays(`{"type":"text","text":""},{"text":"a"}`)): "messages[0].content[1].type",
	request(userSays(`{"type":"text"}`)):                        "messages[0].content[0].text",
	request(userSays(`{"type":"image_url","image_url":{}}`)):    "messages[0].content[0].image_url.url",

	request(`"tools":{}`):                                          "tools",
	request(`"tools":[{"type":"function","name":"f"}]`):            "tools[0].function",
	request(`"tools":[{"function":{"name":"f","parameters":[]}}]`): "tools[0].function.parameters",
	request(`"tool_choice":"always"`):                              "tool_choice",
	request(`"tool_choice":{"type":"function"}`):                   "tool_choice.function",
	request(`"stream":"true"`):                                     "stream",
	request(`"temperature":"1"`):                                   "temperature",
	request(`"max_tokens":1.5`):                                    "max_tokens",
	request(`"n":0`):                                               "n",
	request(`"stop":["a",1]`):                                      "stop[1]",
	request(`"response_format":"json"`):                            "response_format",
}

func TestParseNamesTheFaultyField(t *testing.T) {
	for body, field := range faults {
		_, err := Format{}.Parse([]byte(body))
		if fault, ok := errors.AsType[*llm.FieldError](err); !ok || fault.Field != field || fault.Problem == "" {
			t.Errorf("%s: got %v, want a fault of %q", body, err, field)
		}
	}
}

func TestParseAdmitsWhatVendorsTake(t *testing.T) {
	mustParse(
		t,
		request(
			`"tools":[{"type":"web_search"}],"max_tokens":-1,"stop":null,"tool_choice":"any","temperature":null,"messages":[
		{"role":"developer","content":[]},{"role":"user","content":[{"type":"video_url"},{"type":"image_url","image_url":"https://a.test/b"}]},
		{"role":"assistant","tool_calls":[{"function":{"name":"f","arguments":{}}}]},{"role":"tool","tool_call_id":"","content":null},
		{"role":"assistant","content":null,"tool_calls":null}]`,
		),
	)
}

func TestParseFindsWhatRoutingNeeds(t *testing.T) {
	image := `{"type":"image_url","image_url":{"url":"data:image/png;base64,` + strings.Repeat("A", 9000) + `"}}`
	body := request(
		`"stream":true,"max_tokens":1,"max_completion_tokens":9,"tools":[{"function":{"name":"f"}}],` + userSays(image),
	)
	call := mustParse(t, body)
	if call.Model != "m" || !call.Stream || !call.HasTools || !call.HasImages || call.Indivisible ||
		call.MaxOutput != 9 || call.Attachments != 1 || call.TextBytes != len(body)-len(image) {
		t.Errorf("got %+v", call)
	}
	for fields, want := range map[string]bool{
		`"n":2`: true, `"response_format":{"type":"json_object"}`: true, `"n":1,"tools":[],"response_format":{"type":"text"}`: false,
	} {
		if call := mustParse(t, request(fields)); call.Indivisible != want || call.HasTools {
			t.Errorf("%s: %+v", fields, call)
		}
	}
}

func TestTheOpeningIgnoresCacheMarks(t *testing.T) {
	marked := mustParse(t, request(userSays(`{"type":"text","text":"Hi","cache_control":{"type":"ephemeral"}}`)))
	if plain := mustParse(t, request("")); plain.Opening != marked.Opening || !strings.Contains(plain.Opening, "Hi") {
		t.Errorf("%s and %s", plain.Opening, marked.Opening)
	}
}

const conversation = `"messages":[{"role":"developer","content":"S"},
	{"role":"user","name":"n","content":[{"type":"text","text":"a"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AA\nAA","detail":"low"}},
		{"type":"file","file":{"filename":"d.pdf","file_data":"BBBB"}}]},
	{"role":"assistant","content":"","reasoning_content":"h","tool_calls":[
		{"id":"c","function":{"name":"f","arguments":"{}"},"extra_content":{"google":{"thought_signature":"SIG"}}}]},
	{"role":"tool","tool_call_id":"c","content":"r"},
	{"role":"assistant","function_call":{"name":"g","arguments":"{}"}},{"role":"function","name":"g","content":"q"}]`

func TestNeutral(t *testing.T) {
	f := llm.Tool{Name: "f", Description: `"d"`, Schema: `{"type":"object"}`, Strict: true}
	g := llm.Tool{Name: "g", Custom: true, Grammar: "x", GrammarSyntax: "lark"}
	const tools = `"tools":[{"type":"function","function":{"name":"f","description":"d","parameters":{"type":"object"},"strict":true}},
		{"type":"custom","custom":{"name":"g","format":{"type":"grammar","grammar":{"definition":"x","syntax":"lark"}}}}],`
	for fields, want := range map[string]llm.Request{
		conversation: {Notes: []string{"dropped messages[].name"}, Messages: []llm.Message{
			turn(llm.System, words("S")),
			turn(llm.User, words("a"), llm.Part{Kind: llm.ImagePart, Media: &llm.Media{Type: "image/png", Base64: "AAAA", Detail: "low"}},
				llm.Part{Kind: llm.DocumentPart, Media: &llm.Media{Type: "application/pdf", Base64: "BBBB", Name: "d.pdf"}}),
			turn(llm.Assistant, llm.Part{Kind: llm.ThinkingPart, Text: `"h"`}, calling(llm.ToolCall{ID: "c", Name: "f", Arguments: "{}", ThoughtSignature: "SIG"})),
			turn(llm.User, result("c", words("r"))),
			turn(llm.Assistant, calling(llm.ToolCall{ID: "call_legacy_4", Name: "g", Arguments: "{}"})),
			turn(llm.User, result("call_legacy_4", words("q"))),
		}},
		`"stream":true,"max_tokens":5,"temperature":0,"top_p":0.5,"top_k":3,"stop":"x","seed":1,"n":1,"logprobs":false,"modalities":["text"]`: {
			Stream: true, MaxOutput: 5, Temperature: new(0.0), TopP: new(0.5), TopK: new(3), Stop: []llm.Quoted{`"x"`}, Notes: []string{"dropped seed"},
		},
		tools + `"tool_choice":{"type":"function","function":{"name":"f"}},"parallel_tool_calls":false`: {
			Tools: []llm.Tool{f, g}, ToolChoice: llm.ToolChoice{Mode: llm.ToolsNamed, Name: "f"}, SerialTools: true,
		},
		tools + `"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"required","tools":[{"function":{"name":"f"}}]}}`: {
			Tools: []llm.Tool{f}, ToolChoice: llm.ToolChoice{Mode: llm.ToolsRequired},
		},
		`"response_format":{"type":"json_schema","json_schema":{"name":"o","strict":true,"schema":{"a":1}}}`: {
			Output: &llm.OutputFormat{Name: "o", Strict: true, Schema: `{"a":1}`},
		},
		`"response_format":{"type":"json_object"}`: {Output: &llm.OutputFormat{}},
		`"reasoning_effort":"xhigh"`:               {Effort: llm.EffortXHigh},
		`"reasoning":{"max_tokens":2000}`:          {Effort: llm.EffortLow, ThinkingBudget: 2000},
		`"thinking":{"type":"disabled"}`:           {Effort: llm.EffortNone},
	} {
		if want.Messages == nil {
			want.Messages = []llm.Message{turn(llm.User, words("Hi"))}
		}
		got, err := Format{}.Neutral(mustParse(t, request(fields)))
		if err == nil && len(got.Stop) == 0 {
			got.Stop = nil
		}
		if !reflect.DeepEqual(got, &want) {
			shown, _ := json.Marshal(got)
			t.Errorf("%s\ngave %s, %v", fields, shown, err)
		}
	}
}

func TestNeutralRefusesWhatMattersAndCannotMove(t *testing.T) {
	for _, fields := range []string{
		`"n":2`, `"logprobs":true`, `"modalities":["text","audio"]`, `"web_search_options":{}`, `"guided_regex":"a"`,
		`"tools":[{"type":"web_search"}]`, `"response_format":{"type":"grammar"}`,
		userSays(`{"type":"input_audio"}`), userSays(`{"type":"file","file":{"file_id":"f"}}`),
		userSays(`{"type":"image_url","image_url":"data:image/svg+xml,<svg/>"}`),
		userSays(`{"type":"image_url","image_url":"data:image/png;base64,A\",\"x\":\"y"}`),
	} {
		_, err := Format{}.Neutral(mustParse(t, request(fields)))
		if _, ok := errors.AsType[*llm.UnsupportedError](err); !ok {
			t.Errorf("%s: %v", fields, err)
		}
	}
}
