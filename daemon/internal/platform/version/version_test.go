package version

import (
	"os"
	"testing"

	"github.com/tidwall/gjson"
)

func TestNewer(t *testing.T) {
	order := []string{"", "0.9.0", "0.10.0-beta", "0.10.0-rc.1", "0.10.0-rc.2", "0.10.0-rc.10", "v0.10.0+build", "1.0.0"}
	for i, a := range order {
		for j, b := range order {
			if Newer(a, b) != (i > j) {
				t.Errorf("Newer(%s, %s) is wrong", a, b)
			}
		}
	}
}

func TestTheBinaryAndTheExtensionAreOneRelease(t *testing.T) {
	manifest, err := os.ReadFile("../../../../package.json")
	if got := gjson.GetBytes(manifest, "version").Str; err != nil || got != String {
		t.Fatalf("package.json has %q and the binary %q (%v)", got, String, err)
	}
}
