package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// otherNames are what other tools call a setting, folded.
var otherNames = map[string]string{
	"url": "baseUrl", "apibase": "baseUrl", "endpoint": "baseUrl", "host": "baseUrl",
	"type": "protocol", "api": "protocol", "envkey": "apiKeyEnv", "rpm": "requestsPerMinute", "tpm": "tokensPerMinute",
	"maxtokens": "maxOutputTokens", "contextlength": "contextWindow", "port": "listen", "address": "listen",
	"maxattempts": "maxRetries", "attempts": "maxRetries", "fallbacks": "routes",
}

// unknownSetting explains a name that the group of type t, at key, does not have.
func unknownSetting(t reflect.Type, key, name string) string {
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		names = append(names, settingName(field))
	}
	if isKeyName(name) {
		provider, ok := strings.CutPrefix(key, "providers.")
		if key == "team" {
			return fmt.Sprintf(
				"a password does not belong in settings; remove it, and run `belay key set %s` or set %s",
				Redis,
				RedisVariable,
			)
		} else if !ok {
			provider = "PROVIDER"
		}
		return fmt.Sprintf(
			"a key does not belong in settings; remove it, and run `belay key set %s` or name its variable in apiKeyEnv",
			maskTokens(provider),
		)
	}
	if other := otherNames[fold(name)]; slices.Contains(names, other) {
		return fmt.Sprintf("unknown setting; did you mean %q?", other)
	}
	home := homeOf(settingsType, "", fold(name))
	if hint := didYouMean(
		name,
		names,
	); hint != "" &&
		(home == "" || slices.ContainsFunc(names, func(n string) bool { return fold(n) == fold(name) })) {
		return "unknown setting" + hint
	}
	if home != "" {
		return fmt.Sprintf("unknown setting here; did you mean %s?", home)
	}
	return "unknown setting; the ones here are " + strings.Join(names, ", ")
}

func isKeyName(name string) bool {
	return slices.Contains(
		[]string{"apikey", "key", "token", "apitoken", "authtoken", "secret", "password", "redispassword"},
		fold(name),
	)
}

// homeOf finds the path of a setting that was written in the wrong group, the shallowest first.
func homeOf(t reflect.Type, prefix, folded string) (home string) {
	switch t = indirect(t); t.Kind() {
	case reflect.Map:
		return homeOf(t.Elem(), prefix+"NAME.", folded)
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			name := settingName(field)
			if fold(name) == folded {
				return prefix + name
			}
			found := homeOf(field.Type, prefix+name+".", folded)
			if found != "" && (home == "" || strings.Count(found, ".") < strings.Count(home, ".")) {
				home = found
			}
		}
	}
	return home
}

// didYouMean returns a question to append to a message, or "" if no choice is near.
func didYouMean(given string, choices []string) string {
	if given = fold(given); given == "" || len(given) > 100 {
		return ""
	}
	best, least := "", max(1, len(given)/3)+1
	for _, choice := range choices {
		folded := fold(choice)
		d := distance(given, folded)
		if d > 1 && min(len(given), len(folded)) >= 4 &&
			(strings.Contains(folded, given) || strings.Contains(given, folded)) {
			d = min(d, max(1, len(given)/3))
		}
		if d < least {
			best, least = choice, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// fold makes base_url, baseURL and base-url alike.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// distance counts the insertions, deletions, changes and swaps of neighbours between a and b.
func distance(a, b string) int {
	var before, previous []int
	for i := 0; i <= len(a); i++ {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = previous[j-1]
			default:
				row[j] = 1 + min(previous[j], row[j-1], previous[j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					row[j] = min(row[j], before[j-2]+1)
				}
			}
		}
		before, previous = previous, row
	}
	return previous[len(b)]
}
