//go:build e2e && linux

package setup_test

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

	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/keystore"
)

const busVariable = "DBUS_SESSION_BUS_ADDRESS"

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

func startKeyring(t *testing.T, home, bus string) *os.Process {
	keyring := exec.Command("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	keyring.Env = []string{"HOME=" + home, "XDG_RUNTIME_DIR=" + home, busVariable + "=" + bus}
	keyring.Stdin = strings.NewReader("password")
	stopLater(t, keyring)
	return keyring.Process
}

func wantKey(t *testing.T, ring *keystore.Ring) {
	t.Helper()
	if entry, err := ring.Get(t.Context(), "relay"); err != nil || entry.Key.Reveal() != goodKey {
		t.Fatalf("got %q, %v", entry.Key.Reveal(), err)
	}
}

func TestRealSecretService(t *testing.T) {
	home := t.TempDir()
	t.Setenv(busVariable, "unix:path="+home+"/bus")
	newRing := func() *keystore.Ring { return keystore.NewRing(keystore.System("belay-test")) }
	wantUnavailable := func(ring *keystore.Ring, words string) {
		t.Helper()
		if _, err := ring.Get(
			t.Context(),
			"relay",
		); !errors.Is(err, keystore.ErrUnavailable) ||
			!strings.Contains(err.Error(), words) {
			t.Fatalf("got %v, want %q", err, words)
		}
	}

	wantUnavailable(newRing(), "no Secret Service")
	startBus(t, home)
	wantUnavailable(newRing(), "no Secret Service")

	keyring := startKeyring(t, home, os.Getenv(busVariable))
	store := func() bool {
		return newRing().Set(t.Context(), "relay", "https://relay.example", keystore.Clean(goodKey)) == nil
	}
	testbed.Await(t, "storing a key", store)
	wantKey(t, newRing())
	if _, err := keystore.NewRing(keystore.System("belay-other")).
		Get(t.Context(), "relay"); !errors.Is(
		err,
		keystore.ErrNotFound,
	) {
		t.Errorf("another namespace gave %v", err)
	}
	for _, want := range []error{nil, keystore.ErrNotFound} {
		if err := newRing().Delete(t.Context(), "relay"); !errors.Is(err, want) {
			t.Errorf("deleting gave %v, not %v", err, want)
		}
	}
	testbed.Await(t, "storing it again", store)

	warm, cold := newRing(), newRing()
	wantKey(t, warm)
	_ = keyring.Signal(syscall.SIGSTOP)
	wantUnavailable(cold, "frozen")
	wantKey(t, warm)
	_ = keyring.Signal(syscall.SIGCONT)
	testbed.Await(t, "reading after the thaw", func() bool { _, err := cold.Get(t.Context(), "relay"); return err == nil })

	if out, err := exec.Command("dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.secrets", "/org/freedesktop/secrets",
		"org.freedesktop.Secret.Service.Lock", "array:objpath:/org/freedesktop/secrets/collection/login").
		CombinedOutput(); err != nil {
		t.Fatalf("locking: %v: %s", err, out)
	}
	wantUnavailable(newRing(), "locked")
}

func TestKeyCommandsReachARunningDaemon(t *testing.T) {
	home, origin := t.TempDir(), listenWithKey(t)
	bed := testbed.New(t, relayAt(origin))
	bed.Env[busVariable] = "unix:path=" + home + "/bus"
	startBus(t, home)
	keyring := startKeyring(t, home, bed.Env[busVariable])
	testbed.Await(t, "the keyring", func() bool { return bed.Feed("sk-dummy-wrong", "key", "set", "relay").Status == 0 })

	d := bed.Serve()
	wantAnswer(t, d.Client(), "401")
	want(
		t,
		bed.Feed(" '"+goodKey+"'\r\n", "key", "set", "relay"),
		0,
		"Stored the key sk-d…good for relay. It is sent only to "+origin,
	)
	wantAnswer(t, d.Client(), answer)
	want(t, bed.Run("key", "list"), 0, "relay sk-d…good keychain "+origin)

	_ = keyring.Signal(syscall.SIGSTOP)
	wantAnswer(t, d.Client(), answer)
	_ = keyring.Signal(syscall.SIGCONT)

	elsewhere := listenWithKey(t)
	bed.Configure(relayAt(elsewhere))
	want(t, bed.Run("config", "check"), 0, elsewhere)
	wantAnswer(t, d.Client(), "the stored key is for "+origin)

	bed.Configure(relayAt(origin))
	want(t, bed.Run("config", "check"), 0, origin)
	want(t, bed.Run("key", "delete", "relay"), 0, "Deleted")
	wantAnswer(t, d.Client(), "no key for relay")
	want(t, bed.Run("key", "delete", "relay"), 1, "the keychain has no key for relay")
}
