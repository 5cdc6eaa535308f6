package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

// turn is the state of one request. Only its own goroutine touches it, but for control and out.
type turn struct {
	Request
	engine   *Engine
	settings *rpc.Settings
	began    time.Time

	targets    []target
	candidates []policy.Candidate
	// neutral is made when the first target of another protocol needs it.
	neutral    *llm.Request
	neutralErr error

	limits policy.Limits
	// served names the latest call.
	served              Served
	retries, recoveries int
	failed              bool

	out     outlet
	control control
	news    news
}

func newTurn(e *Engine, request Request, cancel context.CancelCauseFunc, now time.Time) *turn {
	t := &turn{Request: request, engine: e, settings: &request.Settings.Settings, began: now}
	if t.Session == "" {
		t.Session = openingSession(request.Call)
	}
	t.targets, t.candidates = make([]target, len(t.Route.Targets)), make([]policy.Candidate, len(t.Route.Targets))
	for i, configured := range t.Route.Targets {
		t.targets[i] = target{
			Target:   configured,
			fallback: i > 0,
			protocol: configured.Protocol(t.Call.Protocol),
			slowness: 1,
		}
	}
	t.progress(now)
	t.out.init(t, cancel)
	t.control.cancel = cancel
	t.control.status = rpc.LiveRequest{
		Request: t.ID,
		Session: t.Session,
		Route:   t.Route.Name,
		Client:  t.Client,
		Since:   now,
	}
	t.news.heading = &t.targets[0]
	return t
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

// progress starts patience and the time allowed without progress anew.
func (t *turn) progress(now time.Time) {
	t.limits.PatientUntil = now.Add(time.Duration(t.settings.Retry.Patience))
	t.limits.GiveUpAt = now.Add(time.Duration(t.settings.Retry.MaxWait))
}

// excuseSleep gives back the time by which a wait ran past its end. The machine was
// asleep or frozen then, and a request must not wake to find its time spent.
func (t *turn) excuseSleep(due time.Time) {
	const ordinaryDelay = time.Second
	if late := time.Since(due); late > ordinaryDelay {
		t.limits.GiveUpAt = t.limits.GiveUpAt.Add(late)
	}
}

func backoff(settings *rpc.Settings) policy.Backoff {
	r := settings.Retry
	return policy.Backoff{
		Base:   time.Duration(r.BaseDelay),
		Max:    time.Duration(r.MaxDelay),
		Factor: r.Factor,
		Jitter: r.Jitter,
	}
}

func allowance(settings *rpc.Settings) policy.Retries {
	b := settings.Budget
	return policy.Retries{Minute: b.RetriesPerMinute, Hour: b.RetriesPerHour, Session: b.RetriesPerSession}
}
