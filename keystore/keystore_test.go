package keystore_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-llm/belay/keystore"
)

const (
	key    = "sk-dummy-0123456789-abcdef"
	origin = "https://relay.example"
)

func TestCleanUndoesPasting(t *testing.T) {
	for _, pasted := range []string{
		" " + key + "\r\n", `"` + key + `"`, "'" + key + "'", "`" + key + "`", "“" + key + "”", "\ufeff" + key,
		"\u00a0" + key + "\u200b", key[:9] + "\u200b\u00ad\u2060" + key[9:], "Bearer " + key, `"bearer ` + key + `" `, key + "\ufe0f\x00",
	} {
		if got := keystore.Clean(pasted); got.Reveal() != key || !got.Cleaned() {
			t.Errorf("Clean(%q) = %q, cleaned %v", pasted, got.Reveal(), got.Cleaned())
		}
	}
	if keystore.Clean(key).Cleaned() {
		t.Error("a clean key counts as cleaned")
	}
	if got := keystore.Verbatim(` "pass" `).Reveal(); got != ` "pass" ` {
		t.Errorf("a password became %q", got)
	}
}

func TestSecretCannotBePrinted(t *testing.T) {
	secret := keystore.Clean(key)
	holder := struct {
		Open   keystore.Secret
		hidden keystore.Secret
	}{secret, secret}
	var all strings.Builder
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		fmt.Fprintf(&all, verb+verb+verb, secret, holder, &holder)
	}
	_ = json.NewEncoder(&all).Encode(holder)
	slog.New(slog.NewJSONHandler(&all, nil)).Info("", "key", secret)
	if text := all.String(); strings.Contains(text, "0123456789") || strings.Contains(text, fmt.Sprintf("%x", key)) {
		t.Errorf("the key shows in %s", text)
	}
}

func TestHintAndFingerprint(t *testing.T) {
	for value, hint := range map[string]string{key: "sk-d…cdef", "short-key": "…", "": ""} {
		if got := keystore.Clean(value).Hint(); got != hint {
			t.Errorf("the hint of %q is %q, not %q", value, got, hint)
		}
	}
	same, other := keystore.Clean(" "+key).Fingerprint(), keystore.Clean(key+"x").Fingerprint()
	if got := keystore.Clean(key).Fingerprint(); got != same || got == other || got == "" {
		t.Errorf("fingerprints: %q, the same key's %q, another's %q", got, same, other)
	}
}

// fake is a keychain that can fail, and freeze until thaw.
type fake struct {
	mu      sync.Mutex
	entries map[string]string
	calls   int
	failure error
	delay   time.Duration
	frozen  chan struct{}
}

func newFake(t *testing.T) *fake {
	f := &fake{entries: map[string]string{}}
	if err := keystore.NewRing(f).Set(t.Context(), "relay", origin, keystore.Clean(key)); err != nil {
		t.Fatal(err)
	}
	f.with(func() { f.calls = 0 })
	return f
}

func (f *fake) with(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fake) freeze() (thaw func()) {
	frozen := make(chan struct{})
	f.with(func() { f.frozen = frozen })
	return func() { close(frozen); synctest.Wait() }
}

func (f *fake) count() (calls int) {
	synctest.Wait()
	f.with(func() { calls = f.calls })
	return calls
}

func (f *fake) call(do func() error) (err error) {
	var frozen chan struct{}
	f.with(func() { f.calls++; frozen, err = f.frozen, f.failure })
	if frozen != nil {
		<-frozen
	}
	time.Sleep(f.delay)
	if err == nil {
		f.with(func() { err = do() })
	}
	return err
}

func (f *fake) Get(name string) (value string, err error) {
	err = f.call(func() error {
		if value = f.entries[name]; value == "" {
			return keystore.ErrNotFound
		}
		return nil
	})
	return value, err
}

func (f *fake) Set(name, value string) error {
	return f.call(func() error { f.entries[name] = value; return nil })
}

func (f *fake) Delete(name string) error {
	return f.call(func() error {
		if f.entries[name] == "" {
			return keystore.ErrNotFound
		}
		delete(f.entries, name)
		return nil
	})
}

func wantKey(t *testing.T, ring *keystore.Ring, want string) {
	t.Helper()
	if entry, err := ring.Get(t.Context(), "relay"); err != nil || entry.Key.Reveal() != want {
		t.Fatalf("got %q and %v, want %q", entry.Key.Reveal(), err, want)
	}
}

func TestKeyIsBoundToItsOrigin(t *testing.T) {
	entry, err := keystore.NewRing(newFake(t)).Get(t.Context(), "relay")
	if got, _ := entry.For(origin); err != nil || got.Reveal() != key {
		t.Fatalf("got %v", err)
	}
	got, err := entry.For("https://other.example")
	if !got.Empty() || err == nil || !strings.Contains(err.Error(), origin) {
		t.Errorf("for another origin: %q, %v", got.Reveal(), err)
	}
}

func TestForeignEntriesAreKeptAndNotQuoted(t *testing.T) {
	for stored, want := range map[string]string{key: "damaged", `{"version":2,"key":"` + key + `"}`: "newer", `{"version":1}`: "damaged"} {
		f := &fake{entries: map[string]string{"relay": stored}}
		_, err := keystore.NewRing(f).Get(t.Context(), "relay")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), key) ||
			f.entries["relay"] != stored {
			t.Errorf("%s gave %v", stored, err)
		}
	}
}

func TestEachEntryIsReadOnceUntilReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		ring := keystore.NewRing(f)
		var group sync.WaitGroup
		for range 100 {
			group.Go(func() { _, _ = ring.Get(t.Context(), "relay"); _, _ = ring.Get(t.Context(), "absent") })
		}
		group.Wait()
		if f.count() != 2 {
			t.Errorf("%d calls for two names", f.count())
		}
		_ = keystore.NewRing(f).Set(t.Context(), "relay", origin, keystore.Clean("sk-changed"))
		wantKey(t, ring, key)
		ring.Reload()
		wantKey(t, ring, "sk-changed")

		f.with(func() { f.failure = keystore.ErrUnavailable })
		ring.Reload()
		wantKey(t, ring, "sk-changed")
	})
}

func TestFrozenKeychainCostsOneWaitAndOneGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		thaw := f.freeze()
		ring, start := keystore.NewRing(f), time.Now()
		for _, step := range []struct {
			lookup func(context.Context, string) (keystore.Entry, error)
			total  time.Duration
		}{{ring.Peek, 500 * time.Millisecond}, {ring.Get, 4 * time.Second}} {
			for _, name := range []string{"relay", "a", "b", "relay"} {
				if _, err := step.lookup(t.Context(), name); !errors.Is(err, keystore.ErrUnavailable) {
					t.Fatalf("got %v", err)
				}
			}
			if waited := time.Since(start); waited != step.total {
				t.Errorf("waited %v in all, not %v", waited, step.total)
			}
		}
		if f.count() != 1 {
			t.Errorf("%d calls are stuck", f.count())
		}
		for range 20 {
			ring.Reload()
			if err := ring.Set(t.Context(), "late", origin, keystore.Clean(key)); !errors.Is(err, keystore.ErrUnavailable) {
				t.Fatalf("got %v", err)
			}
		}
		if f.count() > 4 {
			t.Errorf("%d calls are stuck after reloads and writes", f.count())
		}
		thaw()
		wantKey(t, ring, key)
	})
}

func TestReloadGetsPastACallThatNeverEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		defer f.freeze()()
		ring := keystore.NewRing(f)
		_, _ = ring.Get(t.Context(), "relay")
		f.with(func() { f.frozen = nil })
		ring.Reload()
		wantKey(t, ring, key)
	})
}

func TestSlowKeychainIsAwaitedWhileItMakesProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		f.delay = 300 * time.Millisecond
		ring := keystore.NewRing(f)
		ring.Prefetch("a", "b", "c", "d")
		if entry, err := ring.Peek(t.Context(), "relay"); entry.Key.Reveal() != key {
			t.Errorf("got %v", err)
		}
	})
}

func TestLockedKeychainIsAskedAgainOnlyForThoseWhoNeedIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		f.with(func() { f.failure = keystore.ErrUnavailable })
		ring := keystore.NewRing(f)
		for range 60 {
			_, _ = ring.Peek(t.Context(), "relay")
			time.Sleep(time.Second)
		}
		if f.count() != 1 {
			t.Errorf("%d prompts in a minute", f.count())
		}
		f.with(func() { f.failure = nil })
		wantKey(t, ring, key)
	})
}

func TestCancellingEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		defer f.freeze()()
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := keystore.NewRing(f).Get(ctx, "relay"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestHandedKeyTakesTheKeychainsPlaceInMemoryOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		for _, keychain := range []keystore.Keychain{nil, f} {
			ring := keystore.NewRing(keychain)
			if !ring.Provide("relay", origin, "sk-handed") || ring.Provide("relay", origin, " sk-handed\n") {
				t.Error("only the first of two equal keys is a change")
			}
			ring.Prefetch("relay")
			ring.Reload()
			wantKey(t, ring, "sk-handed")
			if f.count() != 0 {
				t.Error("the keychain was called")
			}
			if err := ring.Delete(t.Context(), "relay"); err != nil {
				t.Error(err)
			}
			if entry, err := ring.Get(t.Context(), "relay"); err == nil {
				t.Errorf("%q outlived Delete", entry.Key.Reveal())
			}
		}
		ring := keystore.NewRing(f)
		ring.Provide("relay", origin, "sk-handed")
		_ = ring.Set(t.Context(), "relay", origin, keystore.Clean(key))
		wantKey(t, ring, key)
	})
}

func TestAWriteWaitsForItsUserToUnlockTheKeychain(t *testing.T) {
	for delay, want := range map[time.Duration]error{45 * time.Second: nil, time.Hour: keystore.ErrUnavailable} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(t)
			f.delay = delay
			ring := keystore.NewRing(f)
			time.AfterFunc(10*time.Second, ring.Reload)
			if err := ring.Set(t.Context(), "new", origin, keystore.Clean(key)); !errors.Is(err, want) {
				t.Errorf("unlocked after %s: got %v", delay, err)
			}
			time.Sleep(3 * delay)
		})
	}
}
