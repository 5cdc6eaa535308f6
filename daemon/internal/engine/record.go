package engine

import (
	"cmp"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/daemon/internal/redact"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

// record is the failure as it may be stored and shown to others: short, and with no echo of the request.
func (a *attempt) record() (*llm.Failure, *rpc.Evidence) {
	const longestMessage, longestBody, longestCode = 2 << 10, 4 << 10, 100
	f := a.failure
	kept := &llm.Failure{
		Class:     f.Class,
		Status:    f.Status,
		Wait:      f.Wait,
		RequestID: f.RequestID,
		History:   f.History,
		Message: safe.Truncate(
			f.Message,
			longestMessage,
		),
		Code: safe.Truncate(f.Code, longestCode),
		Type: safe.Truncate(f.Type, longestCode),
	}
	proof := &rpc.Evidence{Host: a.host(), Key: a.target.credential.Hint(), Code: cmp.Or(kept.Code, kept.Type)}
	if a.response != nil {
		proof.HTTPStatus, proof.Headers = a.response.StatusCode, redact.Headers(
			a.response.Header,
			a.target.credential.Redact,
		)
	}
	if proof.Body = safe.Truncate(a.errorBody, longestBody); proof.Body != "" {
		redact.Scrub(a.sent, a.target.Model.ID, &kept.Message, &proof.Body)
	}
	return kept, proof
}
