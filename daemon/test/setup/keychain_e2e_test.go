//go:build e2e && linux

package setup_test

import (
	"errors"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/daemon/test/secretservice"
	"github.com/belay-llm/belay/keystore"
)

func wantKey(t *testing.T, ring *keystore.Ring) {
	t.Helper()
	if entry, err := ring.Get(t.Context(), "relay"); err != nil || entry.Key.Reveal() != goodKey {
		t.Fatalf("got %q, %v", entry.Key.Reveal(), err)
	}
}

func TestRealSecretService(t *testing.T) {
	home := t.TempDir()
	t.Setenv(secretservice.BusVariable, secretservice.Address(home))
	newRing := func() *keystore.Ring { return keystore.NewRing(keystore.System("belay-test")) }
	wantUnavailable := func(ring *keystore.Ring, words string) {
		t.Helper()
		_, err := ring.Get(t.Context(), "relay")
		if !errors.Is(err, keystore.ErrUnavailable) || !strings.Contains(err.Error(), words) {
			t.Fatalf("got %v, want %q", err, words)
		}
	}

	wantUnavailable(newRing(), "no Secret Service")
	secretservice.StartBus(t, home)
	wantUnavailable(newRing(), "no Secret Service")

	keyring := secretservice.StartKeyring(t, home)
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
	bed.Env[secretservice.BusVariable] = secretservice.StartBus(t, home)
	keyring := secretservice.StartKeyring(t, home)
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
