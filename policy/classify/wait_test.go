package classify

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/belay-llm/belay/protocol/llm"
)

const (
	ms     = time.Millisecond
	second = time.Second
)

func TestWaitsInHeaders(t *testing.T) {
	const anHourSlow = "Mon, 04 May 2026 11:00:00 GMT"
	for _, c := range []struct {
		want   time.Duration
		header http.Header
	}{
		{7 * second, headers("retry-after", " 7 ")},
		{2500 * ms, headers("retry-after", "2.5")},
		{9 * second, headers("retry-after", "3", "retry-after", "9")},
		{90 * second, headers("retry-after", "1m30s")},
		{1250 * ms, headers("retry-after", "2", "retry-after-ms", "1250")},
		{2 * second, headers("retry-after", "2", "retry-after-ms", "soon")},
		{40 * second, headers("retry-after", "Mon, 04 May 2026 12:00:40 GMT")},
		{40 * second, headers("retry-after", "Monday, 04-May-26 12:00:40 GMT")},
		{40 * second, headers("retry-after", "Mon, 04 May 2026 11:00:40 GMT", "date", anHourSlow)},
		{0, headers("retry-after", anHourSlow)},
		{0, headers("retry-after", "-5")},
		{0, headers("retry-after", "NaN")},
		{maxWait, headers("retry-after", strings.Repeat("9", 400))},
		{maxWait, headers("retry-after", "999999999")},

		{30 * second, headers("x-ratelimit-reset", fmt.Sprint(now.Unix()+30))},
		{30 * second, headers("x-ratelimit-reset", fmt.Sprint(now.UnixMilli()+30_000), "x-ratelimit-remaining", "0")},
		{12 * second, headers("ratelimit-reset", "12")},
		{2 * second, headers("x-ratelimit-remaining-tokens", "0", "x-ratelimit-reset-tokens", "2s",
			"x-ratelimit-remaining-requests", "8", "x-ratelimit-reset-requests", "6m0s")},
		{6 * time.Minute, headers("x-ratelimit-remaining-tokens", "0", "x-ratelimit-reset-tokens", "2s",
			"x-ratelimit-remaining-requests", "0", "x-ratelimit-reset-requests", "6m0s")},
		{0, headers("x-ratelimit-remaining-tokens", "50", "x-ratelimit-reset-tokens", "2s")},
		{20 * second, headers("anthropic-ratelimit-output-tokens-remaining", "0", "anthropic-ratelimit-output-tokens-reset", "2026-05-04T12:00:20Z")},
		{time.Hour, headers("x-codex-primary-used-percent", "100.0", "x-codex-primary-reset-after-seconds", "3600",
			"x-codex-secondary-used-percent", "40", "x-codex-secondary-reset-after-seconds", "90000")},
	} {
		if got := Response(Reply{Status: 429, Header: c.header, Now: now}).Wait; got != c.want {
			t.Errorf("%v: got %v, want %v", c.header, got, c.want)
		}
	}
}

func TestResetHeadersAreNoWaitForOtherFailures(t *testing.T) {
	if got := Response(Reply{Status: 500, Header: headers("x-ratelimit-reset", "50"), Now: now}).Wait; got != 0 {
		t.Errorf("got %v", got)
	}
}

var bodyWaits = map[string]time.Duration{
	saying("Try again in 250ms."):                                 250 * ms,
	saying("Try again in 2m3.5s. More: 5 hours"):                  123500 * ms,
	saying("Please retry after 1 minute and 5 seconds"):           65 * second,
	saying("Wait for about 8 sec, then retry"):                    8 * second,
	saying("Try again in a minute"):                               time.Minute,
	saying("It resets in 1 day, 2 hours"):                         26 * time.Hour,
	saying("The quota will be replenished in 00:02:05."):          125 * second,
	saying("The limit resets at: 2026-05-04 12:00:45 UTC"):        45 * second,
	saying("You regain access on 2026-05-05 at 00:00 UTC."):       12 * time.Hour,
	saying("It will reset at 2026-05-04T20:01:00+08:00"):          time.Minute,
	saying("限额将在 2026-05-04 21:00:00 重置"):                         time.Hour,
	saying("请在30秒后重试"):                                            30 * second,
	saying("15秒後に再試行してください"):                                      15 * second,
	saying("Повторите через 20 секунд"):                           20 * second,
	saying("upstream said b'{'retry_after': 4}'"):                 4 * second,
	saying(`{"error":{"details":[{"retryDelay":"6s"}]}}`):         6 * second,
	`{"message":"Retry in 6.4s","details":[{"retryDelay":"6s"}]}`: 6400 * ms,
	`{"retryDelay":{"seconds":3,"nanos":500000000}}`:              3500 * ms,
	`{"retry_after_ms":800}`:                                      800 * ms,
	`{"resets_at":1,"resets_in_seconds":70}`:                      70 * second,
	fmt.Sprintf(`{"resets_at":%d}`, now.Unix()+70):                70 * second,

	fmt.Sprintf(`{"headers":{"X-RateLimit-Remaining":"0","X-RateLimit-Reset":"%d"}}`, now.UnixMilli()+9000): 9 * second,

	saying("Try again at May 5th, 2026 3:05 PM UTC."):       27*time.Hour + 5*time.Minute,
	saying("It resets on 6 May 2026 at 00:00 GMT"):          36 * time.Hour,
	saying("Your limit resets May 5, 3pm (UTC)"):            27 * time.Hour,
	saying("It resets Jan 1 at 12:00 UTC"):                  242 * 24 * time.Hour,
	saying("Resets on Tuesday, May 5, 2026 at 9:00 AM PDT"): 28 * time.Hour,
	saying("The limit resets 11am (UTC)"):                   23 * time.Hour,
	saying("The limit resets at 14:30 UTC+02:00"):           30 * time.Minute,
	saying("It resets at midnight UTC."):                    12 * time.Hour,
	saying("Try again at 3:05 PM."):                         0,
	saying("It resets 3pm (Mars/Olympus)"):                  0,
	saying("Retry in 99999999999999999999 hours"):           maxWait,
	saying("Only 5 calls in 60 seconds."):                   0,
	saying("Access may take 15 minutes to apply."):          0,
	saying("Please wait a moment, or retry 3 times."):       0,
	saying("Try again in 2 months"):                         0,
	saying("It resets at 2026-05-04 13:00:00"):              0,
}

func TestWaitsInBodies(t *testing.T) {
	for body, want := range bodyWaits {
		if got := Response(Reply{Status: 429, Body: body, Now: now}).Wait; got != want {
			t.Errorf("%s: got %v, want %v", body, got, want)
		}
	}
}

func TestAnnounced(t *testing.T) {
	for _, c := range []struct {
		header http.Header
		want   Allowance
	}{
		{nil, Allowance{}},
		{
			headers("x-ratelimit-limit-requests", "60", "x-ratelimit-remaining-requests", "59", "x-ratelimit-reset-requests", "1s",
				"x-ratelimit-remaining-tokens", "900"),
			Allowance{Requests: Bucket{true, 60, 59, second}, Tokens: Bucket{Known: true, Remaining: 900}},
		},
		{
			headers("anthropic-ratelimit-tokens-remaining", "900", "anthropic-ratelimit-input-tokens-limit", "800",
				"anthropic-ratelimit-input-tokens-remaining", "0", "anthropic-ratelimit-input-tokens-reset", "2026-05-04T11:00:30Z",
				"date", "Mon, 04 May 2026 11:00:00 GMT"),
			Allowance{Tokens: Bucket{true, 800, 0, 30 * second}},
		},
		{headers("x-ratelimit-limit-tokens", "-1", "x-ratelimit-remaining-tokens", "-1"), Allowance{}},
		{headers("x-ratelimit-limit-tokens", "0", "x-ratelimit-remaining-tokens", "0"), Allowance{}},
		{headers("x-ratelimit-remaining-tokens", "plenty"), Allowance{}},
	} {
		if got := Announced(c.header, now); got != c.want {
			t.Errorf("%v: got %+v, want %+v", c.header, got, c.want)
		}
	}
}

func FuzzWait(f *testing.F) {
	for _, seed := range []string{"1.5", "6m0s", "1777896030000", "2026-05-04T12:00:20Z", "Mon, 04 May 2026 12:00:40 GMT", "30秒后"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, name := range []string{"retry-after", "retry-after-ms", "x-ratelimit-reset"} {
			header := headers(name, value, "x-ratelimit-remaining", "0")
			checkSound(t, Reply{Status: 429, Header: header, Now: now})
			if reset := Announced(header, now).Requests.Reset; reset < 0 || reset > maxWait {
				t.Errorf("reset %v", reset)
			}
		}
		checkSound(t, Reply{Status: 429, Body: "Try again in " + value, Now: now})
	})
}

func BenchmarkAnnounced(b *testing.B) {
	header := headers(
		"x-ratelimit-limit-requests",
		"60",
		"x-ratelimit-remaining-requests",
		"59",
		"x-ratelimit-reset-requests",
		"1s",
		"x-ratelimit-limit-tokens",
		"9000",
		"x-ratelimit-remaining-tokens",
		"900",
		"x-ratelimit-reset-tokens",
		"6m0s",
	)
	for b.Loop() {
		Announced(header, now)
	}
}

func TestAQuotaGivesTheTimeToItsReset(t *testing.T) {
	const wait = 3 * time.Hour
	at, later := fmt.Sprint(now.Add(wait).Unix()), fmt.Sprint(now.Add(50*time.Hour).Unix())
	codex := []string{
		"X-Codex-Primary-Used-Percent", "100.0", "X-Codex-Primary-Reset-At", at,
		"X-Codex-Secondary-Used-Percent", "41", "X-Codex-Secondary-Reset-At", later,
	}
	claude := []string{
		"Anthropic-Ratelimit-Unified-Status", "rejected", "Anthropic-Ratelimit-Unified-Reset", at,
		"Anthropic-Ratelimit-Unified-5h-Status", "rejected", "Anthropic-Ratelimit-Unified-5h-Reset", at,
		"Anthropic-Ratelimit-Unified-7d-Status", "allowed", "Anthropic-Ratelimit-Unified-7d-Reset", later,
	}
	capped := []string{"Retry-After", "60"}
	for _, reply := range []Reply{
		{Status: 429, Body: `{"error":{"type":"usage_limit_reached","resets_at":` + at + `}}`},
		{Status: 429, Body: `{"error":{"type":"usage_limit_reached","resets_in_seconds":10800}}`, Header: headers(capped...)},
		{Status: 200, Body: `{"type":"error","error":{"type":"usage_limit_reached","resets_at":` + at + `}}`},
		{Status: 429, Header: headers(codex...)},
		{Status: 429, Header: headers(append(codex, capped...)...)},
		{Status: 429, Header: headers(claude...)},
		{Status: 429, Header: headers("Anthropic-Ratelimit-Unified-Reset", at)},
		{Status: 400, Body: saying("You have reached your usage limits, and regain access on 2026-05-04 at 15:00 UTC.")},
		{Status: 403, Body: saying("The weekly limit is used up. It resets May 4 at 3pm UTC.")},
	} {
		reply.Now = now
		if got := Response(reply); got.Class != llm.ClassQuota || got.Wait != wait {
			t.Errorf("%+v: got %s, and a wait of %s", reply, got.Class, got.Wait)
		}
	}
}
