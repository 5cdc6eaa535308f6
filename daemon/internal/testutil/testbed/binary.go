package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

func goEnv(name string) string {
	value, _ := exec.Command("go", "env", name).Output() // without go, the build that follows says so
	return strings.TrimSpace(string(value))
}

// Root is the repository's folder.
var Root = sync.OnceValue(func() string { return filepath.Dir(goEnv("GOMOD")) })

// Uncached keeps `go test` from caching this package's result, since it cannot see what a child process reads.
// It never caches a test that has read a file of the module which may still be changing, as one from the future may.
func Uncached(t testing.TB) {
	t.Helper()
	marker, tomorrow := filepath.Join(Root(), ".cache", "uncached"), time.Now().Add(24*time.Hour)
	if err := os.MkdirAll(filepath.Dir(marker), 0o700); err != nil {
		t.Fatal(err)
	}
	file, err := os.OpenFile(marker, os.O_CREATE, 0o600)
	if err = errors.Join(err, file.Close(), os.Chtimes(marker, tomorrow, tomorrow)); err != nil {
		t.Fatal(err)
	}
}

// raceFlag is the one that this test was built with, so that each package is compiled only once.
func raceFlag() string {
	info, _ := debug.ReadBuildInfo()
	return fmt.Sprint("-race=", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

// Go runs a command that builds, such as `go list`, in the repository's folder, and returns its output.
func Go(t testing.TB, args ...string) string {
	t.Helper()
	Uncached(t)
	var complaints strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOFLAGS="+goEnv("GOFLAGS")+" -buildvcs=false "+raceFlag())
	cmd.Dir, cmd.Stderr = Root(), &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, &complaints)
	}
	return string(output)
}

var built atomic.Bool

// Binary is the path of belay, or else BELAY_TEST_BINARY. All suites share one, which the first to come builds.
// It has the race detector if the test has. With -short, the test is skipped.
func Binary(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("runs the real binary")
	}
	Uncached(t)
	if given := os.Getenv("BELAY_TEST_BINARY"); given != "" {
		return given
	}
	folder := filepath.Join(Root(), ".cache", "test"+raceFlag())
	lock := flock.New(folder + ".lock")
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if !built.Load() {
		Go(t, "build", "-o", folder+"/", "./daemon/cmd/belay")
		built.Store(true)
	}
	return filepath.Join(folder, "belay") // os/exec adds .exe
}
