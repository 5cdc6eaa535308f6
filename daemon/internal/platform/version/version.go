// Package version names this build.
package version

import (
	"slices"
	"strconv"
	"strings"
)

// String is the release, the same as in package.json. Packaging sets it at link time.
var String = "0.2.0"

// Newer reports whether release a comes after b. A release comes after its own pre-releases.
func Newer(a, b string) bool {
	numbersA, finalA := parse(a)
	numbersB, finalB := parse(b)
	if order := slices.Compare(numbersA, numbersB); order != 0 {
		return order > 0
	}
	return finalA && !finalB
}

func parse(release string) (numbers []int, final bool) {
	release, _, _ = strings.Cut(strings.TrimPrefix(release, "v"), "+")
	core, _, early := strings.Cut(release, "-")
	for field := range strings.SplitSeq(core, ".") {
		n, _ := strconv.Atoi(field)
		numbers = append(numbers, n)
	}
	return numbers, !early
}
