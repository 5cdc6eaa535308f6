package reply

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/belay-llm/belay/daemon/internal/provider/upstream"
	"github.com/belay-llm/belay/policy/classify"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/sse"
)

var errTimedOut = errors.New("the call timed out")

// Failure says what an error from making the call, or from Read, means. body is
// what the provider said of it, and never an answer. redact has been applied to both.
func (r *Reader) Failure(err error, redact func(string) string) (failure *llm.Failure, body string) {
	if reported, ok := errors.AsType[*llm.ReportedError](err); ok {
		body = redact(reported.Body)
		status, header := r.response.StatusCode, r.response.Header
		failure = classify.Response(classify.Reply{Status: status, Header: header, Body: body, Now: time.Now()})
	} else {
		failure = r.fault(err)
	}
	// Again, because decoding the body may have undone escapes that hid a key.
	failure.Message = redact(failure.Message)
	return failure, body
}

func (r *Reader) fault(err error) *llm.Failure {
	w := r.Watchdog
	if errors.Is(context.Cause(w.ctx), errTimedOut) {
		return &llm.Failure{Class: llm.ClassTimeout, Status: http.StatusGatewayTimeout, Message: w.complaint()}
	}
	if _, classified := errors.AsType[*llm.Failure](err); classified || r.response == nil {
		return upstream.Fault(err)
	}
	class, words := llm.ClassStreamCut, err.Error()
	switch garbled := errors.Is(err, llm.ErrGarbled) || errors.Is(err, sse.ErrTooLarge); {
	case garbled && !r.output:
		class = llm.ClassBadResponse
	case !garbled && !errors.Is(err, llm.ErrUnfinished):
		words = "the connection broke before the answer was finished (" + words + ")"
	}
	return &llm.Failure{Class: class, Status: http.StatusBadGateway, Message: w.host + ": " + words}
}
