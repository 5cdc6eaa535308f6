//go:build unix

package paths

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSocketFitsUnderALongHome(t *testing.T) {
	home := filepath.Join(t.TempDir(), strings.Repeat("long", 50))
	p := Under(home)
	if err := p.Ensure(); err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("unix", p.Socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if other := Under(home + "er"); other.Socket == p.Socket || other.Keychain == p.Keychain {
		t.Errorf("two homes share %s or %s", p.Socket, p.Keychain)
	}
	if Under(home) != p {
		t.Error("making the folders changed the paths")
	}
}

func TestHomeIsTheSameThroughALink(t *testing.T) {
	folder, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(folder, link); err != nil {
		t.Fatal(err)
	}
	direct, linked := Under(folder+"/new"), Under(link+"/new/")
	if direct.Socket != linked.Socket || direct.Keychain != linked.Keychain {
		t.Errorf("%v differs from %v", direct, linked)
	}
}

func TestEnsureClosesFoldersToOthers(t *testing.T) {
	p := Under(t.TempDir())
	if err := os.Mkdir(p.State, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := p.Ensure(); err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{p.State, p.Runtime} {
		if info, _ := os.Stat(folder); info.Mode().Perm() != 0o700 {
			t.Errorf("%s has the mode %v", folder, info.Mode())
		}
	}
}

func TestStandardFolders(t *testing.T) {
	runtime := t.TempDir()
	for _, c := range []struct{ config, state, runtime, wantState, wantRuntime string }{
		{"/c", "/s", runtime, "/s/belay", runtime + "/belay"},
		{"/c", "/s", runtime + "/missing", "/s/belay", "/s/belay/run"},
		{runtime, runtime, runtime, runtime + "/belay/state", runtime + "/belay/state/run"},
	} {
		p := standard(c.config, c.state, c.runtime)
		if p.Config != c.config+"/belay/config.json" || p.State != c.wantState || p.Runtime != c.wantRuntime ||
			p.Keychain != "belay" {
			t.Errorf("%v gave %+v", c, p)
		}
	}
}

func TestOnAMacTheSettingsMoveAlone(t *testing.T) {
	for stateHome, want := range map[string]string{"/support": "/support/belay/state", "/moved": "/moved/belay"} {
		moved := stateHome != "/support"
		editor, terminal := desktop("/support", stateHome, moved), desktop("/config", stateHome, moved)
		if terminal.Config != "/config/belay/config.json" || terminal.State != want || terminal.Runtime != want+"/run" {
			t.Errorf("got %+v", terminal)
		}
		if terminal.Config = editor.Config; terminal != editor || (editor.FormerState == "/support/belay") == moved {
			t.Errorf("a terminal has %+v, and the editor %+v", terminal, editor)
		}
	}
}

func TestAHomeKeepsItsKeychainEntriesFromOneReleaseToTheNext(t *testing.T) {
	if got := Under("/nonexistent/belay").Keychain; got != "belay-477d32203c8a5a99" {
		t.Fatalf("its entries are looked for under %s", got)
	}
}
