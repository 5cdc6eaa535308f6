package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/belay-llm/belay/daemon/internal/engine/retry"
	"github.com/belay-llm/belay/daemon/internal/health"
	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
)

// run is the attempt loop: choose, wait, call, learn. Attempts never overlap.
func (r *request) run(ctx context.Context) Reply {
	for ctx.Err() == nil && r.out.resumable() {
		changed := r.engine.Board.Changed()
		choice, found := r.choose(ctx)
		if !found {
			held := r.outlastReset(ctx)
			if !held {
				break
			}
			continue
		}
		target := &r.targets[choice.Index]
		r.publishChoice(target, choice)

		permit := r.await(ctx, target, choice, changed)
		if permit == nil {
			continue
		}
		attempt := r.attempt(ctx, target, permit)
		permit.Close(attempt.outcome)
		if attempt.outcome.Answered {
			return r.succeed(attempt)
		}
		refusal := r.learn(attempt)
		if refusal == retry.Final {
			return r.fail(target, attempt.failure)
		}
	}
	return r.giveUp(ctx)
}

// choose picks the next attempt. A target is prepared only once it is picked,
// so that a fallback's keychain or translation costs a healthy request nothing.
func (r *request) choose(ctx context.Context) (policy.Choice, bool) {
	for {
		r.reconsiderSlowKeys()
		for i := range r.targets {
			r.look(&r.targets[i])
		}
		now := time.Now()
		choice, found := r.retry.Next(now, r.budget(now))
		if !found || r.targets[choice.Index].prepared {
			return choice, found
		}
		r.prepare(ctx, &r.targets[choice.Index])
	}
}

// await waits for the choice's moment, and then for a permit. It returns nil if the choice must be made again.
func (r *request) await(ctx context.Context, t *target, choice policy.Choice, changed <-chan struct{}) health.Permit {
	step, end := r.control.step(ctx)
	var permit health.Permit
	if wait := time.Until(choice.JoinAt); wait > 0 {
		select {
		case <-time.After(wait):
		case <-changed:
		case <-step.Done():
		}
		r.retry.Woke(choice.JoinAt, time.Now())
	} else {
		permit = r.engine.Board.Admit(step, &t.claim, choice.Urgency, choice.LeaveAt)
		r.retry.Woke(choice.LeaveAt, time.Now())
	}
	command := end()
	skipped := errors.Is(command, errUseFallback)
	if skipped {
		r.skip(t)
	}
	t.state.Forced = t.state.Forced || errors.Is(command, errRetryNow)
	if permit == nil {
		return nil
	}
	wanted := ctx.Err() == nil && !skipped
	if wanted && t.state.Calls > 0 {
		wanted = r.spendRetry()
	}
	if !wanted {
		permit.Close(health.Outcome{Unused: true})
		return nil
	}
	return permit
}

// learn takes in an attempt that did not answer.
func (r *request) learn(a *attempt) retry.Refusal {
	t, failure, now := a.target, a.failure, time.Now()
	setback := retry.Setback{Failure: failure, Hung: a.outcome.Hung, Output: a.output, Luck: rand.Float64()}
	setback.Advanced, setback.InHand = r.out.delivered() > a.deliveredBefore, r.out.hasSpare()
	setback.Kept = r.out.spare == a
	if failure == nil {
		r.retry.Record(t.index, setback, now)
		return retry.NotRefused
	}
	t.failure = failure
	if a.loginExpired() && !r.out.opened() {
		return retry.Final
	}
	setback.Repaired = r.repair(t, failure, a.sent)
	if failure.Class == llm.ClassContextOverflow && !failure.SizeCap {
		r.ruleOutNoLargerThan(t)
	}
	r.retry.Record(t.index, setback, now)
	if setback.Repaired {
		return retry.NotRefused
	}
	t.refusal = r.retry.Judge(t.index, failure, now)
	return t.refusal
}

func (r *request) ruleOutNoLargerThan(overflowed *target) {
	for i := range r.targets {
		if r.surelyAtMost(&r.targets[i], overflowed.Model.ContextWindow) {
			r.targets[i].state.Out = true
		}
	}
}
