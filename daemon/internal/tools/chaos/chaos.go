// Package chaos holds a whole daemon to Belay's promise while its providers
// fail, its settings change and its clients leave. All of it runs in this
// process, over loopback sockets.
//
// The seed decides every conversation, what each call of a turn to a provider
// meets, and the order of outages and settings. How they interleave is up to the scheduler.
package chaos

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-llm/belay/daemon/internal/daemon/sandbox"
	fake "github.com/belay-llm/belay/daemon/internal/fakeprovider"
)

// Options shape a run.
type Options struct {
	Seed          uint64
	Turns, Agents int

	// These let tests prove the checks: tamper stands between the agents and the
	// gateway, calm switches faults off, and patience is how long a leak may take to go.
	tamper   func(http.RoundTripper) http.RoundTripper
	calm     bool
	patience time.Duration
}

// acts is how often the agents pause, so that memory can be measured at rest.
const acts = 5

type run struct {
	Options
	vendors   [3]*vendor
	weather   weather
	daemon    sandbox.Sandbox
	transport *http.Transport
	client    fake.Client

	// turns maps the number of each turn that is under way to its *turn.
	turns  sync.Map
	begun  atomic.Int64
	report *Report
}

// Run returns an error only if the run could not be made. What it found is in the report.
func Run(ctx context.Context, options Options) (*Report, error) {
	if options.Agents < 1 || options.Turns < acts*options.Agents {
		return nil, errors.New("it takes at least one agent, and five turns for each")
	}
	options.patience = cmp.Or(options.patience, 20*time.Second)
	r := &run{Options: options, report: newReport(options)}
	for i := range r.vendors {
		r.vendors[i] = newVendor(r, i)
		defer r.vendors[i].server.Close()
	}
	err := sandbox.Run(r.weather.begin(r), r.report.event, func(daemon sandbox.Sandbox) error {
		r.daemon, r.transport = daemon, &http.Transport{MaxIdleConnsPerHost: r.Agents}
		r.client = fake.Client{URL: daemon.URL(), Token: daemon.Token(), Transport: r.transport}
		if r.tamper != nil {
			r.client.Transport = r.tamper(r.transport)
		}
		return r.play(ctx)
	})
	return r.report, cmp.Or(err, r.weather.err)
}

func (r *run) play(ctx context.Context) error {
	began, atRest := time.Now(), takeCensus()
	agents := make([]agent, r.Agents)
	for i := range agents {
		agents[i] = agent{run: r, number: i}
	}
	for act := range acts {
		var working sync.WaitGroup
		for i := range agents {
			working.Go(func() { agents[i].work(ctx, (act+1)*r.Turns/acts) })
		}
		working.Wait()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		leaked := r.checkLeaks(atRest)
		r.report.heap = append(r.report.heap, liveHeap())
		if leaked {
			break
		}
	}
	r.report.took = time.Since(began)
	r.checkMemory()
	return nil
}

// The streams of chance, kept apart so that one's draws never shift another's.
const (
	forWeather = iota
	forConversation
	forTurn
	forCall
)

func (r *run) dice(purpose int, about ...int) *rand.Rand {
	stream := uint64(purpose)
	for _, n := range about {
		stream = stream*1_000_003 + uint64(n) + 1
	}
	mixed := rand.NewPCG(r.Seed, stream)
	return rand.New(rand.NewPCG(mixed.Uint64(), mixed.Uint64()))
}

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

func chance(dice *rand.Rand, percent int) bool { return dice.IntN(100) < percent }

func upTo(dice *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(1 + dice.Int64N(int64(limit)))
}
