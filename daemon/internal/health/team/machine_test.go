package team

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/health"
	"github.com/belay-llm/belay/daemon/internal/provider/upstream"
	"github.com/belay-llm/belay/keystore"
	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
)

// patience bounds every wait. Only a failing test waits that long.
const patience = 30 * time.Second

// machine is one daemon's board, used as the attempt loop uses it.
type machine struct {
	*Board
	t testing.TB

	mu       sync.Mutex
	warnings []string
	spent    float64
}

func access(env map[string]string) Access {
	lookup := func(name string) string { return env[name] }
	return Access{Keys: keystore.NewRing(nil), Env: lookup, Roots: upstream.New(lookup).Roots}
}

func snapshot(t testing.TB, settings string) *config.Snapshot {
	t.Helper()
	parsed, err := config.FromJSON([]byte(settings))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func newMachine(t testing.TB, settings string, timing Timing) *machine {
	m := &machine{t: t}
	m.Board = New(
		health.NewLocal(health.Options{SpentToday: m.ledger}),
		Options{Access: access(nil), Timing: timing, Warn: m.warn, OnChange: func() {}},
	)
	t.Cleanup(m.Close)
	m.configure(settings)
	return m
}

func (m *machine) configure(settings string) {
	m.Follow(func() *config.Snapshot { return snapshot(m.t, settings) })
}

func (m *machine) warn(message string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.warnings = append(m.warnings, message)
}

func (m *machine) ledger() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.spent
}

// billed keeps the machine's ledger, as the daemon's events do.
type billed struct {
	health.Permit
	machine *machine
}

func (b billed) Close(outcome health.Outcome) {
	b.machine.mu.Lock()
	b.machine.spent += outcome.Cost
	b.machine.mu.Unlock()
	b.Permit.Close(outcome)
}

func claim(changes ...func(*health.Claim)) *health.Claim {
	c := &health.Claim{
		Subject:  health.Subject{Target: "p/m", Key: "fingerprint", Revision: "1"},
		Provider: "p",
		Origin:   "https://p.test",
		Model:    "m",
		Since:    time.Now(),
		Tokens:   10,
		Breaker: policy.Breaker{
			Failures: 3,
			Recovery: time.Minute,
			Backoff:  policy.Backoff{Base: 5 * time.Millisecond, Max: time.Second, Factor: 2},
		},
	}
	for _, change := range changes {
		change(c)
	}
	return c
}

func slots(count int) func(*health.Claim) {
	return func(c *health.Claim) { c.Limits.Concurrency = count }
}

func capped(limit, cost float64) func(*health.Claim) {
	return func(c *health.Claim) { c.SpendCap, c.Cost = &limit, cost }
}

func failed(class llm.Class, wait time.Duration) health.Outcome {
	return health.Outcome{
		Failure: &llm.Failure{
			Class:   class,
			Status:  http.StatusTooManyRequests,
			Wait:    wait,
			Message: "the provider's own words",
		},
	}
}

// try asks until it is admitted, or until leaveAt.
func (m *machine) try(c *health.Claim, urgency policy.Urgency, leaveAt time.Time) health.Permit {
	for time.Now().Before(leaveAt) {
		if permit := m.Admit(m.t.Context(), c, urgency, leaveAt); permit != nil {
			return billed{permit, m}
		}
		time.Sleep(2 * time.Millisecond)
	}
	return nil
}

func (m *machine) admit(c *health.Claim, urgency policy.Urgency) health.Permit {
	m.t.Helper()
	permit := m.try(c, urgency, time.Now().Add(patience))
	if permit == nil {
		m.t.Fatalf("never admitted: %+v", m.Look(c))
	}
	return permit
}

func (m *machine) wantRefusal(c *health.Claim, urgency policy.Urgency) {
	m.t.Helper()
	if m.Admit(m.t.Context(), c, urgency, time.Now().Add(30*time.Millisecond)) != nil {
		m.t.Fatalf("admitted, though it sees %+v", m.Look(c))
	}
}

// settle returns once the team has all of this machine's reports.
func (m *machine) settle() { m.Status() }

func (m *machine) answer(c *health.Claim) {
	m.t.Helper()
	m.admit(c, policy.Polite).Close(health.Outcome{Answered: true})
	m.settle()
}

func (m *machine) fail(c *health.Claim, class llm.Class, wait time.Duration) {
	m.t.Helper()
	m.admit(c, policy.Polite).Close(failed(class, wait))
	m.settle()
}

func (m *machine) await(what string, condition func() bool) {
	m.t.Helper()
	for began := time.Now(); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > patience {
			m.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (m *machine) awaitView(c *health.Claim, what string, condition func(health.View) bool) health.View {
	m.t.Helper()
	m.Look(c)
	m.settle()
	m.await(what, func() bool { return condition(m.Look(c)) })
	return m.Look(c)
}

func wantAtLeast(t *testing.T, since time.Time, least time.Duration) {
	t.Helper()
	const rounding = 2 * time.Millisecond // Redis's clock is read in whole milliseconds
	if took := time.Since(since); took < least-rounding {
		t.Errorf("it took %v, and should take %v at least", took, least)
	}
}
