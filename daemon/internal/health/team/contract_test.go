package team

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-llm/belay/daemon/internal/health"
	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/policy/classify"
	"github.com/belay-llm/belay/protocol/llm"
)

// contract is what any health.Board promises. a and b are one board where it is
// local, and two machines where it is shared. Waits are only ever checked from below.
var contract = map[string]func(t *testing.T, a, b *machine){
	"a stated wait holds everyone back": func(t *testing.T, a, b *machine) {
		began := time.Now()
		a.fail(claim(), llm.ClassRateLimit, time.Minute)
		view := b.awaitView(claim(), "the cooldown", func(v health.View) bool { return !v.ReadyAt.IsZero() })
		if view.ReadyAt.Before(began.Add(time.Minute-2*time.Millisecond)) || view.Last.Class != llm.ClassRateLimit {
			t.Errorf("after a 429 for a minute: %+v", view)
		}
		b.wantRefusal(claim(), policy.LastResort)
		b.admit(claim(), policy.Forced).Close(health.Outcome{})
	},
	"an answer to a forced call ends it for everyone": func(t *testing.T, a, b *machine) {
		a.fail(claim(), llm.ClassRateLimit, time.Hour)
		a.admit(claim(), policy.Forced).Close(health.Outcome{Answered: true})
		a.settle()
		b.answer(claim())
		a.answer(claim())
	},
	"a cooldown ends": func(t *testing.T, a, b *machine) {
		began := time.Now()
		a.fail(claim(), llm.ClassRateLimit, 300*time.Millisecond)
		b.answer(claim())
		wantAtLeast(t, began, 300*time.Millisecond)
	},
	"health belongs to one model with one key": func(t *testing.T, a, b *machine) {
		a.fail(claim(), llm.ClassRateLimit, time.Hour)
		b.answer(claim(func(c *health.Claim) { c.Target, c.Model = "p/other", "other" }))
		b.answer(claim(func(c *health.Claim) { c.Key = "another" }))
	},
	"failures in a row open the breaker": func(t *testing.T, a, b *machine) {
		a.fail(claim(), llm.ClassServer, 0)
		b.fail(claim(), llm.ClassServer, 0)
		a.answer(claim())
		a.fail(claim(), llm.ClassServer, 0)
		b.fail(claim(), llm.ClassNetwork, 0)
		if a.Look(claim()).Shunned || b.Look(claim()).Shunned {
			t.Fatal("it opened although an answer broke the row")
		}
		a.fail(claim(), llm.ClassOverloaded, 0)
		b.awaitView(claim(), "the breaker", func(v health.View) bool { return v.Shunned })
		b.wantRefusal(claim(), policy.Polite)
	},
	"an outage gets one probe at a time, whose output releases all": func(t *testing.T, a, b *machine) {
		openBreaker(a, b)
		probe := a.admit(claim(), policy.LastResort)
		b.wantRefusal(claim(), policy.LastResort)
		if view := b.Look(claim()); !view.Probing {
			t.Fatalf("the refusal does not show: %+v", view)
		}
		probe.Close(failed(llm.ClassServer, 0))
		probe = b.admit(claim(), policy.LastResort)
		a.wantRefusal(claim(), policy.LastResort)
		probe.Output()
		a.answer(claim())
		probe.Close(health.Outcome{Answered: true})
	},
	"a permit that goes unused gives its rate token back": func(t *testing.T, a, b *machine) {
		hourly := func(c *health.Claim) { c.Limits.RequestsPerMinute = 1.0 / 60 }
		a.admit(claim(hourly), policy.Polite).Close(health.Outcome{Unused: true})
		a.settle()
		b.answer(claim(hourly))
		a.wantRefusal(claim(hourly), policy.Polite)
	},
	"a probe that is cancelled makes way": func(t *testing.T, a, b *machine) {
		openBreaker(a, b)
		a.admit(claim(), policy.LastResort).Close(health.Outcome{})
		b.admit(claim(), policy.LastResort).Close(health.Outcome{Answered: true})
	},
	"a late answer does not close the breaker": func(t *testing.T, a, b *machine) {
		straggler := a.admit(claim(), policy.Polite)
		time.Sleep(5 * time.Millisecond)
		openBreaker(a, b)
		straggler.Output()
		straggler.Close(health.Outcome{Answered: true})
		a.settle()
		b.wantRefusal(claim(), policy.Polite)
	},
	"a spent quota parks the target until a hopeful call is answered": func(t *testing.T, a, b *machine) {
		a.fail(claim(), llm.ClassQuota, 0)
		b.wantRefusal(claim(), policy.LastResort)
		if view := b.Look(claim()); view.ParkedAt.IsZero() || view.Last.Class != llm.ClassQuota {
			t.Fatalf("the refusal does not show: %+v", view)
		}
		time.Sleep(5 * time.Millisecond)
		b.admit(claim(), policy.Forced).Close(health.Outcome{Answered: true})
		a.answer(claim())
	},
	"a client's own mistakes leave no trace": func(t *testing.T, a, b *machine) {
		for range 4 {
			a.fail(claim(), llm.ClassInvalidRequest, 0)
		}
		b.answer(claim())
	},
	"a reset is for everyone": func(t *testing.T, a, b *machine) {
		for _, name := range []string{"p/m", "p", ""} {
			a.fail(claim(), llm.ClassRateLimit, time.Hour)
			b.wantRefusal(claim(), policy.Polite)
			if b.Reset("q") != 0 || b.Reset("p/other") != 0 || b.Reset(name) != 1 {
				t.Fatalf("resetting %q did not count the one target", name)
			}
			a.answer(claim())
		}
	},
	"concurrency is never exceeded": func(t *testing.T, a, b *machine) {
		var running atomic.Int32
		var calls sync.WaitGroup
		for i := range 30 {
			calls.Go(func() {
				permit := []*machine{a, b}[i%2].admit(claim(slots(3)), policy.Polite)
				if now := running.Add(1); now > 3 {
					t.Errorf("%d calls run at once", now)
				}
				time.Sleep(5 * time.Millisecond)
				running.Add(-1)
				permit.Close(health.Outcome{Answered: true})
			})
		}
		calls.Wait()
	},
	"a full queue shows, and can be left": func(t *testing.T, a, b *machine) {
		holder := a.admit(claim(slots(1)), policy.Polite)
		b.wantRefusal(claim(slots(1)), policy.Forced)
		if view := b.Look(claim(slots(1))); !view.Busy {
			t.Errorf("the refusal does not show: %+v", view)
		}
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(20*time.Millisecond, cancel)
		if b.Admit(ctx, claim(slots(1)), policy.Polite, time.Now().Add(time.Hour)) != nil {
			t.Error("a cancelled request got a slot")
		}
		holder.Close(health.Outcome{})
		a.answer(claim(slots(1)))
	},
	"requests keep to their rate": func(t *testing.T, a, b *machine) {
		began := time.Now()
		for i := range 6 {
			[]*machine{a, b}[i%2].answer(claim(func(c *health.Claim) { c.Limits.RequestsPerMinute, c.Limits.Burst = 600, 2 }))
		}
		wantAtLeast(t, began, 400*time.Millisecond)
	},
	"tokens are charged by what was used": func(t *testing.T, a, b *machine) {
		tokens := func(estimate int) *health.Claim {
			return claim(func(c *health.Claim) { c.Limits.TokensPerMinute, c.Tokens = 1000, estimate })
		}
		a.admit(tokens(1000), policy.Polite).Close(health.Outcome{Answered: true, Usage: llm.Usage{Input: 10}})
		a.settle()
		began := time.Now()
		b.admit(tokens(900), policy.Polite).Close(health.Outcome{Answered: true, Usage: llm.Usage{Input: 900, Output: 4000}})
		b.settle()
		a.wantRefusal(tokens(10), policy.Polite)
		if wait := a.Look(tokens(10)).TurnAt.Sub(began); wait < 3*time.Minute || wait > 5*time.Minute {
			t.Errorf("3,910 tokens over the limit make a wait of %v", wait)
		}
	},
	"announced limits hold everyone back": func(t *testing.T, a, b *machine) {
		permit := a.admit(claim(), policy.Polite)
		permit.Announced(
			classify.Allowance{Requests: classify.Bucket{Known: true, Limit: 50, Remaining: 1, Reset: time.Minute}},
		)
		permit.Close(health.Outcome{Answered: true})
		a.settle()
		b.answer(claim())
		a.wantRefusal(claim(), policy.Polite)
		if view := a.Look(claim()); view.TurnAt.IsZero() {
			t.Errorf("the refusal does not show: %+v", view)
		}
	},
	"a 429 in a crowd narrows the window, and spares the breaker": func(t *testing.T, a, b *machine) {
		first, second := a.admit(claim(), policy.Polite), a.admit(claim(), policy.Polite)
		var extra []health.Permit
		for range 4 {
			extra = append(extra, b.admit(claim(), policy.Polite))
		}
		for _, permit := range extra {
			permit.Close(failed(llm.ClassRateLimit, 0))
		}
		b.settle()
		a.wantRefusal(claim(), policy.Polite)
		if view := a.Look(claim()); !view.Busy || view.Shunned || b.Look(claim()).Shunned {
			t.Errorf("with two calls in a window of two: %+v", view)
		}
		first.Close(health.Outcome{Answered: true})
		second.Close(health.Outcome{Answered: true})
		for range 3 {
			defer a.admit(claim(), policy.Polite).Close(health.Outcome{})
		}
	},
	"the spend cap counts every key, and calls in flight": func(t *testing.T, a, b *machine) {
		otherKey := func(c *health.Claim) { c.Provider, c.Target, c.Key = "q", "q/m", "another" }
		b.Look(claim(otherKey))
		a.admit(claim(capped(1, 0.1), otherKey), policy.Polite).Close(health.Outcome{Answered: true, Cost: 0.6})
		a.settle()
		running := a.admit(claim(capped(1, 0.5)), policy.Polite)
		b.wantRefusal(claim(capped(1, 0.1)), policy.Forced)
		if !b.Look(claim(capped(1, 0.1))).OverCap || b.Look(claim()).OverCap || b.Look(claim(capped(2, 0.1))).OverCap {
			t.Error("only a claim under that cap should be over it")
		}
		running.Close(health.Outcome{Answered: true, Cost: 0.1})
		b.answer(claim(capped(1, 0.1)))
	},
}

func openBreaker(a, b *machine) {
	a.fail(claim(), llm.ClassServer, 0)
	b.fail(claim(), llm.ClassServer, 0)
	a.fail(claim(), llm.ClassServer, 0)
}

func TestTheLocalBoardKeepsTheContract(t *testing.T) {
	for name, scenario := range contract {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				alone := newMachine(t, `{}`, Timing{})
				scenario(t, alone, alone)
			})
		})
	}
}
