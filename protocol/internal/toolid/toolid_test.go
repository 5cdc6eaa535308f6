package toolid

import (
	"regexp"
	"strings"
	"testing"
)

func TestMintedIDsAreFreshAndFitEverywhere(t *testing.T) {
	first, second := Mint("call_"), Mint("call_")
	if first == second || !strings.HasPrefix(first, "call_") || Fit(first, 40) != first {
		t.Fatalf("minted %q and %q", first, second)
	}
}

func TestFitHashesWhatDoesNotFit(t *testing.T) {
	long := strings.Repeat("a", 70)
	for _, limit := range []int{12, 40, 64} {
		seen := map[string]bool{}
		for _, id := range []string{"", "functions.read:0", "functions.read:1", "é", "a@b", long + "1", long + "2"} {
			got := Fit(id, limit)
			if !regexp.MustCompile(`^[\w-]+$`).MatchString(got) || len(got) > limit || seen[got] || got != Fit(id, limit) {
				t.Errorf("Fit(%q, %d) = %q", id, limit, got)
			}
			seen[got] = true
		}
	}
	if got := Fit("toolu_01-aZ", 40); got != "toolu_01-aZ" {
		t.Errorf("a fitting id became %q", got)
	}
}

func TestNine(t *testing.T) {
	for _, id := range []string{"", "call_0001", "toolu_0123456789"} {
		if got := Nine(id); !regexp.MustCompile(`^[A-Za-z0-9]{9}$`).MatchString(got) || Nine(got) != got {
			t.Errorf("Nine(%q) = %q", id, got)
		}
	}
}
