//go:build smoke

// Package smoke tries what differs between systems: the lock, the socket or pipe, starting a daemon, and the
// keychain. It stores a dummy key in the real keychain, under a name of its own, and deletes it again.
package smoke

import (
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
)

// lenient does not mind a folder that stays, since Go cannot remove a tree under Wine 8.
type lenient struct{ *testing.T }

func (l lenient) TempDir() string {
	folder, err := os.MkdirTemp("", "belay-smoke")
	if err != nil {
		l.Fatal(err)
	}
	l.Cleanup(func() { _ = os.RemoveAll(folder) })
	return folder
}

func TestBelayWorksOnThisSystem(t *testing.T) {
	answer := fakeprovider.Answer{Text: "It works here."}
	provider := fakeprovider.New(fakeprovider.Sequence(fakeprovider.Refusal{Status: 503}, answer))
	provider.Key = "sk-dummy-smoke-0123456789"
	bed := testbed.New(lenient{t}, map[string]any{
		"providers": map[string]any{"relay": map[string]any{"baseUrl": testbed.Listen(t, provider)}},
		"routes":    map[string]any{"coding": []string{"relay/m"}},
	})
	// These lead to the keychain.
	for _, name := range []string{"HOME", "USERPROFILE", "DBUS_SESSION_BUS_ADDRESS"} {
		if value := os.Getenv(name); value != "" {
			bed.Env[name] = value
		}
	}
	expect := func(result testbed.Result, words string) string {
		t.Helper()
		if result.Status != 0 || !strings.Contains(result.Stdout+result.Stderr, words) {
			t.Fatalf("want %q, got %s", words, result)
		}
		return result.Stdout
	}
	expect(bed.Feed(provider.Key, "key", "set", "relay"), "Stored")
	defer func() { expect(bed.Run("key", "delete", "relay"), "Deleted") }()

	expect(bed.Run("reset"), "")
	expect(bed.Run("chat", "Hello."), answer.Text)
	first := gjson.Get(expect(bed.Run("status", "--json"), "relay/m"), "server.pid").Int()
	daemon, err := os.FindProcess(int(first))
	if err != nil || first == 0 || daemon.Kill() != nil {
		t.Fatalf("the daemon, process %d, cannot be killed: %v", first, err)
	}
	expect(bed.Run("chat", "Hello again."), answer.Text)
	expect(bed.Run("stop"), "")
	expect(bed.Run("log", "--json"), `"type":"done"`)
	expect(bed.Run("demo"), "")
}
