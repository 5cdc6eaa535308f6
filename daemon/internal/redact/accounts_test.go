package redact

import (
	"regexp"
	"strings"
	"testing"
)

func TestAccountsAreTakenOut(t *testing.T) {
	// In each of these, exactly the part between « and » must go.
	for _, marked := range []string{
		"Rate limit for gpt in organization org-«AbC123xyz» on tokens per min: Limit 30000, Used 29937",
		"in organization `«org_01hq5k3v9»` service tier `on_demand`",
		"for your organization («7c9e6679-7425-40de-944b-e07fc1f90ae7») of 20,000 input tokens",
		"Your team «7c9e6679-7425-40de-944b-e07fc1f90ae7» has no credits",
		`Your account org-«9f8e7d» \u003cak-«f00ba4»\u003e is suspended`,
		`{"error":{"code":402},"user_id":"«someone»"}`,
		`{"raw":"{\"account_id\": \"«acme»\", \"userId\": «4711»}"}`,
		"Project `«my-app»` is not allowed to use `projects/«my-app»/locations/us/models/claude@20240229`",
		`for consumer 'project_number:«123456789012»'.`,
		"see https://console.example/api?project=«my-app»&x=1",
		"arn:aws:iam::«123456789012:user/alice» is not authorized",
		"/subscriptions/«0a1b»/resourceGroups/«prod»/providers",
		`Ask\n«zoë.o+x@mail.example.co.uk».`,
		`{"request_id":"7c9e6679-7425-40de-944b-e07fc1f90ae7","code":"user_not_found","param":"user_location","type":"organization_quota"}`,
		"Your organization must be verified. This would exceed your account's limit; see https://x.example/account/rate-limits",
		"messages.3: role 'user' 'content' must not be empty",
	} {
		text := strings.NewReplacer("«", "", "»", "").Replace(marked)
		want := regexp.MustCompile("«.*?»").ReplaceAllString(marked, Redacted)
		if got := Accounts(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if got := Accounts("Incorrect key: sk-proj-Ab1************wxyz."); got != "Incorrect key: sk-p…wxyz." {
		t.Error(got)
	}
}
