package redact

import (
	"regexp"
	"strings"
)

// Redacted stands for what tells whose account it is.
const Redacted = "REDACTED"

const (
	owners = `(?:organi[sz]ation|org|account|team|project|workspace|subscription|tenant|customer|consumer|user|` +
		`principal|billing[_ ]?account)`
	// start is a word's boundary that also holds after an escape in a JSON string.
	start = `(?:^|[^A-Za-z0-9_]|\\u[0-9a-fA-F]{4}|\\[nrt])`
	// opening is a quote or a bracket, as it is or escaped any number of times.
	opening = `(?:\\*["'\x60(\[<]|\\+u00(?:27|22|3[cC]))`
)

// accountRules each replace the first group of their pattern.
var accountRules = []struct {
	pattern func() *regexp.Regexp
	replace func(found string) string
}{
	// A key that is not the call's own, or that the provider masked less than Belay does.
	{lazy(start + `((?:` + keyPrefixes + `)[A-Za-z0-9_*-]{16,})`), keyEnds},
	{lazy(`(?:\\u[0-9a-fA-F]{4}|\\[nrt])?([\pL\pN._%+-]+(?:@|%40|\\u0040)[\pL\pN-]+(?:\.[\pL\pN-]+)*\.\pL{2,})`), always},
	// JSON members, also inside a string: "user_id": "…"
	{lazy(`(?i)"(?:[a-z]+[_-])?(?:` + owners + `[_-]?(?:id|uuid|name|number|slug)|` +
		`organi[sz]ation|account|consumer|project|uid|email)\\*"\s*:\s*\\*"([^"\\]+)`), always},
	{lazy(`(?i)"(?:` + owners + `[_-]?(?:id|number)|uid)\\*"\s*:\s*(\d+)`), always},
	// Ids that say what they are: org-…, user_…
	{lazy(start + `(?:org|user|proj|acct|acc|team|wrkspc|cus|ak)[-_]([A-Za-z0-9][A-Za-z0-9_-]{3,})`), ifID},
	// Cloud resource paths.
	{lazy(`\b(?:projects|organizations|subscriptions|resourceGroups|billingAccounts|tenants)\\?/(\w[\w.:-]*)`), always},
	{lazy(`\barn:aws[\w-]*:[\w-]*:[\w-]*:(\d{12}(?::(?:user|role|assumed-role)/[\w+=,.@/-]+)?)`), always},
	{lazy(`(?i)(?:[?&]|\\u0026|&amp;)` + owners + `(?:[_-]?id)?=([\w.-]+)`), always},
	// Ids in a sentence: "your organization (1234…)", "Project `my-app`"
	{lazy(`(?i)` + start + owners + `(?:[ _]?(?:id|number))?(?:[:=#] ?| )` + opening + `?([\w-]*\d[\w-]*)`), ifLong},
	{lazy(`(?i)` + start + `(?:organi[sz]ation|account|team|project|workspace|tenant)(?: name)?:? ` +
		`(?:\\*["'\x60]|\\+u0027)([^"'\x60\\\n]{1,80})`), always},
}

// Accounts takes out what tells whose account this is. Everything else stays byte for byte.
func Accounts(text string) string {
	for _, rule := range accountRules {
		var kept strings.Builder
		from := 0
		for _, at := range rule.pattern().FindAllStringSubmatchIndex(text, -1) {
			kept.WriteString(text[from:at[2]] + rule.replace(text[at[2]:at[3]]))
			from = at[3]
		}
		text = kept.String() + text[from:]
	}
	return text
}

func always(string) string { return Redacted }

func ifLong(found string) string {
	if len(found) > 4 {
		return Redacted
	}
	return found
}

// ifID tells user_2abcXYZ from user_not_found.
func ifID(found string) string {
	if strings.ContainsAny(found, "0123456789*") || found != strings.ToLower(found) ||
		len(found) >= 16 && !strings.ContainsAny(found, "_-") {
		return Redacted
	}
	return found
}

func keyEnds(found string) string {
	if ifID(found) == found {
		return found
	}
	return found[:4] + "…" + found[len(found)-4:]
}
