package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/belay-llm/belay/daemon/internal/engine/retry"
	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

// request is the state of one Request. Only its own goroutine touches it, but for control and out.
type request struct {
	Request
	engine   *Engine
	settings *rpc.Settings
	began    time.Time

	targets []target
	retry   retry.State
	// served names the latest call.
	served Served
	// neutral is made when the first target of another protocol needs it.
	neutral    *llm.Request
	neutralErr error
	// previous is the stored answer that the call goes on from, if known. shownID names this one to the client.
	previous *storedAnswer
	shownID  string

	out       output
	control   control
	published published
}

func newRequest(e *Engine, given Request, cancel context.CancelCauseFunc, now time.Time) *request {
	r := &request{Request: given, engine: e, settings: &given.Settings.Settings, began: now}
	if r.Session == "" {
		r.Session = openingSession(r.Call)
	}
	if stored, found := e.stored.entries().Get(r.Call.StateID); found {
		r.previous = new(stored)
	}
	r.retry = retry.New(retrySettings(r.settings), len(r.Route.Targets), now)
	r.targets = make([]target, len(r.Route.Targets))
	for i, t := range r.Route.Targets {
		r.targets[i] = target{Target: t, index: i, protocol: t.Protocol(r.Call.Protocol), state: &r.retry.Targets[i]}
	}
	r.out.init(r, cancel)
	r.control.cancel = cancel
	r.control.status = rpc.LiveRequest{
		Request: r.ID,
		Session: r.Session,
		Route:   r.Route.Name,
		Client:  r.Client,
		Since:   now,
	}
	r.published.target = &r.targets[0]
	return r
}

func openingSession(call *llm.Call) string {
	// Agents wrap the task in boilerplate at either end, so both ends of a long opening count.
	const enough = 8 << 10
	opening := call.Opening
	if len(opening) > 2*enough {
		opening = opening[:enough] + opening[len(opening)-enough:]
	}
	sum := sha256.Sum256([]byte(opening))
	return "c" + hex.EncodeToString(sum[:6])
}

func retrySettings(s *rpc.Settings) retry.Settings {
	return retry.Settings{
		Backoff: backoff(s), Patience: time.Duration(s.Retry.Patience), MaxWait: time.Duration(s.Retry.MaxWait),
		MaxRetries: s.Retry.MaxRetries, MaxRecoveries: s.Stream.MaxRecoveries,
	}
}

func backoff(settings *rpc.Settings) policy.Backoff {
	r := settings.Retry
	base, longest := time.Duration(r.BaseDelay), time.Duration(r.MaxDelay)
	return policy.Backoff{Base: base, Max: longest, Factor: r.Factor, Jitter: r.Jitter}
}

func allowance(settings *rpc.Settings) policy.Retries {
	b := settings.Budget
	return policy.Retries{Minute: b.RetriesPerMinute, Hour: b.RetriesPerHour, Session: b.RetriesPerSession}
}
