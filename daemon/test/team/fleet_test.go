//go:build e2e

// Package team runs five daemons that hold one key against a provider that enforces the key's limits.
package team

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

const (
	key    = "sk-dummy-key-of-the-whole-team"
	prompt = "a private prompt"
	answer = "The task is done."

	daemons, tasksEach, agentsEach = 5, 40, 8

	// The key's limits. Belay is given the same, but a smaller burst, since calls do not arrive exactly as they were let go.
	concurrency, perSecond, burst = 6, 50, 20
)

// provider refuses calls beyond the key's limits, and otherwise follows its script.
type provider struct {
	*fakeprovider.Provider

	mu                            sync.Mutex
	running, peak, calls, refused int
	allowance                     float64
	countedAt                     time.Time
}

func working(*fakeprovider.Call) fakeprovider.Step {
	return fakeprovider.Answer{Text: answer, Usage: llm.Usage{Input: 1000, Output: 1000}}
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !p.enter() {
		w.Header().Set("Retry-After", "1")
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = fmt.Fprint(
			w,
			`{"error": {"type": "rate_limit_error", "code": "rate_limit_exceeded", "message": "Rate limit reached."}}`,
		)
		return
	}
	// The work is over before the answer goes out, so a call never counts after its client has seen it end.
	time.Sleep(100 * time.Millisecond)
	p.mu.Lock()
	p.running--
	p.mu.Unlock()
	p.Provider.ServeHTTP(w, r)
}

func (p *provider) enter() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.allowance, p.countedAt = min(burst, p.allowance+now.Sub(p.countedAt).Seconds()*perSecond), now
	p.calls, p.peak = p.calls+1, max(p.peak, p.running+1)
	if p.running >= concurrency || p.allowance < 1 {
		p.refused++
		return false
	}
	p.running, p.allowance = p.running+1, p.allowance-1
	return true
}

func (p *provider) figures() (calls, refused, peak int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls, p.refused, p.peak
}

type member struct {
	*testbed.Bed
	daemon *testbed.Daemon
	// dropped counts its tasks that got no whole answer.
	dropped atomic.Int32
}

type fleet struct {
	t        *testing.T
	provider *provider
	members  []*member
	done     atomic.Int32
}

// newFleet starts the daemons. more is further settings, each followed by a comma.
func newFleet(t *testing.T, redisURL, more string, script fakeprovider.Script) *fleet {
	f := &fleet{t: t, provider: &provider{Provider: fakeprovider.New(script)}}
	f.provider.Key = key
	settings := fmt.Sprintf(`{%s
		"team": {"redisUrl": %q}, "routes": {"coding": ["shared/m"]},
		"providers": {"shared": {"protocol": "openai-chat", "baseUrl": %q, "apiKeyEnv": "TEAM_KEY",
			"limits": {"concurrency": %d, "requestsPerMinute": %d, "burst": %d}, "models": {"m": {"price": {"input": 5, "output": 5}}}}}}`,
		more, redisURL, testbed.Listen(t, f.provider), concurrency, perSecond*60, burst/2)
	for range daemons {
		bed := testbed.New(t, settings)
		bed.Env["TEAM_KEY"] = key
		f.members = append(f.members, &member{Bed: bed, daemon: bed.Serve()})
	}
	if redisURL != "" {
		f.awaitSharing()
	}
	return f
}

func (f *fleet) awaitSharing() {
	for _, m := range f.members {
		testbed.Await(f.t, "sharing", func() bool { return m.daemon.Ended() || f.status(m).Team.Connected })
	}
}

func (f *fleet) status(m *member) (status rpc.Status) {
	f.t.Helper()
	if result := m.Run("status", "--json"); json.Unmarshal([]byte(result.Stdout), &status) != nil {
		f.t.Fatal(result)
	}
	return status
}

func (f *fleet) send(m *member, session string) error {
	message, err := m.daemon.Client().Send(f.t.Context(), fakeprovider.Request{
		Protocol:     llm.Chat,
		Model:        "coding",
		Conversation: fakeprovider.Ask(prompt),
		Header:       http.Header{"X-Belay-Session": {session}},
	})
	if err == nil && message.Text != answer {
		err = fmt.Errorf("the answer is %q", message.Text)
	}
	return err
}

// work runs all the tasks, and lets mishap happen once a quarter of them are done.
func (f *fleet) work(mishap func()) {
	began := time.Now()
	var agents sync.WaitGroup
	for _, m := range f.members {
		for agent := range agentsEach {
			agents.Go(func() {
				for range tasksEach / agentsEach {
					if f.send(m, fmt.Sprint("agent-", agent)) != nil {
						m.dropped.Add(1)
					}
					if f.done.Add(1) == daemons*tasksEach/4 && mishap != nil {
						mishap()
					}
				}
			})
		}
	}
	agents.Wait()
	calls, refused, peak := f.provider.figures()
	f.t.Logf(
		"%d tasks in %.1f s, %d dropped; %d of %d calls refused (%.1f%%); at most %d at once, of %d allowed",
		f.done.Load(),
		time.Since(began).Seconds(),
		dropped(f.members),
		refused,
		calls,
		100*float64(refused)/float64(calls),
		peak,
		concurrency,
	)
}

func dropped(members []*member) (tasks int) {
	for _, m := range members {
		tasks += int(m.dropped.Load())
	}
	return tasks
}

// warnings counts what a member's user was told of the team.
func (m *member) warnings() int {
	return strings.Count(m.Run("log", "--json").Stdout, `"topic":"team"`)
}
