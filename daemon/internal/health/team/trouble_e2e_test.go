//go:build e2e

package team

import (
	"crypto/tls"
	"fmt"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/health"
	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
	"github.com/belay-llm/belay/daemon/internal/testutil/testredis"
	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

func TestRequestsGoOnWithoutRedisAndSharingResumes(t *testing.T) {
	timing := Timing{Deadline: time.Second, Lease: time.Minute}
	troubles := map[string]struct{ begin, end func(*testredis.Server) }{
		"frozen": {(*testredis.Server).Freeze, (*testredis.Server).Thaw},
		"killed": {(*testredis.Server).Kill, (*testredis.Server).Restart},
		"slow":   {func(s *testredis.Server) { s.Delay(600 * time.Millisecond) }, func(s *testredis.Server) { s.Delay(0) }},
	}
	for name, trouble := range troubles {
		t.Run(name, func(t *testing.T) {
			server, a, b := pair(t, timing)
			a.admit(claim(), policy.Polite).Close(health.Outcome{Answered: true, Cost: 1})
			a.settle()
			trouble.begin(server)
			for range 50 {
				a.admit(claim(), policy.Polite).Close(health.Outcome{Answered: true, Cost: 0.5})
			}
			if asks := server.Asks() - 1; asks > slowRounds {
				t.Errorf("%d requests waited for Redis", asks)
			}
			a.await("the warning", func() bool { return len(a.told()) > 0 })
			if status := a.Status(); status.Connected || !strings.Contains(status.Error, server.Address) {
				t.Errorf("status: %+v", status)
			}
			a.wantRefusal(claim(capped(26, 0)), policy.Polite)
			a.fail(claim(), llm.ClassRateLimit, time.Minute)

			trouble.end(server)
			a.awaitLink()
			b.awaitLink()
			b.awaitView(claim(), "the cooldown of the outage", func(v health.View) bool { return !v.ReadyAt.IsZero() })
			if key := b.Status().Keys[0]; key.CallsToday != 52 || key.SpentToday != 26 {
				t.Errorf("after the outage: %+v", key)
			}
			if told := a.told(); len(told) != 1 {
				t.Errorf("the user was told %q", told)
			}
		})
	}
}

func TestAWaitingCallGoesOnWhenRedisDies(t *testing.T) {
	server, a, b := pair(t, unhurried)
	defer a.admit(claim(slots(1)), policy.Polite).Close(health.Outcome{})
	b.wantRefusal(claim(slots(1)), policy.Polite)
	var waiter sync.WaitGroup
	waiter.Go(func() { b.answer(claim(slots(1))) })
	asked := server.Asks()
	b.await("it to wait", func() bool { return server.Asks() > asked })
	server.Kill()
	waiter.Wait()
	b.await("the warning", func() bool { return len(b.told()) > 0 })
}

func TestAnOutageThatTheTeamKnewOfOutlastsRedis(t *testing.T) {
	server, a, b := pair(t, unhurried)
	openBreaker(a, b)
	defer a.admit(claim(), policy.LastResort).Close(health.Outcome{})
	b.wantRefusal(claim(), policy.LastResort)
	server.Kill()
	b.await("the warning", func() bool { return len(b.told()) > 0 })
	b.wantRefusal(claim(), policy.Polite)
	b.admit(claim(), policy.LastResort).Close(health.Outcome{Answered: true})
	b.answer(claim())
}

func TestALeaseLastsAsLongAsItsHolder(t *testing.T) {
	_, a, b := pair(t, Timing{Deadline: patience, Lease: 2 * time.Second})
	openBreaker(a, b)
	a.admit(claim(slots(1)), policy.LastResort)
	if b.try(claim(slots(1)), policy.Forced, time.Now().Add(3*time.Second)) != nil || !b.Look(claim()).Probing {
		t.Fatal("a running call lost its slot or its probe")
	}
	a.session.Load().end() // as kill -9 does: nothing more is sent
	b.admit(claim(slots(1)), policy.LastResort).Close(health.Outcome{Answered: true})
}

func TestAnEmptiedServerIsRestored(t *testing.T) {
	for _, how := range []string{"flushed", "restarted"} {
		t.Run(how, func(t *testing.T) {
			server, a, b := pair(t, unhurried)
			other := func(c *health.Claim) { c.Target, c.Model = "p/other", "other" }
			a.admit(claim(), policy.Polite).Close(health.Outcome{Answered: true, Cost: 2})
			a.fail(claim(other), llm.ClassRateLimit, time.Hour)
			defer a.admit(claim(slots(1)), policy.Polite).Close(health.Outcome{})
			b.wantRefusal(claim(slots(1)), policy.Polite)
			if how == "restarted" {
				server.Restart()
			} else if err := console(t, server).FlushAll(t.Context()).Err(); err != nil {
				t.Fatal(err)
			}
			// Only b is used, so a must receive of the loss.
			b.await("the lease", func() bool { keys := b.Status().Keys; return len(keys) == 1 && keys[0].Running == 1 })
			newcomer := join(t, server, unhurried)
			newcomer.awaitView(claim(other), "the cooldown", func(v health.View) bool { return !v.ReadyAt.IsZero() })
			newcomer.wantRefusal(claim(slots(1)), policy.Polite)
			if key := newcomer.Status().Keys[0]; key.SpentToday != 2 || key.CallsToday != 2 {
				t.Errorf("the figures are %+v", key)
			}
		})
	}
}

func TestNothingStoredIsTrusted(t *testing.T) {
	numbers := regexp.MustCompile(`:[0-9][0-9.e+]*`)
	every := func(value string) func(string) string {
		return func(record string) string { return numbers.ReplaceAllString(record, ":"+value) }
	}
	damages := map[string]func(record string) string{
		"wrong type": nil,
		"garbage":    func(string) string { return "\xff\x00{[" },
		"a number":   func(string) string { return "99999999999999" },
		"empty":      func(string) string { return "{}" },
		"huge":       every("1e300"),
		"far off":    every("9999999999999"),
		"negative":   every("-5"),
		"nan":        every("nan"),
		"text":       every(`"7"`),
	}
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			server, a, b := pair(t, unhurried)
			useEverything(a, b)
			a.session.Load().end()
			admin, ctx := console(t, server), t.Context()
			for _, key := range admin.Keys(ctx, "*").Val() {
				if damage == nil {
					admin.Set(ctx, key, "text", 0)
					continue
				}
				for field, record := range admin.HGetAll(ctx, key).Val() {
					admin.HSet(ctx, key, field, damage(record), "\xff"+field, record)
				}
			}
			useEverything(b, join(t, server, unhurried)).Close(health.Outcome{})
			if status := b.Status(); !status.Connected || len(b.told()) > 0 || status.Keys[0].SpentToday != 0 {
				t.Errorf("%+v, and told %q", status, b.told())
			}
		})
	}
}

func TestNothingPublishedIsTrusted(t *testing.T) {
	server, a, b := pair(t, unhurried)
	b.Look(claim())
	account := fingerprint(claim().Origin, claim().Key)
	about := fmt.Sprintf(`{"kind": "health", "account": %q, "target": %q, "health": `, account, fingerprint(account, "m"))
	for _, message := range []string{
		"", "null", "[", `{"kind": 7}`, `{"kind": "turn"}`, `{"kind": "reset", "account": "?"}`, strings.Repeat("[", 1<<20), about + `{"coolUntil": "x"}}`,
		about + `{"revision": 1e300, "coolUntil": 1e300, "class": "\u001b[2J", "status": -1e300, "window": 1e300}}`,
	} {
		console(t, server).Publish(t.Context(), prefix+"0:news", message)
	}
	b.await("the last message", func() bool { return !b.Look(claim()).ReadyAt.IsZero() })
	view := b.Look(claim())
	if time.Until(view.ReadyAt) > longestWait || view.Last.Class != llm.ClassServer || view.Last.Status != 502 {
		t.Errorf("it sees %+v, %+v", view, view.Last)
	}
	a.answer(claim())
	b.await("the truth", func() bool { return b.Status().Connected && b.Look(claim()).ReadyAt.IsZero() })
}

func TestDoctorNamesTheCauseAndTheFix(t *testing.T) {
	t.Parallel()
	open, locked := testredis.Start(t), testredis.Start(t, "--requirepass", "dummy-password")
	full := testredis.Start(t, "--maxmemory", "1")
	admin := console(t, open)
	admin.Do(t.Context(), "ACL", "SETUSER", "reader", "on", ">dummy-password", "~*", "&*", "+@all", "-hset")
	admin.Do(
		t.Context(),
		"ACL",
		"SETUSER",
		"belay",
		"on",
		">dummy-password",
		"~belay:v1:*",
		"resetchannels",
		"&belay:v1:*", // as docs/teams.md has it
		"+ping",
		"+select",
		"+subscribe",
		"+publish",
		"+script|load",
		"+evalsha",
		"+time",
		"+hget",
		"+hgetall",
		"+hset",
		"+hdel",
		"+del",
		"+pexpire",
	)
	authority := testnet.NewAuthority(t, "Company")
	secured := &tls.Config{Certificates: []tls.Certificate{authority.Issue("localhost")}}
	overTLS := "rediss://" + testnet.Named(
		testnet.Listen(t, func(conn net.Conn) { open.Relay(tls.Server(conn, secured)) }),
		"localhost",
	)
	web := strings.TrimPrefix(testnet.Serve(t, nil).URL, "http://")
	password, trusting := map[string]string{
		"BELAY_REDIS_PASSWORD": "dummy-password",
	}, map[string]string{
		"NODE_EXTRA_CA_CERTS": authority.File,
	}

	for _, c := range []struct {
		settings string
		env      map[string]string
		fault    string
	}{
		{settingsFor(open.URL() + "/2"), nil, ""},
		{settingsFor(locked.URL()), password, ""},
		{settingsFor("redis://:dummy-password@" + locked.Address), nil, ""},
		{settingsFor("redis://belay@" + open.Address + "/1"), password, ""},
		{settingsFor(overTLS), trusting, ""},
		{fmt.Sprintf(`{"team": {"redisUrl": %q}, "network": {"caFile": %q}}`, overTLS, authority.File), nil, ""},
		{settingsFor(overTLS), nil, "unknown authority.*network.caFile"},
		{settingsFor(locked.URL()), nil, "wants a password.*belay key set redis"},
		{settingsFor("redis://:dummy-password-2@" + locked.Address), nil, "rejects the user or the password"},
		{settingsFor("redis://reader@" + open.Address), password, "Allow the user"},
		{settingsFor(full.URL()), nil, "OOM.*memory"},
		{settingsFor(open.URL() + "/x"), nil, "database.*Write team.redisUrl"},
		{settingsFor("redis://" + testnet.ClosedAddress(t)), nil, "refused.*server runs"},
		{settingsFor("redis://" + web), nil, "cannot be used"},
		{settingsFor("rediss://" + web), nil, "does not speak TLS"},
	} {
		check := access(c.env).check(t.Context(), snapshot(t, c.settings), patience)
		said := check.Detail + " " + check.Fix
		if (check.Status == rpc.CheckOK) != (c.fault == "") || !regexp.MustCompile(c.fault).MatchString(said) ||
			strings.Contains(said, "dummy-password") {
			t.Errorf("%s: %+v", c.settings, check)
		}
	}
	if checks := access(nil).Checks(snapshot(t, `{}`)); len(checks) > 0 {
		t.Error("Redis is checked without team.redisUrl")
	}
}
