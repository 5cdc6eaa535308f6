//go:build e2e

package team

import (
	"fmt"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/testredis"
)

// unhurried keeps a loaded machine from passing for a failed Redis, or a dead member.
var unhurried = Timing{Deadline: patience, Lease: time.Minute}

func settingsFor(address string) string { return fmt.Sprintf(`{"team": {"redisUrl": %q}}`, address) }

func join(t testing.TB, server *testredis.Server, timing Timing) *machine {
	m := newMachine(t, settingsFor(server.URL()), timing)
	m.awaitLink()
	return m
}

func (m *machine) awaitLink() {
	m.t.Helper()
	m.await("a link", func() bool { return m.Status().Connected })
}

func (m *machine) told() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.warnings
}

func TestTheSharedBoardKeepsTheContract(t *testing.T) {
	for name, scenario := range contract {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testredis.Start(t)
			a, b := join(t, server, unhurried), join(t, server, unhurried)
			scenario(t, a, b)
			if len(a.told())+len(b.told()) > 0 || !a.Status().Connected || !b.Status().Connected {
				t.Errorf("sharing stopped: %q %q", a.told(), b.told())
			}
		})
	}
}
