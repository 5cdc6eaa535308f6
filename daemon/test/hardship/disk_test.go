//go:build linux && e2e

package hardship

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
)

const insideVariable = "BELAY_TEST_OWN_MOUNTS"

// inOwnMounts runs the test again in a mount namespace of its own, and reports whether this is that run.
func inOwnMounts(t *testing.T) bool {
	if os.Getenv(insideVariable) != "" {
		return true
	}
	again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	again.Env = append(os.Environ(), insideVariable+"=1", "BELAY_TEST_BINARY="+testbed.Binary(t))
	again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if os.Getuid() != 0 {
		again.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		again.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		again.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	if output, err := again.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("in a mount namespace, which needs root or user namespaces: %v\n%s", err, output)
	}
	return false
}

// disk is a small file system that holds all of Belay's files.
type disk struct {
	t    *testing.T
	home string
}

// onOwnDisk has a primary that is always refused, so that health has something to save.
func onOwnDisk(t *testing.T) (*testbed.Bed, disk) {
	config := settings(
		t,
		playing(fakeprovider.Refusal{Status: http.StatusTooManyRequests, RetryAfter: time.Hour}),
		playing(answer),
	)
	bed := testbed.New(t, config)
	d := disk{t, bed.Home}
	d.must(syscall.Mount("tmpfs", d.home, "tmpfs", 0, "size=1m,mode=700"))
	t.Cleanup(func() {
		bed.Run("stop", "--now")
		for syscall.Unmount(d.home, syscall.MNT_DETACH) == nil {
			continue // there may be a view over it
		}
	})
	bed.Configure(config)
	delete(bed.Env, "BELAY_TOKEN")
	return bed, d
}

func (d disk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d disk) fill() {
	if err := os.WriteFile(filepath.Join(d.home, "filler"), make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("filling the disk: %v", err)
	}
}

func (d disk) free() { d.must(os.Remove(filepath.Join(d.home, "filler"))) }

// protect lays a read-only view over the disk, which unlike a remount does not mind open files.
func (d disk) protect() {
	d.must(syscall.Mount(d.home, d.home, "", syscall.MS_BIND, ""))
	d.must(syscall.Mount("", d.home, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY, ""))
}

func (d disk) unprotect() {
	d.must(syscall.Mount("", d.home, "", syscall.MS_REMOUNT|syscall.MS_BIND, ""))
}

func TestABadDiskCostsRecordsAndNoTurn(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	for _, trouble := range []struct {
		name, cause string
		begin, end  func(disk)
	}{
		{"full", "no space left on device", disk.fill, disk.free},
		{"read-only", "read-only file system", disk.protect, disk.unprotect},
	} {
		for _, when := range []string{"before the first start", "before a later start", "while running"} {
			t.Run(trouble.name+" "+when, func(t *testing.T) {
				bed, d := onOwnDisk(t)
				var daemon *testbed.Daemon
				switch when {
				case "before a later start":
					bed.Serve().Kill()
				case "while running":
					daemon = bed.Serve()
				}
				if trouble.begin(d); daemon == nil {
					daemon = bed.Serve()
				}
				client := daemon.Client()
				client.Token = strings.TrimSpace(succeed(t, bed, "token"))
				expectOneWarningEach(t, daemon, client, trouble.cause)
				succeed(t, bed, "status")

				trouble.end(d)
				expectAnswer(t, client, "main")
				succeed(t, bed, "status")
				testbed.Await(t, "the totals that were kept in memory", func() bool {
					journaled, counted := stored(t, bed)
					return journaled > 0 && counted > journaled
				})
			})
		}
	}
}

func expectOneWarningEach(t *testing.T, daemon *testbed.Daemon, client fakeprovider.Client, cause string) {
	warnings := []string{
		"The journal cannot be written",
		"Usage totals cannot be",
		"Cooldowns and breakers will not survive",
	}
	for _, model := range []string{"a/first", "a/second", "a/third"} {
		expectAnswer(t, client, model+",b/m")
		testbed.Await(t, "the warnings", func() bool {
			said := daemon.Stderr()
			return strings.Contains(said, warnings[0]) && strings.Contains(said, warnings[1]) &&
				strings.Contains(said, warnings[2])
		})
		time.Sleep(300 * time.Millisecond) // so that the next request's records are another write
	}
	for _, warning := range warnings {
		_, rest, _ := strings.Cut(daemon.Stderr(), warning)
		if line, _, _ := strings.Cut(rest, "\n"); !strings.Contains(line, cause) || strings.Contains(rest, warning) {
			t.Errorf("%q must come once, with its cause:\n%s", warning, daemon.Stderr())
		}
	}
}

func TestAClientStartsADaemonOnABadDisk(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	for name, spoil := range map[string]func(disk){"full": disk.fill, "read-only": disk.protect} {
		t.Run(name, func(t *testing.T) {
			bed, d := onOwnDisk(t)
			spoil(d)
			if said := succeed(t, bed, "chat", "-m", "main", "Hello."); !strings.Contains(said, answer.Text) {
				t.Errorf("got %q", said)
			}
		})
	}
}
