package fakeprovider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-llm/belay/protocol/llm"
)

var (
	inbound = []llm.Protocol{llm.Chat, llm.Responses, llm.Anthropic}
	full    = Answer{
		Thinking: "The user wants a file.",
		Text:     "I will write the file now, with “care”, and then read it back.",
		ToolCalls: []ToolCall{
			{ID: "a1", Name: "write", Arguments: `{"path":"ü.txt"}`},
			{ID: "a2", Name: "read", Arguments: `{}`},
		},
		Usage: llm.Usage{Input: 10, CacheRead: 200, CacheWrite: 30, Output: 40},
	}
)

func ask(t *testing.T, p *Provider, request Request) (*Message, error) {
	request.Model = "m"
	if request.Turns == nil {
		request.Conversation = Ask("hello", Tool{Name: "write"})
	}
	return Client{URL: "http://provider", Transport: p}.Send(t.Context(), request)
}

func TestAnAnswerArrivesAndIsAcceptedBack(t *testing.T) {
	for _, protocol := range inbound {
		for _, whole := range []bool{false, true} {
			p := New(Sequence(full))
			got, err := ask(t, p, Request{Protocol: protocol, Whole: whole})
			if err != nil || got.Text != full.Text || got.Thinking() != full.Thinking || got.Usage != full.Usage ||
				!reflect.DeepEqual(got.ToolCalls, full.ToolCalls) {
				t.Fatalf("%s, whole %v: %+v, %v", protocol, whole, got, err)
			}
			if p.Billed() != full.Usage {
				t.Errorf("%s billed %+v", protocol, p.Billed())
			}
			sent := Ask("hello")
			sent.System = "Be brief."
			sent.Turns = append(sent.Turns, got.Turn, Turn{Role: User, Results: []ToolResult{{"a1", "ok"}, {"a2", "text"}}})
			if _, err := ask(t, p, Request{Protocol: protocol, Conversation: sent}); err != nil {
				t.Fatalf("%s: %v", protocol, err)
			}
			if read := p.Calls()[1].Conversation; !reflect.DeepEqual(read, sent) {
				t.Errorf("%s read\n%+v, not\n%+v", protocol, read, sent)
			}
		}
	}
}

func TestTheClientNoticesEveryBreak(t *testing.T) {
	for _, protocol := range inbound {
		breaks := []Break{{At: BeforeOutput}, {At: InThinking}, {At: InText}, {At: InToolCall}, {At: AfterOutput}}
		intact, _ := ask(t, New(Sequence(full)), Request{Protocol: protocol})
		for offset := 0; offset < len(intact.Raw); offset += 37 {
			breaks = append(breaks, Break{At: AtByte, Offset: offset})
		}
		for _, answer := range breaksOf(full, breaks) {
			got, err := ask(t, New(Sequence(answer)), Request{Protocol: protocol})
			var reported *APIError
			if !errors.Is(err, ErrMalformed) && (answer.Break.By != ErrorEvent || !errors.As(err, &reported)) {
				t.Fatalf("%s, %+v: %v", protocol, answer.Break, err)
			}
			if answer.Break.At == InText && answer.Break.By != Garbage && (got.Text == "" || len(got.Text) >= len(full.Text)) {
				t.Errorf("%s, %+v delivered %q", protocol, answer.Break, got.Text)
			}
		}
	}
}

func breaksOf(answer Answer, places []Break) []Answer {
	var answers []Answer
	for _, answer.Break = range places {
		for _, answer.Break.By = range []Means{Cut, CleanEnd, ErrorEvent, Garbage} {
			answers = append(answers, answer)
		}
	}
	return answers
}

func TestTheClientRejectsABadSplice(t *testing.T) {
	for _, spoil := range []struct {
		protocol llm.Protocol
		old, new string
	}{
		{llm.Chat, `"id":"chatcmpl-`, `"id":"other-`},
		{llm.Chat, `"index":1`, `"index":2`},
		{llm.Chat, `"id":"a2"`, `"id":"a1"`},
		{llm.Chat, `"finish_reason":"tool_calls"`, `"finish_reason":"stop"`},
		{llm.Chat, "data: [DONE]\n\n", "data: [DONE]\n\ndata: [DONE]\n\n"},
		{llm.Chat, `"finish_reason":null}]`, `"finish_reason":null}],"usage":{}`},
		{llm.Anthropic, `"index":1`, `"index":2`},
		{llm.Anthropic, `{\"path\"`, `\"path\"`},
		{llm.Anthropic, `text_delta`, `thinking_delta`},
		{llm.Responses, `"id":"resp_`, `"id":"other_`},
		{llm.Responses, `"delta":"I will`, `"delta":"I shall`},
		{llm.Responses, `"output_index":1`, `"output_index":2`},
		{llm.Responses, `"sequence_number":5`, `"sequence_number":1`},
	} {
		intact, _ := ask(t, New(Sequence(full)), Request{Protocol: spoil.protocol})
		reply := Reply{Header: intact.Header, Body: strings.Replace(intact.Raw, spoil.old, spoil.new, 1)}
		if _, err := ask(t, New(Sequence(reply)), Request{Protocol: spoil.protocol}); !errors.Is(err, ErrMalformed) {
			t.Errorf("%+v: %v", spoil, err)
		}
	}
}

func TestTheModelGoesOnAsScripted(t *testing.T) {
	const delivered, quote, rest = "I will write the file now, with “care”", "file now, with “care”", ", and then read it back."
	turns := []Turn{
		{Role: User, Text: "hello"},
		{Role: Assistant, Text: delivered},
		{Role: User, Text: "Repeat this:\n" + quote + "\nand go on."},
	}
	for _, protocol := range inbound {
		for manner, want := range map[Manner]string{Obey: quote + rest, CarryOn: rest, StartOver: full.Text} {
			p := New(Sequence(Answer{Text: full.Text, Manner: manner}))
			got, err := ask(t, p, Request{Protocol: protocol, Conversation: Conversation{Turns: turns}})
			if err != nil || got.Text != want {
				t.Errorf("%s, manner %d: %q, %v", protocol, manner, got.Text, err)
			}
			got, err = ask(t, p, Request{Protocol: protocol, Conversation: Conversation{Turns: turns[:2]}})
			if err != nil || got.Text != rest {
				t.Errorf("%s, prefill: %q, %v", protocol, got.Text, err)
			}
		}
	}
	if resume := findResume(append(turns[:2:2], Turn{Role: User, Text: "Why “care”?"})); resume != nil {
		t.Errorf("an ordinary turn passed for %+v", resume)
	}
}

func TestWhatRealProvidersRejectIsRejected(t *testing.T) {
	const (
		chat, responses, messages, gemini = "/v1/chat/completions", "/v1/responses", "/v1/messages", "/v1beta/models/gemini-3:generateContent"
		hi                                = `{"role":"user","content":"hi"}`
		geminiLoop                        = `"contents":[{"role":"user","parts":[{"text":"hi"}]},{"role":"model","parts":[{"functionCall":{"name":"f"}%s}]},{"role":"user","parts":[{"functionResponse":{"name":"f","response":{}}}]}]`
		mark                              = `{"type":"text","text":"a","cache_control":{"type":"ephemeral"}}`
	)
	for _, c := range []struct{ path, fields, want string }{
		{chat, `"messages":[` + hi + `],"unheard_of":1`, ""},
		{chat, `"messages":[` + hi + `],"system":"x"`, "'system'"},
		{chat, `"messages":[{"role":"user","content":[` + mark + `]}]`, "cache_control"},
		{chat, `"messages":[` + hi + `,{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]}]`, "did not have response"},
		{messages, `"max_tokens":9,"messages":[` + hi + `,{"role":"assistant","content":[{"type":"thinking","thinking":"t","signature":""}]},` + hi + `]`, "Invalid `signature`"},
		{messages, `"max_tokens":9,"messages":[` + hi + `,{"role":"assistant","content":[{"type":"tool_use","id":"functions.f:0","name":"f","input":{}}]}]`, "should match pattern"},
		{messages, `"max_tokens":9,"system":[` + mark + `],"messages":[{"role":"user","content":[` + strings.Repeat(mark+",", 2) + mark + `]},` + hi + `]`, ""},
		{messages, `"max_tokens":9,"system":[` + mark + `],"messages":[{"role":"user","content":[` + strings.Repeat(mark+",", 3) + mark + `]}]`, "Found 5"},
		{messages, `"messages":[` + hi + `]`, "max_tokens"},
		{responses, `"input":[` + hi + `,{"type":"reasoning","summary":[],"encrypted_content":"foreign"},{"role":"assistant","content":"x"}]`, "could not be verified"},
		{responses, `"input":[` + hi + `,{"type":"function_call","call_id":"c","name":"f","arguments":"{}"}]`, "No tool output"},
		{responses, `"input":[` + hi + `,{"type":"function_call_output","call_id":"c","output":""}]`, "No tool call"},
		{gemini, fmt.Sprintf(geminiLoop, ""), "missing a thought_signature"},
		{gemini, fmt.Sprintf(geminiLoop, `,"thoughtSignature":"Zm9yZWlnbg=="`), "Corrupted"},
		{gemini, fmt.Sprintf(geminiLoop, `,"thoughtSignature":"skip_thought_signature_validator"`), ""},
		{gemini, `"tools":[{"functionDeclarations":[{"name":"f","parameters":{"properties":{"a":{"const":1}}}}]}]`, `"const"`},
	} {
		p, recorder := New(Sequence(full)), httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodPost, c.path, strings.NewReader(`{"model":"m",`+c.fields+`}`))
		request.Header.Set("Anthropic-Version", "2023-06-01")
		p.ServeHTTP(recorder, request)
		got := p.Calls()[0].Rejection
		if !strings.Contains(got, c.want) || (recorder.Code == http.StatusBadRequest) != (c.want != "") {
			t.Errorf("%s %s: %d %q, want %q", c.path, c.fields, recorder.Code, got, c.want)
		}
	}
}

func TestTimePassesInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalls := Answer{Text: full.Text, Pace: time.Minute, Break: Break{At: InText, By: Stall}, Usage: full.Usage}
		p := New(Sequence(Silence{}, stalls))
		client := Client{URL: "http://p", Transport: Hosts{"p": p}}
		var calls sync.WaitGroup
		for range 2 {
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				_, err := client.Send(ctx, Request{Protocol: llm.Chat, Model: "m", Conversation: Ask("hi")})
				if !errors.Is(err, context.DeadlineExceeded) {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		if billed := p.Billed(); p.Peak() != 2 || billed.Prompt() != full.Usage.Prompt() || billed.Output == 0 ||
			billed.Output >= full.Usage.Output {
			t.Errorf("peak %d, billed %+v", p.Peak(), billed)
		}
	})
}

func TestFaultsLookAlikeOverASocketAndAPipe(t *testing.T) {
	script := Sequence(
		Reset{},
		Answer{Text: full.Text, Break: Break{At: InText}},
		Refusal{Status: 429, RetryAfter: time.Minute},
	)
	server := httptest.NewServer(New(script))
	defer server.Close()
	for _, client := range []Client{{URL: server.URL}, {URL: "http://p", Transport: New(script)}} {
		request := Request{Protocol: llm.Anthropic, Model: "m", Conversation: Ask("hi")}
		if got, err := client.Send(t.Context(), request); err == nil || got.Status != 0 {
			t.Errorf("reset: %d, %v", got.Status, err)
		}
		_, err := client.Send(t.Context(), request)
		if err == nil || !strings.Contains(err.Error(), io.ErrUnexpectedEOF.Error()) {
			t.Errorf("cut: %v", err)
		}
		got, err := client.Send(t.Context(), request)
		refusal, refused := errors.AsType[*APIError](err)
		if !refused || refusal.Type != "rate_limit_error" || got.Header.Get("Retry-After") != "60" {
			t.Errorf("refusal: %v", err)
		}
	}
}

func TestAPauseHarmsNothingAndCutAllDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(Sequence(Answer{Text: full.Text, Break: Break{At: InText, By: Pause, For: time.Hour}}))
		began := time.Now()
		got, err := ask(t, p, Request{Protocol: llm.Chat})
		if err != nil || got.Text != full.Text || time.Since(began) != time.Hour {
			t.Errorf("%q after %s: %v", got.Text, time.Since(began), err)
		}
		time.AfterFunc(time.Minute, p.CutAll)
		_, err = ask(t, p, Request{Protocol: llm.Chat})
		if err == nil || !strings.Contains(err.Error(), "was cut") || p.Running() != 0 {
			t.Errorf("%d calls run: %v", p.Running(), err)
		}
	})
}

func TestTheClientForgivesLessThanTheReaderOfEvents(t *testing.T) {
	intact, _ := ask(t, New(Sequence(full)), Request{Protocol: llm.Chat})
	for _, body := range []string{strings.TrimSuffix(intact.Raw, "\n"), strings.TrimPrefix(intact.Raw, "data: ")} {
		reply := Reply{Header: intact.Header, Body: body}
		if _, err := ask(t, New(Sequence(reply)), Request{Protocol: llm.Chat}); !errors.Is(err, ErrMalformed) {
			t.Errorf("%v for\n%s", err, body)
		}
	}
}

func TestAnErrorMayNotLeaveACallOpen(t *testing.T) {
	answer := full
	answer.Break = Break{At: AfterOutput, By: ErrorEvent}
	for _, protocol := range inbound {
		if _, err := ask(t, New(Sequence(answer)), Request{Protocol: protocol}); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: %v", protocol, err)
		}
	}
}

func TestABreakComesAtItsOffset(t *testing.T) {
	answer := Answer{Text: "0123456789", Piece: 1, Break: Break{At: InText, Offset: 3}}
	if got, _ := ask(t, New(Sequence(answer)), Request{Protocol: llm.Chat}); got.Text != "012" {
		t.Errorf("got %q", got.Text)
	}
}

func TestAWrongKeyIsRefusedAndOnCallKeepsNothing(t *testing.T) {
	seen := 0
	p := &Provider{Script: Sequence(full), Key: "another", OnCall: func(*Call) { seen++ }}
	got, _ := ask(t, p, Request{Protocol: llm.Chat})
	if got.Status != http.StatusUnauthorized || seen != 1 || p.Count() != 1 || len(p.Calls()) != 0 {
		t.Errorf("status %d; %d calls seen, %d counted, %d kept", got.Status, seen, p.Count(), len(p.Calls()))
	}
}

func TestCallsAreComparedByNameAndValue(t *testing.T) {
	for other, want := range map[ToolCall]bool{
		{ID: "other", Name: "f", Arguments: `{ "b": 2, "a": 1 }`}: true,
		{Name: "g", Arguments: `{"a":1,"b":2}`}:                   false,
		{Name: "f", Arguments: `{"a":1,"b":"2"}`}:                 false,
		{Name: "f", Arguments: `{"a":1,"b":2`}:                    false,
	} {
		if SameCalls([]ToolCall{{Name: "f", Arguments: `{"a":1,"b":2}`}}, []ToolCall{other}) != want {
			t.Errorf("%+v: want %t", other, want)
		}
	}
}

func TestAwkwardModelsRepeatTheQuoteInTheirOwnWay(t *testing.T) {
	const delivered, quote, rest = "So:\n```go\nif ok {\n\treturn nil, err", "if ok {\n\treturn nil, err", "\n}"
	resume := findResume([]Turn{{Role: Assistant, Text: delivered}, {Role: User, Text: "Repeat:" + quote}})
	for manner, want := range map[Manner]string{
		Preface:     "Got it! Picking up where I left off:\n\n" + quote + rest,
		ReopenFence: "```go\n" + quote + rest,
		Respace:     "if ok {\n    return nil, err" + rest,
	} {
		if got := resume.rest(delivered+rest, manner); got != want {
			t.Errorf("manner %d: %q", manner, got)
		}
	}
}

func TestAHiddenThinkTakesItsTimeAndShowsNoText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, protocol := range []llm.Protocol{llm.Anthropic, llm.Responses} {
			began := time.Now()
			got, err := ask(t, New(Sequence(Answer{Hidden: time.Hour, Text: "Done."})), Request{Protocol: protocol})
			if err != nil || len(got.Thoughts) != 1 || got.Thinking() != "" || time.Since(began) != time.Hour {
				t.Errorf("%s, after %s: %+v, %v", protocol, time.Since(began), got.Turn, err)
			}
		}
	})
}
