package engine

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/engine/history"
	"github.com/belay-llm/belay/daemon/internal/health"
	"github.com/belay-llm/belay/daemon/internal/provider/credential"
	"github.com/belay-llm/belay/daemon/internal/provider/formats"
	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
)

// target is one model of the route, as one request has come to know it.
type target struct {
	*config.Target
	fallback bool
	protocol llm.Protocol

	prepared   bool
	credential credential.Credential
	claim      health.Claim
	view       health.View
	rules      llm.Rules
	// repairs counts this request's, and lesson holds those that are worth remembering if they work.
	repairs int
	lesson  *llm.Rules
	// carried is the request in neutral form, fitted to this target, and restore undoes that on its answer.
	carried *llm.Request
	restore history.Restore
	// stops are the stop sequences that the target's protocol cannot carry.
	stops []llm.Quoted

	// out is for good; skipped and forced are the user's doing.
	out, skipped, forced bool
	// failure is the latest here, or the reason that the target was passed over.
	failure *llm.Failure
	// strikes counts failures of the classes that get only a few retries.
	calls, waits, statedWaits, strikes int
	notBefore                          time.Time
	// slowness multiplies time-outs.
	slowness time.Duration
}

func (t *turn) consider(target *target) policy.Candidate {
	candidate := policy.Candidate{Out: target.out || target.skipped, Called: target.calls > 0, NotBefore: target.notBefore}
	if !target.prepared || target.out {
		return candidate
	}
	target.view = t.engine.Board.Look(&target.claim)
	candidate.Outlook, candidate.Out = target.view.Outlook, candidate.Out || target.view.OverCap
	if target.forced {
		candidate.Outlook, candidate.NotBefore = policy.Outlook{TurnAt: candidate.TurnAt, Busy: candidate.Busy}, time.Time{}
	}
	return candidate
}

// prepare finds out whether a target can serve the request at all, and gets its key.
func (t *turn) prepare(ctx context.Context, target *target) {
	target.prepared = true
	if target.failure = t.unfit(target); target.failure != nil {
		target.out = true
		return
	}
	var err error
	target.credential, err = target.Provider.Credentials(ctx, t.engine.Keys, t.Env)
	if err != nil {
		target.out, target.failure = true, &llm.Failure{
			Class:   llm.ClassConfig,
			Status:  http.StatusUnauthorized,
			Message: err.Error(),
		}
		return
	}
	target.claim = t.claim(target)
	target.rules = target.Model.Rules
	if learned, found := t.engine.repairs.get(target.repairKey()); found {
		target.rules = target.rules.With(learned)
	}
}

// unfit is why a target cannot serve the request, where that is known without a call.
func (t *turn) unfit(target *target) *llm.Failure {
	call, model := t.Call, &target.Model
	// Few texts take more than five bytes a token, so this passes over only what surely does not fit.
	if least := call.TextBytes / 5; model.ContextWindow > 0 && least > model.ContextWindow {
		return &llm.Failure{Class: llm.ClassContextOverflow, Status: http.StatusBadRequest, Message: fmt.Sprintf(
			"The maximum context length of %s is %d tokens, and the request has about %d.",
			target.Name,
			model.ContextWindow,
			call.EstimatedTokens(),
		)}
	}
	holder, known := t.engine.holders.get(call.StateID)
	switch {
	case call.HasTools && model.NoTools:
		return unsupported(target, "it does not call tools")
	case call.HasImages && model.NoImages:
		return unsupported(target, "it does not read images")
	case known && holder != target.Name:
		return unsupported(target, fmt.Sprintf("%s refers to state that only %s holds", call.Stateful, holder))
	case target.protocol == call.Protocol:
		return nil
	}
	if t.neutral == nil && t.neutralErr == nil {
		t.neutral, t.neutralErr = formats.Inbound(call.Protocol).Neutral(call)
	}
	if t.neutralErr != nil {
		return unsupported(target, t.neutralErr.Error())
	}
	target.carried, target.restore = history.Carry(t.neutral, target.protocol)
	target.carried, target.stops = history.FitStops(target.carried, target.protocol)
	return nil
}

func unsupported(target *target, reason string) *llm.Failure {
	return &llm.Failure{
		Class:   llm.ClassUnsupported,
		Status:  http.StatusBadRequest,
		Message: target.Name + " cannot take this request: " + reason,
	}
}

func (t *turn) claim(target *target) health.Claim {
	// Agents ask for far more output than they use, so a limit says little about the cost.
	const usualOutput, longOutput = 1024, 4096
	provider, settings := target.Provider, t.settings
	claim := health.Claim{
		Subject:  health.Subject{Target: target.Name, Key: target.credential.Account(), Revision: provider.Revision},
		Provider: provider.Name,
		Origin:   provider.Origin,
		Model:    target.Model.ID,
		Limits:   provider.Limits,
		Breaker: policy.Breaker{
			Failures: settings.Breaker.Failures,
			Recovery: time.Duration(settings.Breaker.Recovery),
			Backoff:  backoff(settings),
		},
		Since:  t.began,
		Tokens: t.Call.EstimatedTokens(),
	}
	claim.Cost, _ = target.Model.Cost(
		llm.Usage{Input: claim.Tokens, Output: min(cmp.Or(t.Call.MaxOutput, usualOutput), longOutput)},
	)
	if !target.Model.Free() {
		claim.SpendCap = settings.Budget.DailySpend
	}
	return claim
}

// write makes an attempt's body, always from the client's original.
func (t *turn) write(target *target, resume *llm.Resume) (llm.Outgoing, error) {
	plan := llm.Plan{
		Model:            target.Model.ID,
		Rules:            target.rules,
		Resume:           resume,
		ThoughtSignature: t.engine.signatures.Recall,
	}
	if target.carried == nil {
		return formats.Outbound(target.protocol).Relay(t.Call, plan)
	}
	return formats.Outbound(target.protocol).Translate(target.carried, plan)
}
