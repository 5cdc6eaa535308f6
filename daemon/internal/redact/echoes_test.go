package redact

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const model = "a-model-with-a-very-long-name-20260101"

func requestOf(prompt string) []byte {
	message := map[string]string{"role": "user", "content": prompt}
	request, _ := json.Marshal(map[string]any{"model": model, "max_tokens": 128000, "messages": []any{message}})
	return request
}

func scrubbed(prompt, text string) string {
	Echoes(requestOf(prompt), model, &text)
	return text
}

func each(format string) func(string) string {
	return func(text string) string {
		var out strings.Builder
		for _, b := range []byte(text) {
			fmt.Fprintf(&out, format, b)
		}
		return out.String()
	}
}

// Echoes knows only JSON's escapes. The others must fail its test of readability, as unlisted ones would.
var encodings = map[string]func(string) string{
	"as it is":    func(s string) string { return s },
	"upper case":  strings.ToUpper,
	"JSON":        func(s string) string { b, _ := json.Marshal(s); return string(b) },
	"ASCII JSON":  strconv.QuoteToASCII,
	"Python":      func(s string) string { return "{'content': '" + strings.ReplaceAll(s, "'", `\'`) + "'}" },
	"query":       url.QueryEscape,
	"path":        url.PathEscape,
	"HTML":        html.EscapeString,
	"all percent": each("%%%02X"),
	"all entity":  each("&#%d;"),
	"all hex":     each(`\x%02x`),
	"all octal":   each(`\%03o`),
	"byte list":   each("%d, "),
	"hex dump":    each("%02x "),
	"printable":   each("=%02X"),
	"hex":         func(s string) string { return hex.EncodeToString([]byte(s)) },
	"base32":      func(s string) string { return base32.StdEncoding.EncodeToString([]byte(s)) },
	"base64":      func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	"all \\u": func(s string) string {
		var out strings.Builder
		for _, r := range s {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
		return out.String()
	},
}

// Whatever the secret was, what is kept must not let it be told from another: nothing but marks is left of it.
func TestNoEncodingOfASecretSurvives(t *testing.T) {
	var names []string
	for name := range encodings {
		names = append(names, name)
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`zq[a-z]{6,10}[0-9]{0,3}|Zq[a-zäöж]{4}[!&<" ]zq[a-z]{4}|[一-龥]{4}`).Draw(t, "secret")
		prompt := rapid.SampledFrom([]string{"%s", "The config has password = \"%s\"", "x\n\t%s\n"}).Draw(t, "prompt")
		echo := secret
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(names), 1, 2).Draw(t, "encodings") {
			echo = encodings[name](echo)
		}
		got := scrubbed(fmt.Sprintf(prompt, secret), "Invalid value: "+echo+" (try again)")
		left, framed := strings.CutPrefix(strings.TrimSuffix(got, " (try again)"), "Invalid value: ")
		for w := range words(left) {
			framed = framed && strings.EqualFold(unescape(left[w.start:w.end]), "content")
		}
		if !framed || !strings.HasSuffix(got, " (try again)") {
			t.Fatalf("%q became %q", echo, got)
		}
	})
}

func TestEchoesAreCut(t *testing.T) {
	const prompt = "The config has password = \"swordfish99\"\n\tpin 12; do not send the file to them; 密码是芝麻"
	for text, want := range map[string]string{
		`{'input': [{'role': 'user', 'content': 'The config has password = "swordfish99"'}]}`: `{'input': [{'role': 'user', '[…]"'}]}`,
		"bad value: " + url.QueryEscape(prompt) + " here":                                     "bad value: […] here",
		`{"msg":"bad","input":"pin 12"}`:                                                      `{"msg":"bad","input":"[…]"}`,
		"Cannot read: do not send the file (line 1)":                                          "Cannot read: […] (line 1)",
		"input_value='The con...dfish', input_type=str":                                       "input_value='The […]', input_type=str",
		"too long: swordf": "too long: […]",
		"无效的请求:芝麻":         "无效的请求:[…]",
		`{"code":"tool_use_failed","failed_generation":"rm everything"}`: `{"code":"tool_use_failed","failed_generation":"[…]`,
	} {
		if got := scrubbed(prompt, text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestAProvidersOwnWordsStayBesideALongPrompt(t *testing.T) {
	prompt, err := os.ReadFile("echoes.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"No model " + model + ".",
		"max_tokens: 128000 > 64000. Use 'max_completion_tokens' instead.",
		"Rate limit reached: Limit 30000, Used 29937. Please try again in 9m38.016s, at 2026-12-27T09:18:00Z.",
		`{"type":"error","error":{"type":"overloaded_error"},"request_id":"req_011CT9xKq2LmZ8"}`,
		"litellm.APIConnectionError: OpenAIException - see https://platform.openai.com/docs/guides/rate-limits",
		`Das Kontingent ist erschöpft.\nBitte sp\u00e4ter (request id: 20261227abcDEF123)`,
		"当前分组上游负载已饱和,请稍后再试",
		"Cloudflare Ray ID: 8f2c1a9b7e3d4c5f",
	} {
		if got := scrubbed(string(prompt), text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func FuzzScrubKeepsItsTextsApart(f *testing.F) {
	f.Add("do not send the file", "error: do not", "send the file")
	f.Add("swordfish", `"failed_generation":"abc`, "id aB3xK9 swordfish")
	f.Fuzz(func(t *testing.T, prompt, first, second string) {
		wantFirst, wantSecond := scrubbed(prompt, first), scrubbed(prompt, second)
		Echoes(requestOf(prompt), model, &first, &second)
		if first != wantFirst || second != wantSecond {
			t.Fatalf("together %q and %q, alone %q and %q", first, second, wantFirst, wantSecond)
		}
	})
}

func BenchmarkEchoes(b *testing.B) {
	source, _ := os.ReadFile("echoes.go")
	request := requestOf(strings.Repeat(string(source), 80))
	b.SetBytes(int64(len(request)))
	for b.Loop() {
		text := `{"type":"error","error":{"type":"overloaded_error","message":"The server is overloaded."}}`
		Echoes(request, model, &text)
	}
}

func TestOnlyTellingHeadersAreKept(t *testing.T) {
	header := http.Header{
		"Set-Cookie":  {"s=1"},
		"Retry-After": {"3"},
		"Server":      {"edge\x1b[2J"},
		"Location":    {"https://sso.test/in?ticket=1"},
	}
	want := map[string]string{"retry-after": "3", "server": "edge[2J", "location": "https://sso.test/in"}
	if got := Headers(header, strings.Clone); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v", got)
	}
}

func TestURLsLoseTheirSecrets(t *testing.T) {
	for address, want := range map[string][2]string{
		"redis://me:pw@cache:1/0":             {"redis://me:***@cache:1/0", "redis://me@cache:1/0"},
		"redis://:pw@cache":                   {"redis://:***@cache", "redis://cache"},
		"me:p@w@proxy:1":                      {"http://me:***@proxy:1", "http://me@proxy:1"},
		"http://me:12/pw@proxy:1":             {"proxy:1", "proxy:1"},
		"http://sk-0123456789abcdef@proxy":    {"http://proxy", "http://proxy"},
		"https://h/v1?api-version=1&Code=abc": {"https://h/v1?api-version=1&Code=***", "https://h/v1?api-version=1&Code=abc"},
	} {
		if got := [2]string{URL(address), WithoutPassword(address)}; got != want {
			t.Errorf("%s became %q, want %q", address, got, want)
		}
	}
}
