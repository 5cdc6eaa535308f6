package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/belay-llm/belay/daemon/internal/health"
	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
)

// run is the attempt loop: choose, wait, call, learn. Attempts never overlap.
func (t *turn) run(ctx context.Context) Reply {
	for ctx.Err() == nil {
		changed := t.engine.Board.Changed()
		choice, found := t.choose(ctx)
		if !found {
			return t.giveUp(ctx)
		}
		target := &t.targets[choice.Index]
		t.announceChoice(target, choice)

		permit := t.await(ctx, target, choice, changed)
		if permit == nil {
			continue
		}
		result := t.attempt(ctx, target, permit)
		if result.answered {
			return Reply{Served: t.served, Body: result.body, Usage: *result.usage}
		}
		if result.failure != nil && policy.Handle(result.failure).Final {
			return t.fail(target, result.failure)
		}
		if !t.learn(target, &result) {
			return t.giveUp(ctx)
		}
	}
	return t.cancelled(ctx)
}

// choose picks the next attempt. A target is prepared only once it is picked,
// so that a fallback's keychain or translation costs a healthy request nothing.
func (t *turn) choose(ctx context.Context) (policy.Choice, bool) {
	for {
		for i := range t.targets {
			t.candidates[i] = t.consider(&t.targets[i])
		}
		now := time.Now()
		left := t.engine.budgets.Left(t.Session, allowance(t.settings), now)
		t.limits.MayRetry = t.retries < t.settings.Retry.MaxRetries && left.Any()

		choice, found := policy.Choose(now, t.candidates, t.limits)
		switch {
		case !found && t.unskip():
		case found && !t.targets[choice.Index].prepared:
			t.prepare(ctx, &t.targets[choice.Index])
		case found && t.targets[choice.Index].forced:
			choice.Urgency = policy.Forced
			return choice, true
		default:
			return choice, found
		}
	}
}

// await waits for the choice's moment, and then for its turn. It returns nil if the choice must be made again.
func (t *turn) await(ctx context.Context, target *target, choice policy.Choice, changed <-chan struct{}) health.Permit {
	step, end := t.control.step(ctx)
	var permit health.Permit
	if wait := time.Until(choice.JoinAt); wait > 0 {
		timer := time.NewTimer(wait)
		select {
		case <-timer.C:
		case <-changed:
		case <-step.Done():
		}
		timer.Stop()
		t.excuseSleep(choice.JoinAt)
	} else {
		permit = t.engine.Board.Admit(step, &target.claim, choice.Urgency, choice.LeaveAt)
		t.excuseSleep(choice.LeaveAt)
	}
	switch cause := end(); {
	case permit != nil && (ctx.Err() != nil || errors.Is(cause, errUseFallback) || !t.spendRetry(target)):
		permit.Close(health.Outcome{})
		target.skipped = errors.Is(cause, errUseFallback)
		return nil
	case errors.Is(cause, errUseFallback):
		target.skipped = true
	case errors.Is(cause, errRetryNow):
		target.forced = true
	}
	return permit
}

// spendRetry pays for a repeated call. Another request of the session may have taken the last retry meanwhile.
func (t *turn) spendRetry(target *target) bool {
	if target.calls == 0 {
		return true
	}
	if !t.engine.budgets.Spend(t.Session, allowance(t.settings), time.Now()) {
		return false
	}
	t.retries++
	return true
}

// learn takes in an attempt that did not answer, and reports whether the request may go on.
func (t *turn) learn(target *target, result *result) bool {
	now := time.Now()
	switch {
	case result.output:
		t.progress(now)
	case !t.failed:
		t.limits.PatientUntil = now.Add(time.Duration(t.settings.Retry.Patience))
	}
	t.failed = true

	if failure := result.failure; failure != nil {
		t.holdAgainst(target, failure, result.sent, now)
		if result.output {
			t.recoveries++
		}
		// The last recovery is too precious to wait for the target that has just broken.
		lastChance := result.output && t.recoveries > 1 && t.recoveries == t.settings.Stream.MaxRecoveries
		if failure.Class == llm.ClassTimeout || lastChance {
			t.limits.PatientUntil = now
		}
	}
	return t.recoveries <= t.settings.Stream.MaxRecoveries && t.out.resumable()
}

// holdAgainst decides whether, and when, a target that failed is called again.
func (t *turn) holdAgainst(target *target, failure *llm.Failure, sent []byte, now time.Time) {
	target.failure = failure
	switch handling := policy.Handle(failure); {
	case handling.Retries > 0:
		target.notBefore = now.Add(t.delay(target, failure))
		if handling.Retries < t.settings.Retry.MaxRetries {
			target.strikes++
			target.out = target.strikes > handling.Retries
		}
	case !t.repair(target, failure, sent):
		target.out = true
	}
	if failure.Class == llm.ClassTimeout {
		target.slowness = min(2*target.slowness, 1<<10)
	}
	if failure.Class == llm.ClassContextOverflow && !failure.SizeCap {
		t.ruleOutNoLargerThan(target)
	}
}

// delay is the wait before a target is called again. A rate limit's own wait is
// taken at its word for half the retries. Then backoff joins in, so that waits
// of a few milliseconds cannot spend them all.
func (t *turn) delay(target *target, failure *llm.Failure) time.Duration {
	count, trusted := &target.waits, 0
	if failure.Class == llm.ClassRateLimit && failure.Wait > 0 {
		count, trusted = &target.statedWaits, t.settings.Retry.MaxRetries/2
	}
	*count++
	return backoff(t.settings).Delay(*count-1-trusted, failure.Wait, rand.Float64())
}

func (t *turn) ruleOutNoLargerThan(overflowed *target) {
	for i := range t.targets {
		if window := t.targets[i].Model.ContextWindow; window > 0 && window <= overflowed.Model.ContextWindow {
			t.targets[i].out = true
		}
	}
}

// unskip takes back targets that the user skipped, once nothing else is left.
func (t *turn) unskip() (found bool) {
	for i := range t.targets {
		found = found || t.targets[i].skipped
		t.targets[i].skipped = false
	}
	return found
}
