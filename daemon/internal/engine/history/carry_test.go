package history

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay-llm/belay/protocol/llm"
)

// conversation reads "U:text A:text,+id U:=id": + is a call, and = a result whose text is its position.
func conversation(script string) *llm.Request {
	request := &llm.Request{}
	for i, turn := range strings.Fields(script) {
		message := llm.Message{Role: map[byte]llm.Role{'U': llm.User, 'A': llm.Assistant, 'S': llm.System}[turn[0]]}
		for j, word := range strings.Split(turn[2:], ",") {
			part := llm.Part{Text: llm.Quote(word)}
			if id, ok := strings.CutPrefix(word, "+"); ok {
				part = llm.Part{Kind: llm.ToolCallPart, Call: &llm.ToolCall{ID: id, Name: "run"}}
			} else if id, ok := strings.CutPrefix(word, "="); ok {
				output := []llm.Part{{Text: llm.Quote(fmt.Sprint("out", i, ".", j))}}
				part = llm.Part{Kind: llm.ToolResultPart, Result: &llm.ToolResult{CallID: id, Parts: output}}
			}
			message.Parts = append(message.Parts, part)
		}
		request.Messages = append(request.Messages, message)
	}
	return request
}

func script(request *llm.Request) string {
	var turns []string
	for _, message := range request.Messages {
		var words []string
		for _, part := range message.Parts {
			switch {
			case part.Call != nil:
				words = append(words, "+"+part.Call.ID)
			case part.Result != nil && part.Result.IsError:
				words = append(words, "="+part.Result.CallID+"(none)")
			case part.Result != nil:
				words = append(words, "="+part.Result.CallID+"("+part.Result.Parts[0].Text.Text()+")")
			case part.Text != strayResult:
				words = append(words, part.Text.Text())
			}
		}
		turns = append(turns, "UAS"[message.Role:][:1]+":"+strings.Join(words, ","))
	}
	return strings.Join(turns, " ")
}

func TestASoundRequestIsReturnedAsItIs(t *testing.T) {
	request := conversation("S:rules U:hi A:ok,+a A:+b U:=a U:=b,more A:done")
	request.Tools = []llm.Tool{{Name: "run"}}
	call := &llm.ToolCall{Name: "run"}
	if carried, restore := Carry(request, llm.Gemini); carried != request || restore(call) != call {
		t.Error("a request with nothing to mend was copied")
	}
}

func TestCallsAndResultsArePaired(t *testing.T) {
	for given, want := range map[string]string{
		"A:+a U:stop":               "A:+a U:=a(none) U:stop",
		"A:+a":                      "A:+a U:=a(none)",
		"U:=a,hi":                   "U:out0.0,hi",
		"A:+a U:=a,=a":              "A:+a U:=a(out1.0) U:out1.1",
		"A:+a U:hi,=a":              "A:+a U:=a(out1.1) U:hi",
		"A:+a S:note U:=a":          "A:+a U:=a(out2.0) S:note",
		"A:+a A:+b U:=b U:=a":       "A:+a A:+b U:=a(out3.0),=b(out2.0)",
		"A:+a U:wait A:sure U:=a":   "A:+a U:=a(out3.0) U:wait A:sure",
		"A:+a U:=a A:+a U:=a":       "A:+a U:=a(out1.0) A:+a_2 U:=a_2(out3.0)",
		"A:+a U:no A:+a U:=a":       "A:+a U:=a(none) U:no A:+a_2 U:=a_2(out3.0)",
		"A:+,+ U:=,=":               "A:+call,+call_2 U:=call(out1.0),=call_2(out1.1)",
		"A:+a_2,+a,+a U:=a,=a_2,=a": "A:+a_2,+a,+a_3 U:=a_2(out1.1),=a(out1.0),=a_3(out1.2)",
	} {
		if carried, _ := Carry(conversation(given), llm.Anthropic); script(carried) != want {
			t.Errorf("%s\n\tgot  %s\n\twant %s", given, script(carried), want)
		}
	}
}

func TestAnyHistoryComesOutPairedWithNothingLost(t *testing.T) {
	turn := rapid.StringMatching(`S:s|U:(t|=[ab]?)(,(t|=[ab]?)){0,2}|A:(t|\+[ab]?)(,(t|\+[ab]?)){0,2}`)
	output := regexp.MustCompile(`out\d+\.\d`)
	rapid.Check(t, func(t *rapid.T) {
		given := strings.Join(rapid.SliceOfN(turn, 1, 8).Draw(t, "turns"), " ")
		request := conversation(given)
		carried, _ := Carry(request, llm.Chat)
		if !reflect.DeepEqual(request, conversation(given)) {
			t.Fatal("the request was changed")
		}
		if again, _ := Carry(carried, llm.Chat); again != carried {
			t.Fatalf("not paired: %s", script(carried))
		}
		before, after := output.FindAllString(script(request), -1), output.FindAllString(script(carried), -1)
		slices.Sort(after)
		if !slices.Equal(before, after) {
			t.Fatalf("results %v became %v", before, after)
		}
	})
}

func patchRequest() *llm.Request {
	return &llm.Request{
		Tools: []llm.Tool{
			{
				Namespace:     "files",
				Name:          "patch",
				Description:   `"Edits."`,
				Custom:        true,
				Grammar:       "start: LINE+",
				GrammarSyntax: "lark",
			},
		},
		ToolChoice: llm.ToolChoice{Mode: llm.ToolsNamed, Name: "patch"},
		Messages: []llm.Message{
			{
				Role: llm.Assistant,
				Parts: []llm.Part{
					{
						Kind: llm.ToolCallPart,
						Call: &llm.ToolCall{ID: "a", Namespace: "files", Name: "patch", Custom: true, Arguments: "+\"x\"\n"},
					},
				},
			},
			{Role: llm.User, Parts: []llm.Part{{Kind: llm.ToolResultPart, Result: &llm.ToolResult{CallID: "a"}}}},
		},
	}
}

func TestACustomToolBecomesAFunctionAndComesBack(t *testing.T) {
	request := patchRequest()
	carried, restore := Carry(request, llm.Anthropic)
	tool, past := carried.Tools[0], carried.Messages[0].Parts[0].Call
	if tool.Name != "files__patch" || tool.Namespace != "" || tool.Custom || !json.Valid([]byte(tool.Schema)) ||
		carried.ToolChoice.Name != tool.Name {
		t.Errorf("tool %+v, choice %+v", tool, carried.ToolChoice)
	}
	if text := tool.Description.Text(); !strings.HasPrefix(text, "Edits.") ||
		!strings.HasSuffix(text, "lark grammar:\nstart: LINE+") {
		t.Errorf("description %q", text)
	}
	if want := (llm.ToolCall{ID: "a", Name: "files__patch", Arguments: `{"input":"+\"x\"\n"}`}); *past != want {
		t.Errorf("past call %+v", *past)
	}
	if !reflect.DeepEqual(request, patchRequest()) {
		t.Error("the request was changed")
	}

	want := *request.Messages[0].Parts[0].Call
	for _, answer := range []*llm.ToolCall{past, {ID: "a", Name: "patch", Arguments: `{"diff":"+\"x\"\n"}`}} {
		if got := restore(answer); *got != want {
			t.Errorf("restored %+v to %+v", *answer, *got)
		}
	}
	if invented := (llm.ToolCall{Name: "other", Arguments: `{"input":"x"}`}); *restore(&invented) != invented {
		t.Error("a call of an unknown tool was changed")
	}
	if same, _ := Carry(request, llm.Responses); same != request {
		t.Error("Responses takes custom and namespaced tools as they are")
	}
}

func TestAnyNamesFitAndComeBack(t *testing.T) {
	valid := regexp.MustCompile(`^[A-Za-z_][\w-]{0,63}$`)
	tool := rapid.Custom(func(t *rapid.T) llm.Tool {
		return llm.Tool{
			Namespace: rapid.SampledFrom([]string{"", "a", "a__", "a.b"}).Draw(t, "namespace"),
			Name:      rapid.StringMatching(`(a__)?(x{62})?[b1._é]{0,3}`).Draw(t, "name"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		tools := rapid.SliceOfDistinct(tool, rapid.ID).Draw(t, "tools")
		to := rapid.SampledFrom([]llm.Protocol{llm.Gemini, llm.Responses}).Draw(t, "protocol")
		carried, restore := Carry(&llm.Request{Tools: tools}, to)
		if again, _ := Carry(&llm.Request{Tools: tools}, to); !reflect.DeepEqual(carried, again) {
			t.Fatal("equal requests gave different names")
		}
		for i, shown := range carried.Tools {
			back := restore(&llm.ToolCall{Namespace: shown.Namespace, Name: shown.Name})
			if !valid.MatchString(shown.Name) || back.Name != tools[i].Name || back.Namespace != tools[i].Namespace {
				t.Fatalf("%+v was shown as %q and came back as %+v", tools[i], shown.Name, back)
			}
		}
	})
}

func TestSignaturesKeepWhatIsInUseWithinTheirBound(t *testing.T) {
	var signatures Signatures
	if signatures.Recall("kept") != "" {
		t.Error("an empty memory recalled something")
	}
	signatures.Remember("kept", "k")
	signatures.Remember("idle", "i")
	large := strings.Repeat("s", signatureBytes/100)
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			for i := range 100 {
				signatures.Remember(fmt.Sprint(writer, "-", i), large)
				signatures.Recall("kept")
			}
		})
	}
	writers.Wait()
	held := signatures.cache.Len()
	if signatures.Recall("kept") != "k" || signatures.Recall("idle") != "" || held != 100 {
		t.Errorf("kept %q, idle %q, %d held", signatures.Recall("kept"), signatures.Recall("idle"), held)
	}
}

func BenchmarkCarryASoundHistory(b *testing.B) {
	var turns strings.Builder
	for i := range 200 {
		fmt.Fprintf(&turns, "A:text,+call%d U:=call%d ", i, i)
	}
	request := conversation(turns.String())
	for b.Loop() {
		Carry(request, llm.Anthropic)
	}
}

func TestAFunctionBesideACustomToolKeepsItsArguments(t *testing.T) {
	call := &llm.ToolCall{ID: "a", Name: "read", Arguments: `{"path":"b"}`}
	carried, _ := Carry(&llm.Request{
		Tools:    []llm.Tool{{Name: "patch", Custom: true}},
		Messages: []llm.Message{{Role: llm.Assistant, Parts: []llm.Part{{Kind: llm.ToolCallPart, Call: call}}}},
	}, llm.Chat)
	if got := carried.Messages[0].Parts[0].Call; *got != *call {
		t.Errorf("carried %+v", got)
	}
}

func TestEachProtocolGetsTheStopsThatItTakes(t *testing.T) {
	request := &llm.Request{Stop: []llm.Quoted{`"a"`, `" "`, `"c"`, `"d"`, `"e"`, `"f"`}}
	for to, sent := range map[llm.Protocol]int{llm.Responses: 0, llm.Chat: 4, llm.Gemini: 5, llm.Anthropic: 5} {
		if fitted, others := FitStops(request, to); len(fitted.Stop) != sent || len(others) != 6-sent {
			t.Errorf("%s gets %s, and %s are left", to, fitted.Stop, others)
		}
	}
}
