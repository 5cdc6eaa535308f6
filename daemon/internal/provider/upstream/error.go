package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// ErrLoop is wrapped by the error of a call that would come back to Belay.
var ErrLoop = errors.New("is Belay's own gateway, so the call would go round in a circle")

// Stage is the layer at which a call failed.
type Stage uint8

// The stages, in the order that a call passes them.
const (
	StageSettings Stage = iota
	StageDNS
	StageProxy
	StageTCP
	StageTLS
	StageCall
)

// Error is a call that got no response. It holds no path, query or header
// value, so it cannot show a key or a password.
type Error struct {
	Stage Stage
	Err   error

	// host is the provider's, as its URL has it.
	host    string
	proxy   *Proxy
	connect time.Duration
}

func (e *Error) Unwrap() error { return e.Err }

func (e *Error) Error() string { return Fault(e).Message }

func (p *Pool) fail(stage Stage, err error) *Error {
	return &Error{Stage: stage, Err: err, host: p.host, proxy: p.Proxy, connect: p.connect}
}

func (p *Pool) callFailed(err error, header http.Header) *Error {
	if name := unsendable(header); name != "" {
		return misconfigured("the %q header for %s holds a line break or another character that HTTP forbids; "+
			"enter the key or the header again", name, p.host)
	}
	dialing, _ := errors.AsType[*Error](err)
	return cmp.Or(dialing, p.fail(StageCall, err))
}

func misconfigured(format string, args ...any) *Error {
	return &Error{Stage: StageSettings, Err: fmt.Errorf(format, args...)}
}

func loop(address string) *Error {
	return misconfigured("%s %w; set the provider's baseUrl to the provider itself", address, ErrLoop)
}
