package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/belay-llm/belay/policy/classify"
	"github.com/belay-llm/belay/protocol/llm"
)

// ClassCancelled is the class of a reply to a request that was given up. It is no failure of a provider.
const ClassCancelled llm.Class = "cancelled"

const codeSpendCap = "daily_spend_cap"

// giveUp picks the failure that the client gets when nothing can answer.
func (t *turn) giveUp(ctx context.Context) Reply {
	if ctx.Err() != nil {
		return t.cancelled(ctx)
	}
	var first, passedOver *target
	for i := range t.targets {
		target := &t.targets[i]
		switch failure := t.latestFailure(target); {
		case failure == nil:
		case failure.Class == llm.ClassContextOverflow && target.calls > 0:
			return t.fail(target, failure) // an agent can compact, and go on
		case target.calls == 0 && (failure.Class == llm.ClassContextOverflow || failure.Class == llm.ClassUnsupported):
			if passedOver == nil || failure.Class == llm.ClassContextOverflow {
				passedOver = target
			}
		case first == nil:
			first = target
		}
	}
	switch {
	case first != nil:
		return t.fail(first, t.latestFailure(first))
	case passedOver != nil:
		return t.fail(passedOver, passedOver.failure)
	}
	return t.cancelled(ctx) // the user cut off the only attempt that could have finished it
}

// latestFailure is why a target is not answering, from this request or from memory.
func (t *turn) latestFailure(target *target) *llm.Failure {
	view := &target.view
	switch {
	case view.OverCap && !target.out:
		return &llm.Failure{
			Class:  llm.ClassQuota,
			Status: http.StatusPaymentRequired,
			Code:   codeSpendCap,
			Message: fmt.Sprintf(
				"Belay's daily spend cap of $%g (budget.dailySpend) is reached, so only models priced at zero are called. Raise the cap, or wait until tomorrow.",
				*target.claim.SpendCap,
			),
		}
	case target.failure != nil:
		return target.failure
	case !target.prepared || target.out || target.skipped:
		return nil
	case view.Last != nil && (!view.ParkedAt.IsZero() || view.Shunned || view.Probing || time.Until(view.ReadyAt) > 0):
		remembered := *view.Last
		remembered.Wait = max(0, time.Until(view.ReadyAt))
		return &remembered
	case view.Busy || !view.TurnAt.IsZero() || time.Until(view.ReadyAt) > 0:
		return &llm.Failure{
			Class:  llm.ClassRateLimit,
			Status: http.StatusTooManyRequests,
			Wait:   max(0, time.Until(view.TurnAt), time.Until(view.ReadyAt)),
			Message: fmt.Sprintf(
				"The limits of %s leave no room for this request (providers.%s.limits, or those that it announced).",
				target.Name,
				target.Provider.Name,
			),
		}
	}
	return nil
}

func (t *turn) fail(target *target, failure *llm.Failure) Reply {
	t.news.blamed = target
	served := Served{Target: target.Name, Attempts: t.served.Attempts, ProviderRequestID: failure.RequestID}
	reply := Reply{Served: served, Failure: failure}
	// Belay's own messages hold their remedy.
	if failure.Code != codeSpendCap && failure.Class != llm.ClassConfig {
		reply.Advice = classify.Advice(failure.Class)
	}
	return reply
}

func (t *turn) cancelled(ctx context.Context) Reply {
	// No agent retries a 400, and every agent retries a 503.
	failure := &llm.Failure{
		Class:   ClassCancelled,
		Status:  http.StatusBadRequest,
		Message: "The request was cancelled in Belay.",
	}
	if errors.Is(context.Cause(ctx), errStopping) {
		failure = &llm.Failure{
			Class:   llm.ClassServer,
			Status:  http.StatusServiceUnavailable,
			Message: "Belay was stopped before the answer was finished.",
		}
	}
	return Reply{Served: t.served, Failure: failure}
}
