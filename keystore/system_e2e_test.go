//go:build e2e && linux

package keystore_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/belay-llm/belay/keystore"
)

// busConfig has no services to start on demand, so only this test's keyring can answer.
const busConfig = `<busconfig><type>session</type><listen>unix:path=%s/bus</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`

func stopLater(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if err := command.Start(); err != nil {
		t.Fatalf("this test needs dbus and gnome-keyring: %v", err)
	}
	t.Cleanup(func() { _ = command.Process.Kill(); _ = command.Wait() })
}

func startBus(t *testing.T, home string) {
	config := filepath.Join(home, "bus.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, busConfig, home), 0o600); err != nil {
		t.Fatal(err)
	}
	bus := exec.Command("dbus-daemon", "--nofork", "--print-address", "--config-file", config)
	address, _ := bus.StdoutPipe()
	stopLater(t, bus)
	if _, err := bufio.NewReader(address).ReadString('\n'); err != nil {
		t.Fatalf("the bus did not start: %v", err)
	}
}

func startKeyring(t *testing.T, home string) *os.Process {
	keyring := exec.Command("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	keyring.Env = []string{"HOME=" + home, "XDG_RUNTIME_DIR=" + home, "DBUS_SESSION_BUS_ADDRESS=" + os.Getenv("DBUS_SESSION_BUS_ADDRESS")}
	keyring.Stdin = strings.NewReader("password")
	stopLater(t, keyring)
	return keyring.Process
}

func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	for end := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Now().After(end) {
			t.Fatalf("%s: %v", what, err)
		}
	}
}

func TestRealSecretService(t *testing.T) {
	home := t.TempDir()
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+home+"/bus")
	newRing := func() *keystore.Ring { return keystore.NewRing(keystore.System("belay-test")) }
	wantUnavailable := func(ring *keystore.Ring, words string) {
		t.Helper()
		if _, err := ring.Get(t.Context(), "relay"); !errors.Is(err, keystore.ErrUnavailable) || !strings.Contains(err.Error(), words) {
			t.Fatalf("got %v, want %q", err, words)
		}
	}

	wantUnavailable(newRing(), "no Secret Service")
	startBus(t, home)
	wantUnavailable(newRing(), "no Secret Service")

	keyring := startKeyring(t, home)
	store := func() error { return newRing().Set(t.Context(), "relay", origin, keystore.Clean(key)) }
	eventually(t, "storing a key", store)
	wantKey(t, newRing(), key)
	if _, err := keystore.NewRing(keystore.System("belay-other")).Get(t.Context(), "relay"); !errors.Is(err, keystore.ErrNotFound) {
		t.Errorf("another namespace gave %v", err)
	}
	for _, want := range []error{nil, keystore.ErrNotFound} {
		if err := newRing().Delete(t.Context(), "relay"); !errors.Is(err, want) {
			t.Errorf("deleting gave %v, not %v", err, want)
		}
	}
	eventually(t, "storing it again", store)

	warm, cold := newRing(), newRing()
	wantKey(t, warm, key)
	_ = keyring.Signal(syscall.SIGSTOP)
	wantUnavailable(cold, "frozen")
	wantKey(t, warm, key)
	_ = keyring.Signal(syscall.SIGCONT)
	eventually(t, "reading after the thaw", func() error { _, err := cold.Get(t.Context(), "relay"); return err })

	if out, err := exec.Command("dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.secrets", "/org/freedesktop/secrets",
		"org.freedesktop.Secret.Service.Lock", "array:objpath:/org/freedesktop/secrets/collection/login").CombinedOutput(); err != nil {
		t.Fatalf("locking: %v: %s", err, out)
	}
	wantUnavailable(newRing(), "locked")
}
