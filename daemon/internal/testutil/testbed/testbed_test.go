package testbed

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPassOfTheRealBinaryIsNeverCached(t *testing.T) {
	t.Setenv("BELAY_TEST_BINARY", Binary(t))
	for test, wantCached := range map[string]bool{"TestPlain": true, "TestWithTheBinary": false} {
		args := []string{"test", "-vet=off", "-run", test, "./daemon/internal/testutil/testbed/testdata/child"}
		Go(t, args...)
		if again := Go(t, args...); strings.Contains(again, "(cached)") != wantCached {
			t.Errorf("the second run of %s said: %s", test, again)
		}
	}
}

type complaints struct {
	testing.TB
	said string
}

func (c *complaints) Errorf(format string, args ...any) { c.said += fmt.Sprintf(format, args...) }

func TestARaceInAChildFailsTheTest(t *testing.T) {
	if raceFlag() != "-race=true" {
		t.Skip("needs -race")
	}
	if settings := Go(t, "list", "-f", "{{context.InstallSuffix}}", "./daemon/cmd/belay"); settings != "race\n" {
		t.Fatalf("belay is built for %q", settings)
	}
	racy := filepath.Join(t.TempDir(), "racy.exe")
	Go(t, "build", "-o", racy, "./daemon/internal/testutil/testbed/testdata/racy")
	var inner complaints
	t.Run("racy", func(t *testing.T) {
		inner.TB = t
		bed := New(&inner, "{}")
		bed.Start(bed.Program(racy)).Wait()
	})
	if !strings.Contains(inner.said, "DATA RACE") {
		t.Fatalf("the test was told %q", inner.said)
	}
}
