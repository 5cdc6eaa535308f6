package setup_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/daemon"
	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/keystore"
	"github.com/belay-llm/belay/protocol/rpc"
)

type memoryKeychain struct{ entries sync.Map }

func (m *memoryKeychain) Set(name, value string) error { m.entries.Store(name, value); return nil }
func (m *memoryKeychain) Delete(name string) error     { m.entries.Delete(name); return nil }
func (m *memoryKeychain) Get(name string) (string, error) {
	if value, ok := m.entries.Load(name); ok {
		return value.(string), nil
	}
	return "", keystore.ErrNotFound
}

// editor is a client of a daemon that has a route to a provider, and no key yet.
type editor struct {
	t       *testing.T
	client  *client.Client
	gateway fakeprovider.Client
	home    string
	origin  string
}

func newEditor(t *testing.T, keychain keystore.Keychain) editor {
	e := editor{t: t, home: t.TempDir(), origin: listenWithKey(t)}
	p := paths.Under(e.home)
	d, err := daemon.Start(
		daemon.Options{Paths: p, Env: func(string) string { return "" }, Keychain: keychain, Listen: "127.0.0.1:0"},
	)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { d.Stop(rpc.StopParams{Now: true}); <-d.Done() })
	if e.client, err = client.Connect(t.Context(), p, client.Options{Name: "test"}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.client.Close() })
	e.gateway = fakeprovider.Client{URL: d.URL(), Token: d.Token()}
	if routes := call(e, rpc.RoutesList, rpc.None{}); routes == nil || len(routes) != 0 {
		t.Errorf("before any settings, the routes are %#v", routes)
	}
	call(e, rpc.SettingsSet, rpc.SettingsParams{Settings: json.RawMessage(relayAt(e.origin))})
	return e
}

// call fails the test if the method does, or if it returns the key.
func call[P, R any](e editor, method rpc.Method[P, R], params P) R {
	e.t.Helper()
	result, err := client.Call(e.t.Context(), e.client, method, params)
	if text, _ := json.Marshal(result); err != nil || strings.Contains(string(text), "0123456789") {
		e.t.Fatalf("%s gave %s, %v", method, text, err)
	}
	return result
}

func (e editor) wantKeyFrom(source rpc.KeySource) {
	e.t.Helper()
	providers := call(e, rpc.ProvidersList, rpc.None{})
	if relay := providers[0]; relay.Name != "relay" || relay.Key != source || !relay.Configured {
		e.t.Errorf("want a key from %s, got %+v", source, relay)
	}
}

func TestEditorSetsARouteAndAKey(t *testing.T) {
	e := newEditor(t, &memoryKeychain{})
	routes := call(e, rpc.RoutesList, rpc.None{})
	if len(routes) != 1 || !slices.Equal(routes[0].Targets, []string{"relay/m"}) {
		t.Errorf("the routes are %+v", routes)
	}
	wantAnswer(t, e.gateway, "no key for relay")
	for _, bad := range []string{"sk-dummy-0123456789-wrong", "", e.gateway.Token} {
		result := call(e, rpc.KeysSet, rpc.KeyParams{Provider: "relay", Key: bad, Check: true})
		if result.Outcome != rpc.KeyRejected || result.Message == "" {
			t.Errorf("%q gave %+v", bad, result)
		}
	}
	e.wantKeyFrom(rpc.KeyMissing)

	result := call(e, rpc.KeysSet, rpc.KeyParams{Provider: "relay", Key: " " + goodKey + "\u200b", Check: true})
	if result != (rpc.KeyResult{Outcome: rpc.KeyStored, Verified: true, Origin: e.origin}) {
		t.Errorf("got %+v", result)
	}
	e.wantKeyFrom(rpc.KeyKeychain)
	wantAnswer(t, e.gateway, answer)

	call(e, rpc.KeysDelete, rpc.ProviderParams{Provider: "relay"})
	wantAnswer(t, e.gateway, "no key for relay")
}

func TestEditorWithNoKeychainHandsItsKeyOver(t *testing.T) {
	e := newEditor(t, nil)
	result := call(e, rpc.KeysSet, rpc.KeyParams{Provider: "relay", Key: goodKey})
	if result.Outcome != rpc.KeyNoKeychain || result.Origin != e.origin {
		t.Errorf("got %+v", result)
	}
	keys := map[string]string{"relay": goodKey}
	call(e, rpc.KeysProvide, rpc.HandedKeys{Keys: keys, KeyOrigins: map[string]string{"relay": "https://before.example"}})
	wantAnswer(t, e.gateway, "the stored key is for https://before.example")
	call(e, rpc.KeysProvide, rpc.HandedKeys{Keys: keys})
	e.wantKeyFrom(rpc.KeyEditor)
	wantAnswer(t, e.gateway, answer)

	call(e, rpc.DaemonStop, rpc.StopParams{})
	_ = filepath.WalkDir(e.home, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), goodKey) {
			t.Errorf("the key was written to %s", path)
		}
		return nil
	})
}
