// Package secretservice runs a real D-Bus and GNOME Keyring in a test's own folder.
package secretservice

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// BusVariable tells a program where the bus is.
const BusVariable = "DBUS_SESSION_BUS_ADDRESS"

// busConfig has no services to start on demand, so only this test's keyring can answer.
const busConfig = `<busconfig><type>session</type><listen>%s</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`

// Address is where StartBus puts the bus.
func Address(folder string) string { return "unix:path=" + filepath.Join(folder, "bus") }

// StartBus returns the address of a bus that lasts until the test ends.
func StartBus(t *testing.T, folder string) string {
	config := filepath.Join(folder, "bus.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, busConfig, Address(folder)), 0o600); err != nil {
		t.Fatal(err)
	}
	bus := exec.Command("dbus-daemon", "--nofork", "--print-address", "--config-file", config)
	address, _ := bus.StdoutPipe()
	start(t, bus)
	if _, err := bufio.NewReader(address).ReadString('\n'); err != nil {
		t.Fatalf("the bus did not start: %v", err)
	}
	return Address(folder)
}

// StartKeyring starts an unlocked keyring on that bus, and does not wait for it.
func StartKeyring(t *testing.T, folder string) *os.Process {
	keyring := exec.Command("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	keyring.Env = []string{"HOME=" + folder, "XDG_RUNTIME_DIR=" + folder, BusVariable + "=" + Address(folder)}
	keyring.Stdin = strings.NewReader("password")
	start(t, keyring)
	return keyring.Process
}

func start(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if err := command.Start(); err != nil {
		t.Fatalf("this test needs dbus and gnome-keyring: %v", err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
}
