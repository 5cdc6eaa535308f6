package explain

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unicode"

	utf "golang.org/x/text/encoding/unicode"

	"github.com/belay-llm/belay/protocol/llm"
)

var now = time.Date(2026, 5, 4, 12, 0, 0, 0, time.UTC)

const limited = "HTTP/2 429 \r\ncontent-type: application/json\r\nretry-after: 7\r\n\r\n" + `{"error":{"message":"Slow down."}}`

func TestEveryWayOfPrintingAResponseReadsTheSame(t *testing.T) {
	inUTF16, _ := utf.UTF16(utf.LittleEndian, utf.UseBOM).NewEncoder().String(limited)
	for name, input := range map[string]string{
		"HTTP/2":           limited,
		"HTTP/1.1 and LF":  strings.NewReplacer("\r", "", "HTTP/2 429 ", "HTTP/1.1 429 Too Many Requests").Replace(limited),
		"100 Continue":     "HTTP/1.1 100 Continue\r\n\r\n" + limited,
		"proxy":            "HTTP/1.1 200 Connection established\r\nProxy-Agent: squid\r\n\r\nHTTP/1.1 100 Continue\r\n\r\n" + limited,
		"followed":         "HTTP/1.1 307 Temporary Redirect\r\nLocation: /v1\r\nRetry-After: 99\r\n\r\n" + limited,
		"with its command": "$ curl -i https://api.example/v1\n" + limited + "\n",
		"no blank line":    strings.Replace(limited, "\r\n\r\n", "\n", 1),
		"coloured":         strings.Replace(limited, "retry-after", "\x1b[1mretry-after\x1b[0m", 1),
		"byte-order mark":  "\uFEFF" + limited,
		"UTF-16":           inUTF16,
		"verbose": "* Connected to api.example\n> POST /v1 HTTP/2\n> retry-after: 1\n>\n} [12 bytes data]\n< HTTP/2 429\n< retry-after: 7\n<\n" +
			"{ [34 bytes data]\n" + `{"error":{"message":"Slow down."}}` + "\n* Connection #0 left intact",
	} {
		got, err := Read([]byte(input), now)
		if err != nil || got.Class != llm.ClassRateLimit || got.Wait != 7*time.Second || got.Message != "Slow down." {
			t.Errorf("%s: got %+v, %v", name, got.Failure, err)
		}
	}
}

func TestPastedErrors(t *testing.T) {
	for _, c := range []struct {
		class  llm.Class
		waitMs int64
		input  string
	}{
		{"quota", 0, "Traceback (most recent call last):\n  File \"a.py\", line 429, in ask\n    raise_if_overloaded(status=503)\n" +
			`openai.RateLimitError: Error code: 429 - {'error': {'message': "You've no credit left.", 'param': None, 'code': 'insufficient_quota'}}`},
		{"rate_limit", 1500, "RateLimitError: 429 Too fast. Please try again in 1.5s.\n    at APIError.generate (/app/error.js:63:20)"},
		{"rate_limit", 20000, "Error: 429 status code (no body)\n    at run (/app/a.js:1:2) {\n  status: 429,\n  headers: { 'retry-after': '20' }\n}"},
		{"overloaded", 0, `⎿  API Error (529 {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}) · Retrying in 4 seconds… (attempt 3/10)`},
		{"context_overflow", 0, "API Error: 400 {\"type\":\"error\",\"error\":{\"message\":\"prompt is\n     too long: 401 tokens > 400 maximum\"}}"},
		{"rate_limit", 11000, "■ stream disconnected before completion: Rate limit reached. Please try again in 11s."},
		{"server", 0, "unexpected status 502 Bad Gateway: <html><title>502</title></html>"},
		{"server", 0, "503 no healthy upstream"},
		{"server", 0, "no healthy upstream"},
		{"auth", 0, "Request failed with status code 401"},
		{"auth", 0, "curl: (56) CONNECT tunnel failed, response 407"},
		{"permission", 0, "[GoogleGenerativeAI Error]: Error fetching from https://g.example/v1: [403 Forbidden] Denied"},
		{"not_found", 0, "anthropic.NotFoundError: model: claude-9"},
		{"rate_limit", 0, "An error occurred (ThrottlingException) when calling the InvokeModel operation: Too many tokens"},
		{"rate_limit", 9000, `{"error":{"code":429,"message":"Busy key","details":[{"retryDelay":"9s"}]}}`},
		{"overloaded", 0, "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}"},

		{"network", 0, "Error: connect ECONNREFUSED 127.0.0.1:443"},
		{"network", 0, "TypeError: fetch failed\n  cause: Error: getaddrinfo ENOTFOUND api.example"},
		{"network", 0, "curl: (7) Failed to connect to api.example port 443 after 502 ms"},
		{"network", 0, "openai.APIConnectionError: Connection error."},
		{"network", 0, `Post "https://api.example/v1": dial tcp: lookup api.example: no such host`},
		{"timeout", 0, "APIConnectionTimeoutError: Request timed out."},
		{"timeout", 0, "context deadline exceeded"},
		{"stream_cut", 0, "TypeError: terminated"},
		{"stream_cut", 0, "httpx.RemoteProtocolError: peer closed connection without sending complete message body (incomplete chunked read)"},
		{"stream_cut", 0, "HTTP/2 200\n\ndata: {\"choices\":[{\"delta\":{\"content\":\"Hel\"},\"finish_reason\":null}]}\n\n"},
		{"tls", 0, "Connection error. SELF_SIGNED_CERT_IN_CHAIN"},
		{"tls", 0, "ssl.SSLCertVerificationError: [SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed (_ssl.c:1006)"},
		{"tls", 0, "HTTP/1.1 200 Connection established\r\n\r\ncurl: (60) SSL certificate problem: unable to get local issuer certificate"},
		{"bad_response", 0, `SyntaxError: Unexpected token '<', "<!DOCTYPE "... is not valid JSON`},
		{"bad_response", 0, "HTTP/1.1 200 OK\n\n<html><title>Sign in</title></html>"},
		{"unknown", 0, "the 500 monkeys were purple"},
	} {
		got, err := Read([]byte(c.input), now)
		if err != nil {
			t.Errorf("%q: %v", c.input, err)
		} else if summary := got.Summary(); summary.Class != c.class || summary.WaitMs != c.waitMs {
			t.Errorf(
				"%q: got %s after %d ms (%s), want %s after %d ms",
				c.input,
				summary.Class,
				summary.WaitMs,
				got.Reason,
				c.class,
				c.waitMs,
			)
		}
	}
}

func TestInputWithoutAFailureIsAnError(t *testing.T) {
	for input, want := range map[string]error{
		"":            ErrEmpty,
		"\uFEFF \r\n": ErrEmpty,
		"HTTP/2 200\n\n" + `{"choices":[{"message":{"content":"rate limit"},"finish_reason":"stop"}]}`: ErrNoFailure,
		"HTTP/2 200\n\nevent: message_stop\ndata: {\"type\":\"message_stop\"}\n":                       ErrNoFailure,
	} {
		if _, err := Read([]byte(input), now); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", input, err, want)
		}
	}
}

func TestTextShowsTheWaitAndWhatBelayWouldDo(t *testing.T) {
	for input, want := range map[string]string{
		limited: "Wait        7s\n",
		"400 Unsupported parameter: 'temperature'": "mended",
		"400 messages is required":                 "at once",
	} {
		if got, _ := Read([]byte(input), now); !strings.Contains(got.Text(), want) {
			t.Errorf("%q lacks %q:\n%s", input, want, got.Text())
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(limited))
	f.Add([]byte(`Error code: 400 - {'error': {'message': 'a\x1b]0;b\nClass forged'}}`))
	f.Fuzz(func(t *testing.T, input []byte) {
		got, err := Read(input, now)
		if err != nil {
			return
		}
		text := got.Text()
		if strings.Contains(text, "\nClass") ||
			strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Errorf("pasted text acts on the terminal: %q", text)
		}
	})
}

func TestAWaitIsRoundedUp(t *testing.T) {
	explanation := Explanation{Failure: &llm.Failure{Class: llm.ClassRateLimit, Wait: 1200 * time.Microsecond}}
	if got := explanation.Summary().WaitMs; got != 2 {
		t.Errorf("1.2 ms became %d ms", got)
	}
}
