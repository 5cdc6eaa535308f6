package engine

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/belay-llm/belay/daemon/internal/engine/splice"
	"github.com/belay-llm/belay/daemon/internal/health"
	"github.com/belay-llm/belay/daemon/internal/provider/formats"
	"github.com/belay-llm/belay/daemon/internal/provider/upstream"
	"github.com/belay-llm/belay/policy/classify"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

// result is how an attempt ended. With neither answered nor failure, it was cut short on purpose.
type result struct {
	answered bool
	failure  *llm.Failure
	// output says that the provider had begun to answer, so a failure is a break.
	output bool
	// sent is the request's body, and body the answer to a call that does not stream.
	sent, body []byte
	usage      *rpc.Usage
}

// attempt is one call to a provider.
type attempt struct {
	result
	turn   *turn
	target *target
	permit health.Permit
	format llm.Outbound

	began       time.Time
	watch       *watchdog
	response    *http.Response
	relay       bool
	resumed     bool
	firstOutput time.Duration
	progress    splice.Progress
	meter       meter
	stopper     *splice.Stopper
	// errorBody is what the provider said of its failure. It never holds an answer.
	errorBody string
}

func (t *turn) attempt(ctx context.Context, target *target, permit health.Permit) result {
	a := &attempt{turn: t, target: target, permit: permit, format: formats.Outbound(target.protocol)}
	var outcome health.Outcome
	defer func() { permit.Close(outcome) }()

	a.relay = t.out.begin(target.carried == nil && !t.Rebuild, target.Model.Prefill)
	a.resumed, target.forced = t.out.resume != nil, false
	outgoing, err := t.write(target, t.out.resume)
	if err != nil {
		return result{failure: unsupported(target, err.Error())}
	}
	if target.stops != nil {
		a.stopper = splice.NewStopper(target.stops)
	}
	a.sent, a.began = outgoing.Body, time.Now()
	target.calls++
	t.served = Served{Target: target.Name, Attempts: t.served.Attempts + 1}
	t.announceCall(target)

	a.call(ctx)

	outcome = a.outcome()
	t.announceAttempt(a, outgoing.Notes, &outcome)
	if a.answered {
		t.engine.keepLesson(target)
	}
	return a.result
}

func (a *attempt) call(ctx context.Context) {
	t, target := a.turn, a.target
	step, end := t.control.step(ctx)
	step, a.watch = watch(step, target.Provider.Timeouts, target.slowness, t.Call.Stream)
	defer func() {
		if fault := recover(); fault != nil {
			a.failure = a.diagnose(crash(fault))
		}
		a.watch.stop()
		t.excuseSleep(a.watch.due)
		if errors.Is(end(), errUseFallback) && !a.answered {
			a.failure, target.skipped = nil, true
		} else if ctx.Err() != nil {
			a.failure = nil
		}
	}()

	response, err := t.engine.Upstream.Do(step, upstream.Request{
		Settings: t.Settings, Provider: target.Provider, Protocol: target.protocol, Credentials: target.credential,
		Path: a.format.Path(target.Model.ID, t.Call.Stream), Body: a.sent, Forward: t.Header, Relayed: target.carried == nil,
	})
	if err == nil {
		defer response.Body.Close()
		a.response, t.served.ProviderRequestID = response, classify.RequestID(response.Header)
		t.out.attribute(t.served)
		a.permit.Announced(classify.Announced(response.Header, time.Now()))
		err = a.read()
	}
	if a.answered = err == nil; !a.answered {
		a.failure = a.diagnose(err)
	}
}

// crash turns a panic over one provider's answer into a failure, so that the next target still gets its turn.
func crash(fault any) error {
	log.Printf("a bug in Belay: %v\n%s", fault, debug.Stack())
	return fmt.Errorf("%w in a way that Belay failed on; its log has the details", llm.ErrGarbled)
}

func (a *attempt) outcome() health.Outcome {
	outcome := health.Outcome{Answered: a.answered}
	usage, estimated, billed := a.meter.total(a.target.claim.Tokens+a.turn.out.delivered()/4, a.answered)
	if !billed {
		return outcome
	}
	a.usage = &rpc.Usage{
		Input:      usage.Input,
		Output:     usage.Output,
		CacheRead:  usage.CacheRead,
		CacheWrite: usage.CacheWrite,
		Estimated:  estimated,
	}
	if cost, known := a.target.Model.Cost(usage); known {
		a.usage.Cost, outcome.Cost = &cost, cost
	}
	outcome.Usage = usage
	return outcome
}
