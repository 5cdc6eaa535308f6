package report

import (
	"regexp"
	"strings"
	"sync"
)

const redacted = "REDACTED"

// A secret is the first group of its pattern, where that passes the test.
type secret struct {
	pattern *regexp.Regexp
	test    func(string) bool
	replace func(string) string
}

const (
	owners = `(?:organi[sz]ation|org|account|team|project|workspace|subscription|tenant|customer|consumer|user|principal|billing[_ ]?account)`
	// start is a word's boundary that also holds after an escape in a JSON string.
	start = `(?:^|[^A-Za-z0-9_]|\\u[0-9a-fA-F]{4}|\\[nrt])`
	// opening is a quote or a bracket, as it is or escaped any number of times.
	opening = `(?:\\*["'` + "`" + `(\[<]|\\+u00(?:27|22|3[cC]))`
)

var secrets = sync.OnceValue(func() []secret {
	always := func(string) bool { return true }
	gone := func(string) string { return redacted }
	rule := func(pattern string, test func(string) bool) secret {
		return secret{regexp.MustCompile(pattern), test, gone}
	}
	return []secret{
		// A key that is not the call's own, or that the provider masked less than Belay does.
		{regexp.MustCompile(start + `((?:sk-|csk-|gsk_|xai-|AIza)[A-Za-z0-9_*-]{16,})`), looksLikeID, keyEnds},
		rule(`(?:\\u[0-9a-fA-F]{4}|\\[nrt])?([\pL\pN._%+-]+(?:@|%40|\\u0040)[\pL\pN-]+(?:\.[\pL\pN-]+)*\.\pL{2,})`, always),
		// JSON members, also inside a string: "user_id": "…"
		rule(
			`(?i)"(?:[a-z]+[_-])?(?:`+owners+`[_-]?(?:id|uuid|name|number|slug)|organi[sz]ation|account|consumer|project|uid|email)\\*"\s*:\s*\\*"([^"\\]+)`,
			always,
		),
		rule(`(?i)"(?:`+owners+`[_-]?(?:id|number)|uid)\\*"\s*:\s*(\d+)`, always),
		// Ids that say what they are: org-…, user_…
		rule(start+`(?:org|user|proj|acct|acc|team|wrkspc|cus|ak)[-_]([A-Za-z0-9][A-Za-z0-9_-]{3,})`, looksLikeID),
		// Cloud resource paths.
		rule(
			`\b(?:projects|organizations|subscriptions|resourceGroups|billingAccounts|tenants)\\?/([A-Za-z0-9][\w.:-]*)`,
			always,
		),
		rule(`\barn:aws[\w-]*:[\w-]*:[\w-]*:(\d{12}(?::(?:user|role|assumed-role)/[\w+=,.@/-]+)?)`, always),
		rule(`(?i)(?:[?&]|\\u0026|&amp;)`+owners+`(?:[_-]?id)?=([\w.-]+)`, always),
		// Ids in a sentence: "your organization (1234…)", "Project `my-app`"
		rule(
			`(?i)`+start+owners+`(?:[ _]?(?:id|number))?(?:[:=#] ?| )`+opening+`?([\w-]*\d[\w-]*)`,
			func(id string) bool { return len(id) > 4 },
		),
		rule(
			`(?i)`+start+`(?:organi[sz]ation|account|team|project|workspace|tenant)(?: name)?:? (?:\\*["'`+"`"+`]|\\+u0027)([^"'`+"`"+`\\\n]{1,80})`,
			always,
		),
	}
})

// scrub takes out what tells whose account this is. Everything else stays byte for byte.
func scrub(text string) string {
	for _, s := range secrets() {
		var kept strings.Builder
		from := 0
		for _, at := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
			if found := text[at[2]:at[3]]; s.test(found) {
				kept.WriteString(text[from:at[2]] + s.replace(found))
				from = at[3]
			}
		}
		text = kept.String() + text[from:]
	}
	return text
}

// looksLikeID tells user_2abcXYZ from user_not_found.
func looksLikeID(text string) bool {
	return strings.ContainsAny(text, "0123456789*") || text != strings.ToLower(text) ||
		len(text) >= 16 && !strings.ContainsAny(text, "_-")
}

func keyEnds(key string) string { return key[:4] + "…" + key[len(key)-4:] }

// private says whether a header names an account, or is a credential.
func private(header string) bool {
	for _, word := range [...]string{"organization", "account", "workspace", "tenant", "subscription", "project", "user", "cookie", "authorization", "api-key"} {
		if strings.Contains(header, word) && !strings.Contains(header, "ratelimit") {
			return true
		}
	}
	return false
}
