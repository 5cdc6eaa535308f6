//go:build e2e

package team

import (
	"slices"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/health"
	"github.com/belay-llm/belay/daemon/internal/testutil/testredis"
	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

// BenchmarkHealthyCall makes calls back to back, with every limit and the cap in
// force. At a distance, the wait divided by the round trip is what stood before each.
func BenchmarkHealthyCall(b *testing.B) {
	for name, distance := range map[string]time.Duration{"near": 0, "20ms": 20 * time.Millisecond} {
		b.Run(name, func(b *testing.B) {
			server := testredis.Start(b)
			m := join(b, server, unhurried)
			server.Delay(distance)
			limited := func(c *health.Claim) {
				c.Limits = rpc.Limits{Concurrency: 1, RequestsPerMinute: 1e8, TokensPerMinute: 1e9}
			}
			var waits []time.Duration
			for b.Loop() {
				began := time.Now()
				permit := m.admit(claim(limited, capped(1e6, 0.01)), policy.Polite)
				waits = append(waits, time.Since(began))
				permit.Close(health.Outcome{Answered: true, Cost: 0.01})
			}
			reportSpread(b, waits)
			b.ReportMetric(float64(server.Asks())/float64(b.N), "asks/call")
			if distance > 0 {
				b.ReportMetric(float64(waits[len(waits)/2])/float64(distance), "round-trips/call")
			}
		})
	}
}

// BenchmarkHealthyCallAmongMany shows that a round's cost does not grow with the calls that run.
func BenchmarkHealthyCallAmongMany(b *testing.B) {
	m := join(b, testredis.Start(b), unhurried)
	for range 1000 {
		m.admit(claim(), policy.Polite)
	}
	var waits []time.Duration
	for b.Loop() {
		began := time.Now()
		permit := m.admit(claim(slots(2000), capped(1e6, 0.01)), policy.Polite)
		waits = append(waits, time.Since(began))
		permit.Close(health.Outcome{Answered: true})
	}
	reportSpread(b, waits)
}

// BenchmarkSpreadOfA429 times from the end of a refused call until the last of four other machines holds back.
func BenchmarkSpreadOfA429(b *testing.B) {
	server := testredis.Start(b)
	first := join(b, server, unhurried)
	others := []*machine{
		join(b, server, unhurried),
		join(b, server, unhurried),
		join(b, server, unhurried),
		join(b, server, unhurried),
	}
	awaitAll := func(cooling bool) {
		for _, m := range others {
			for changed := m.Changed(); m.Look(claim()).ReadyAt.IsZero() == cooling; changed = m.Changed() {
				<-changed
			}
		}
	}
	var spreads []time.Duration
	for b.Loop() {
		awaitAll(false)
		permit := first.admit(claim(), policy.Polite)
		began := time.Now()
		permit.Close(failed(llm.ClassRateLimit, time.Minute))
		awaitAll(true)
		spreads = append(spreads, time.Since(began))
		first.Reset("")
	}
	reportSpread(b, spreads)
}

func reportSpread(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}
