package engine

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/belay-llm/belay/daemon/internal/provider/credential"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

// obtainCredential gets what the target's calls present, or says why there is nothing.
func (r *request) obtainCredential(ctx context.Context, t *target) *llm.Failure {
	var err error
	t.credential, err = t.Provider.Lookup(ctx, r.engine.Keys, r.Env)
	if err == nil {
		caller := credential.Caller{Protocol: r.Call.Protocol, Header: r.Header, Env: r.Env}
		err = t.credential.Complete(ctx, caller, func() bool { return r.hasAlternative(t) })
	}
	return t.credentialFailure(err)
}

func (t *target) credentialFailure(err error) *llm.Failure {
	t.keyPending = errors.Is(err, credential.ErrSlow)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, credential.ErrNoLogin):
		return unsupported(t, err.Error())
	}
	return &llm.Failure{Class: llm.ClassConfig, Status: http.StatusUnauthorized, Message: err.Error()}
}

// hasAlternative reports whether another target could take the request now, so that t's key is not worth waiting for.
func (r *request) hasAlternative(t *target) bool {
	for i := range r.targets {
		other := &r.targets[i]
		r.look(other)
		keyCame := other.keyPending && !other.credential.Command.Running()
		if other != t && (keyCame || r.retry.Ready(i, time.Now())) {
			return true
		}
	}
	return false
}

// reconsiderSlowKeys brings back a target that was passed over for its key, once that has come or nothing else is ready.
func (r *request) reconsiderSlowKeys() {
	for i := range r.targets {
		t := &r.targets[i]
		if t.keyPending && (!t.credential.Command.Running() || !r.hasAlternative(t)) {
			t.keyPending, t.prepared, t.state.Out = false, false, false
		}
	}
}

// send makes the attempt's call. A command's key that has run out is no failure
// of the target, so the call is repeated with the next key before anyone is told.
func (a *attempt) send(ctx context.Context) (*http.Response, error) {
	r, t := a.request, a.target
	path := a.reader.Format.Path(t.Model.ID, r.Call.Stream)
	for repeated := false; ; repeated = true {
		response, err := r.engine.Upstream.Do(ctx, r.outgoing(t, path, a.sent))
		if err != nil {
			return nil, err
		}
		if t.credential.IsPlan() {
			r.planMeter = credential.Meter(response.Header)
		}
		r.served.Header = r.planMeter
		if response.StatusCode/100 == 2 {
			t.credential.Accepted()
		}
		if repeated {
			return response, nil
		}
		renewed, err := t.credential.Refused(ctx, response, func() bool { return r.hasAlternative(t) })
		if !renewed && err == nil {
			return response, nil
		}
		response.Body.Close()
		if err != nil {
			return nil, t.credentialFailure(err)
		}
	}
}

// loginExpired reports a 401 for the agent's own login. That is the agent's to renew, and says nothing of the plan.
func (a *attempt) loginExpired() bool {
	refused := a.failure != nil && a.response != nil && a.response.StatusCode == http.StatusUnauthorized
	return refused && a.target.credential.IsPlan()
}

// billing says who pays for a target's answer, in a request that had a plan to choose.
func (r *request) billing(answered *target) rpc.Billing {
	if answered.credential.IsPlan() {
		return rpc.BilledToPlan
	}
	for i := range r.targets {
		if t := &r.targets[i]; t.credential.IsPlan() && t.claim.Target != "" && !answered.Model.Free() {
			return rpc.BilledToKey
		}
	}
	return ""
}
