package wording

import "testing"

func TestSpellingsBecomeOneText(t *testing.T) {
	for message, want := range map[string]Text{
		"RateLimitExceeded":             "rate limit exceeded",
		"RATE_LIMIT_EXCEEDED":           "rate limit exceeded",
		`  Rate-limit\nexceeded!`:       "rate limit exceeded",
		"APIError: 3 IDs":               "api error 3 ids",
		"It doesn’t, can't and cannot.": "it does not can not and can not",
		"20,000 of [1,8192], got -1.5":  "20000 of 1 8192 got minus 1.5",
		"gpt-4 must be <= 9":            "gpt 4 must be at most 9",
		"Prompt超长，请重试":                  "prompt 超长 请重试",
		"bad \xff\xfe byte\xff":         "bad byte",
	} {
		if got := Of(message); got != want {
			t.Errorf("Of(%q) = %q, want %q", message, got, want)
		}
	}
}

func TestPatterns(t *testing.T) {
	text := Of(
		"The prompt exceeds the window, by a margin so wide that the rest of this sentence is needed to describe it: 余额不足",
	)
	for pattern, want := range map[string]bool{
		"exceed":                  true,
		"exceed$":                 false,
		"xceeds":                  false,
		"不足":                      true,
		"input|prompt ~ window":   true,
		"window ~ prompt":         false,
		"prompt ~ describe":       false,
		"the ~ sentence ~ needed": true,
		"describe & prompt":       true,
		"describe & input":        false,
		"":                        false,
	} {
		if got := text.Says(pattern); got != want {
			t.Errorf("Says(%q) = %v", pattern, got)
		}
	}
}

func TestNearnessStopsAtTheEndOfAField(t *testing.T) {
	text := Of("invalid_request_error", "", "The api_key field is unknown")
	if text.Says("invalid ~ api key") || !text.Says("invalid & api key ~ unknown") {
		t.Errorf("in %q", text)
	}
}

func TestReadingOn(t *testing.T) {
	text := Of("Rate limit hit. Limit: 6,000; one of a, b")
	if number, found := text.NumberAfter("cap|limit"); number != 6000 || !found {
		t.Errorf("NumberAfter = %d, %v", number, found)
	}
	if _, found := text.NumberAfter("hit"); found {
		t.Error("found a number that does not follow straight on")
	}
	if rest := text.After("one of"); rest != " a b" {
		t.Errorf("After = %q", rest)
	}
}
