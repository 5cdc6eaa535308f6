//go:build e2e

package team

import (
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/daemon/internal/testutil/testredis"
	"github.com/belay-llm/belay/protocol/rpc"
)

func (f *fleet) wantLimitsKept(members []*member) {
	f.t.Helper()
	if calls, refused, peak := f.provider.figures(); dropped(members) > 0 || peak > concurrency || refused*100 >= calls {
		f.t.Errorf("tasks were dropped or limits broken; the first daemon was warned %d times", members[0].warnings())
	}
}

func want(t *testing.T, result testbed.Result, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(result.Stdout) {
		t.Errorf("no %s in %v", pattern, result)
	}
}

func TestFiveDaemonsKeepOneKeysLimits(t *testing.T) {
	redis := testredis.Start(t)
	f := newFleet(t, redis.URL(), "", working)
	f.work(nil)
	f.wantLimitsKept(f.members)

	m := f.members[0]
	testbed.Await(t, "the last reports", func() bool { return f.status(m).Team.Keys[0].Running == 0 })
	for _, command := range []string{"status", "usage"} {
		want(t, m.Run(command), `shared +5 +0 +20[01] +\$2\.00`)
	}
	want(t, m.Run("doctor"), `ok +redis +redis://`)
	for _, private := range []string{key, prompt, answer, "127.0.0.1"} {
		if strings.Contains(redis.Sent(), private) {
			t.Errorf("%q was sent to Redis", private)
		}
	}
}

func TestWithoutRedisTheSameFiveAreRefused(t *testing.T) {
	f := newFleet(t, "", "", working)
	f.work(nil)
	if calls, refused, _ := f.provider.figures(); refused*100 < calls || f.status(f.members[0]).Team != nil {
		t.Error("the load is too light to show anything, or there is a team")
	}
}

func TestNoTaskIsDroppedWhenRedisFails(t *testing.T) {
	for name, c := range map[string]struct{ fail, mend func(*testredis.Server) }{
		"frozen": {(*testredis.Server).Freeze, (*testredis.Server).Thaw},
		"killed": {(*testredis.Server).Kill, (*testredis.Server).Restart},
	} {
		t.Run(name, func(t *testing.T) {
			redis := testredis.Start(t)
			f := newFleet(t, redis.URL(), "", working)
			f.work(func() { c.fail(redis) })
			for i, m := range f.members {
				if m.dropped.Load() > 0 || f.status(m).Team.Connected || m.warnings() != 1 {
					t.Errorf("daemon %d dropped %d tasks, and warned %d times", i, m.dropped.Load(), m.warnings())
				}
			}
			want(t, f.members[0].Run("doctor", "--json"), `"name": ?"redis",\s*"status": ?"fail"`)
			c.mend(redis)
			f.awaitSharing()
			// A killed server takes along what no daemon had heard back yet.
			if key := f.status(f.members[0]).Team.Keys[0]; key.SpentToday > 2.001 || key.SpentToday < 1.5 ||
				(name == "frozen" && key.SpentToday < 1.999) {
				t.Errorf("200 tasks cost $2, and the team knows of %+v", key)
			}
		})
	}
}

func TestAKilledDaemonsSlotsComeBack(t *testing.T) {
	f := newFleet(t, testredis.Start(t).URL(), "", fakeprovider.Sequence(fakeprovider.Silence{}, working(nil)))
	victim, survivors := f.members[0], f.members[1:]
	go func() { _ = f.send(victim, "endless") }() // so that it surely dies with a slot
	testbed.Await(t, "its call", func() bool { return f.provider.Count() == 1 })
	f.work(victim.daemon.Kill)
	f.wantLimitsKept(survivors)
	testbed.Await(t, "its leases to end", func() bool { return f.status(survivors[0]).Team.Keys[0].Running == 0 })
}

func TestOneDaemons429ShowsOnAllAndOneResetClearsIt(t *testing.T) {
	refusal := fakeprovider.Refusal{Status: http.StatusTooManyRequests, RetryAfter: 10 * time.Minute}
	f := newFleet(t, testredis.Start(t).URL(), "", fakeprovider.Sequence(refusal, working(nil)))
	if f.send(f.members[0], "first") == nil {
		t.Fatal("a wait of ten minutes was not given up on")
	}
	for _, m := range f.members[1:] {
		testbed.Await(t, "the cooldown", func() bool { return f.status(m).Targets[0].State == rpc.StateCooling })
		if err := f.send(m, "later"); err == nil || !strings.Contains(err.Error(), "shares this key") {
			t.Errorf("during the cooldown: %v", err)
		}
	}
	if calls := f.provider.Count(); calls != 1 {
		t.Errorf("the provider got %d calls", calls)
	}
	f.members[4].Run("reset")
	testbed.Await(t, "the reset", func() bool { return f.send(f.members[0], "last") == nil })
}

func TestAnOutageGetsOneProbeForTheTeam(t *testing.T) {
	var probing, mended atomic.Bool
	var probes, running atomic.Int32
	settings := `"breaker": {"failures": 2}, "retry": {"baseDelay": "20ms", "maxDelay": "100ms", "maxRetries": 100},`
	f := newFleet(t, testredis.Start(t).URL(), settings, func(call *fakeprovider.Call) fakeprovider.Step {
		if mended.Load() {
			return working(call)
		}
		if probing.Load() {
			if probes.Add(1); running.Add(1) > 1 {
				t.Error("two probes run at once")
			}
			time.Sleep(100 * time.Millisecond)
			running.Add(-1)
		}
		return fakeprovider.Refusal{Status: http.StatusServiceUnavailable}
	})
	var requests sync.WaitGroup
	for _, m := range f.members {
		requests.Go(func() {
			if err := f.send(m, "patient"); err != nil {
				t.Error(err)
			}
		})
		testbed.Await(t, "the breaker", func() bool { return f.status(m).Targets[0].State != rpc.StateReady })
		probing.Store(true)
	}
	before := probes.Load()
	testbed.Await(t, "some probes", func() bool { return probes.Load() >= before+6 })
	mended.Store(true)
	requests.Wait()
}

func TestTheSpendCapIsTheTeams(t *testing.T) {
	f := newFleet(t, testredis.Start(t).URL(), `"budget": {"dailySpend": 0.035},`, working)
	for i, m := range f.members[:4] {
		if err := f.send(m, "spender"); err != nil {
			t.Fatal(err)
		}
		testbed.Await(t, "its report", func() bool { return f.status(m).Team.Keys[0].CallsToday == i+1 })
	}
	err := f.send(f.members[4], "thrifty")
	if err == nil || !strings.Contains(err.Error(), "budget.dailySpend") || f.provider.Count() != 4 {
		t.Errorf("past the cap: %v", err)
	}
}
