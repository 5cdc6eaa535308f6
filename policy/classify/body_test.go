package classify

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/belay-llm/belay/protocol/llm"
)

func TestEveryEnvelopeGivesTheSameMessage(t *testing.T) {
	const message = "The credit is used up."
	for _, body := range []string{
		`{"error":{"message":"%"}}`,
		`{"type":"error","error":{"type":"api_error","message":"%"}}`,
		`[{"error":{"message":"%","details":[{"message":"more"}]}}]`,
		`{"error":"%","code":"denied"}`,
		`{"object":"error","message":"%"}`,
		`{"Message":"%"}`,
		`{"title":"Bad Request","detail":"%"}`,
		`{"detail":{"error":{"message":"%"}}}`,
		`{"errors":[{"code":7,"message":"%"}],"success":false}`,
		`{"code":9,"msg":"%"}`,
		`{"base_resp":{"status_code":1008,"status_msg":"%"}}`,
		`{"type":"response.failed","response":{"instructions":"overloaded","error":{"message":"%"}}}`,
		`{"error":{"message":"{\"error\":{\"message\":\"{\\\"message\\\":\\\"%\\\"}\"}}"}}`,
		`{"error":{"message":"%","cut":"off`,
		"\uFEFF\n\n" + `{"error":{"message":"%"}}`,
		`"%"`,
		"%\n",
		": hello\r\n\r\ndata: {\"choices\":[]}\r\n\r\nevent: error\r\ndata: {\"message\":\r\ndata: \"%\"}\r\n\r\ndata: [DONE]\r\n\r\n",
		"data: {\"candidates\":[]}\n\n{\n  \"error\": {\n    \"message\": \"%\"\n  }\n}\n",
	} {
		for _, status := range []int{200, 400, 429} {
			got := Response(Reply{Status: status, Body: strings.Replace(body, "%", message, 1)})
			if got.Class != llm.ClassQuota || got.Message != message {
				t.Errorf("%d %s: got %s, %q", status, body, got.Class, got.Message)
			}
		}
	}
}

func TestMessages(t *testing.T) {
	for _, c := range []struct {
		reply Reply
		want  string
	}{
		{Reply{Status: 502, Body: "<html><head><style>p{}</style><TITLE>Edge\n &amp; origin</TITLE></head>text</html>"}, "Edge & origin"},
		{Reply{Status: 403, Body: "<body><script>if (a<b) go()</script><h1>Blocked</h1> <p>by IT</p>"}, "Blocked by IT"},
		{Reply{Status: 400, Body: `{"error":{"message":"Upstream failed","metadata":{"raw":"{\"message\":\"No.\"}"}}}`}, "Upstream failed: No."},
		{Reply{Status: 422, Body: `{"detail":[{"msg":"Field required","loc":["body","messages",0]}]}`}, "body.messages.0: Field required"},
		{Reply{Status: 400, Body: `{"fault":"odd"}`}, `{"fault":"odd"}`},
		{Reply{Status: 403, Body: `<!-- a > b --><p title="x>y">Blocked</p>`}, "Blocked"},
		{Reply{Status: 503}, "503 Service Unavailable"},
		{Reply{Status: 302, Header: headers("location", "https://sso.example/in?token=secret")}, "302 Found to https://sso.example/in"},
		{Reply{Status: 200, Body: `{"answer":"private code"}`}, "the provider's reply was not an answer"},
	} {
		if got := Response(c.reply).Message; got != c.want {
			t.Errorf("%s: got %q, want %q", c.reply.Body, got, c.want)
		}
	}
}

func TestFieldsAreTheProvidersOwn(t *testing.T) {
	body := `{"error":{"message":"No.","type":"t","code":"c","param":"p"},"request_id":"in-body"}`
	want := llm.Failure{
		Class:     llm.ClassInvalidRequest,
		Status:    400,
		Message:   "No.",
		Type:      "t",
		Code:      "c",
		Param:     "p",
		RequestID: "in-body",
		Body:      body,
	}
	if got := Response(Reply{Status: 400, Body: body}); *got != want {
		t.Errorf("got %+v", *got)
	}
	inHeader := Reply{Status: 400, Body: body, Header: headers("request-id", "in-header")}
	if got := Response(inHeader); got.RequestID != "in-header" {
		t.Errorf("request id %q", got.RequestID)
	}
	if got := Response(Reply{Status: 400, Body: `{"request_id":"a\r\nSet-Cookie: b"}`}); got.RequestID != "" {
		t.Errorf("request id %q is not fit for a header", got.RequestID)
	}
	for _, unfit := range []string{`{"message":"No."}`, `[` + body + `]`, body[:len(body)-1], "No."} {
		if got := Response(Reply{Status: 400, Body: unfit}); got.Body != "" {
			t.Errorf("kept %q, which a client cannot read as an error", got.Body)
		}
	}
}

func TestStatusForTheClient(t *testing.T) {
	for _, c := range []struct {
		sent int
		body string
		want int
	}{
		{524, "", 524},
		{407, "", 502},
		{301, "", 502},
		{200, "<html>", 502},
		{200, `{"error":{"code":429,"message":"No."}}`, 429},
		{200, `{"error":{"code":"503","message":"No."}}`, 503},
		{200, `{"error":{"type":"overloaded_error"}}`, 529},
		{200, `{"error":{"code":1113,"message":"No."}}`, 502},
		{200, `{"error":{"code":"content_filter"}}`, 400},
		{500, `{"error":{"code":429,"message":"No."}}`, 500},
		{413, "", 400},
	} {
		if got := Response(Reply{Status: c.sent, Body: c.body}).Status; got != c.want {
			t.Errorf("%d %s: got %d, want %d", c.sent, c.body, got, c.want)
		}
	}
}

var hostileBodies = map[string]string{
	"long message": saying(strings.Repeat("é context token limit ", 1<<16)),
	"deep arrays":  strings.Repeat("[", 1<<20),
	"deep objects": strings.Repeat(`{"error":`, 1<<17),
	"many values":  `{"errors":[` + strings.Repeat(`{"message":"{\"a\":\"b\"}"},`, 1<<16),
	"many events":  strings.Repeat("data: {\"error\":1}\n\n", 1<<16),
	"many links":   saying(strings.Repeat("://a ", 1<<18)),
	"many tags":    "<html>" + strings.Repeat("<b>", 1<<18),
	"many digits":  "retry in " + strings.Repeat("9", 1<<20) + "s",
}

func checkSound(t *testing.T, reply Reply) {
	t.Helper()
	got := Response(reply)
	switch {
	case advice[got.Class] == "" || !isErrorStatus(got.Status):
		t.Errorf("class %q, status %d", got.Class, got.Status)
	case got.Class == llm.ClassUnknown && reply.Status >= 300:
		t.Errorf("status %d is unknown", reply.Status)
	case got.Message == "" || len(got.Message) > maxMessage || !utf8.ValidString(got.Message):
		t.Errorf("message of %d bytes: %.80q", len(got.Message), got.Message)
	case got.Wait < 0 || got.Wait > maxWait:
		t.Errorf("wait %v", got.Wait)
	case got.Body != "" && (len(got.Body) > maxBody || !json.Valid([]byte(got.Body))):
		t.Errorf("body of %d bytes: %.80q", len(got.Body), got.Body)
	}
}

func TestHugeBodiesGiveBoundedFailures(t *testing.T) {
	for name, body := range hostileBodies {
		t.Run(name, func(t *testing.T) { checkSound(t, Reply{Status: 400, Body: body, Now: now}) })
	}
}

func FuzzBody(f *testing.F) {
	for _, e := range examples {
		f.Add(uint16(e.status-200), e.body)
	}
	f.Fuzz(func(t *testing.T, status uint16, body string) {
		checkSound(t, Reply{Status: 200 + int(status%800), Body: body, Now: now})
	})
}

func BenchmarkResponse(b *testing.B) {
	run := func(name string, reply Reply) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_ = Response(reply)
			}
		})
	}
	run(
		"rate limit",
		Reply{Status: 429, Body: saying("Limit of 9000 tokens per minute reached. Please try again in 1.5s.")},
	)
	run(
		"no rule matches",
		Reply{Status: 400, Body: saying("The value given for 'temperature' must lie between 0 and 2, but it was 3.")},
	)
	for name, body := range hostileBodies {
		run(name, Reply{Status: 400, Body: body})
	}
}

func TestARequestIDTooLongForAHeaderIsDropped(t *testing.T) {
	if got := RequestID(headers("x-request-id", strings.Repeat("a", maxName+1))); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestAProgramsOwnWordsForAFault(t *testing.T) {
	for text, want := range map[string]llm.Class{
		"x509: certificate signed by unknown authority": llm.ClassTLS,
		"context deadline exceeded":                     llm.ClassTimeout,
		"Error: Premature close":                        llm.ClassStreamCut,
		"connect ECONNREFUSED 127.0.0.1:1":              llm.ClassNetwork,
		"SyntaxError: Unexpected token '<'":             llm.ClassBadResponse,
		"All tests passed.":                             "",
	} {
		if got, _ := Printed(text); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}
