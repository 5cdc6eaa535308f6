package catalog

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const digits = "0123456789"

var snapshotSuffix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(-20\d{6}|-20\d\d-\d\d-\d\d)?(:nitro|:floor|:exacto)?$`)
})

// undated strips from an id what does not change the model: Gemini's "models/",
// Bedrock's region, vendor and revision, OpenRouter's routing variant and a snapshot's date.
func undated(id string) string {
	id = strings.TrimPrefix(id, "models/")
	if _, model, onBedrock := strings.Cut(id, "anthropic."); onBedrock {
		id, _, _ = strings.Cut(model, "-v")
	}
	return snapshotSuffix().ReplaceAllString(id, "")
}

// name is a model's id taken apart, so that one rule covers all its spellings.
type name struct {
	family  string   // claude, gpt, o, gemini and so on
	version float64  // 4.6 for claude-sonnet-4-6; 0 if the id has none
	words   []string // all that follows the family
}

// namespaces come before a family in Bedrock's ids.
const namespaces = "us eu apac au jp global gov anthropic openai google moonshotai moonshot"

func parseName(id string) name {
	id = strings.ToLower(id[strings.LastIndexByte(id, '/')+1:])
	words := strings.FieldsFunc(id, func(r rune) bool { return strings.ContainsRune("-_.:@[] ", r) })
	for len(words) > 1 && admits(namespaces, words[0]) {
		words = words[1:]
	}
	if len(words) == 0 {
		return name{}
	}
	// The version may be glued to the family, as in o3 and qwen3.
	family := strings.TrimRight(words[0], digits)
	words[0] = words[0][len(family):]
	if words[0] == "" {
		words = words[1:]
	}
	return name{family: family, version: versionIn(words), words: words}
}

// versionIn reads the first one-digit number, as in 4, 4o, v4 and k2, and a second straight after it.
func versionIn(words []string) float64 {
	isDigit := func(word string) bool { return len(word) == 1 && strings.Contains(digits, word) }
	for i, word := range words {
		major := strings.TrimSuffix(strings.TrimLeft(word, "vk"), "o")
		if !isDigit(major) {
			continue
		}
		if i+1 < len(words) && isDigit(words[i+1]) {
			major += "." + words[i+1]
		}
		version, _ := strconv.ParseFloat(major, 64)
		return version
	}
	return 0
}
