package engine

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/daemon/internal/provider/upstream"
	"github.com/belay-llm/belay/policy/classify"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/sse"
)

// diagnose says what an attempt's error means. The failure holds no key.
func (a *attempt) diagnose(err error) *llm.Failure {
	if reported, ok := errors.AsType[*llm.ReportedError](err); ok {
		a.errorBody, err = reported.Body, errRefused
	}
	hide := a.target.credential.Redact
	a.errorBody = hide(a.errorBody)

	failure := a.classify(err)
	failure.Protocol, failure.Message = a.target.protocol, hide(failure.Message)
	failure.RequestID = safe.Truncate(safe.Line(hide(cmp.Or(failure.RequestID, a.turn.served.ProviderRequestID))), 200)
	if failure.Class == llm.ClassInvalidRequest && (a.target.carried != nil || a.resumed) {
		failure.History = true
	}
	return failure
}

func (a *attempt) classify(err error) *llm.Failure {
	if errors.Is(err, errRefused) {
		return classify.Response(
			classify.Reply{Status: a.response.StatusCode, Header: a.response.Header, Body: a.errorBody, Now: time.Now()},
		)
	}
	if verdict := a.watch.verdict(a.host()); verdict != "" {
		return &llm.Failure{Class: llm.ClassTimeout, Status: http.StatusGatewayTimeout, Message: verdict}
	}
	if a.response == nil {
		return upstream.Fault(err)
	}
	failure := &llm.Failure{
		Class:   llm.ClassStreamCut,
		Status:  http.StatusBadGateway,
		Message: a.host() + ": " + err.Error(),
	}
	switch garbled := errors.Is(err, llm.ErrGarbled) || errors.Is(err, sse.ErrTooLarge); {
	case garbled && !a.output:
		failure.Class = llm.ClassBadResponse
	case !garbled && !errors.Is(err, llm.ErrUnfinished):
		failure.Message = a.host() + ": the connection broke before the answer was finished (" + err.Error() + ")"
	}
	return failure
}

func (a *attempt) host() string {
	_, host, _ := strings.Cut(a.target.Provider.Origin, "://")
	return host
}
