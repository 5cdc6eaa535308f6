// Package probe makes single, small calls to a provider outside the attempt
// loop. It never retries, and leaves breakers, limits and budgets alone.
package probe

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/daemon/internal/provider/upstream"
	"github.com/belay-llm/belay/keystore"
	"github.com/belay-llm/belay/policy/classify"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	maxErrorBody = 64 << 10
	maxMessage   = 500
)

// Prober calls providers with the keys that requests would use.
type Prober struct {
	Client *upstream.Client
	Keys   *keystore.Ring
	Env    func(string) string
}

// Result is how one controlled call came out.
type Result struct {
	// Status is the status line's, or 0 if none came.
	Status int
	// Class is empty if the target answered.
	Class llm.Class
	// Message has keys redacted.
	Message   string
	RequestID string
	Duration  time.Duration
	Header    http.Header
}

// Call makes one tiny call to a target.
func (p Prober) Call(ctx context.Context, settings *config.Snapshot, target *config.Target) Result {
	endpoint, err := p.Endpoint(ctx, settings, target.Provider)
	if err != nil {
		return Result{Class: llm.ClassConfig, Message: err.Error()}
	}
	endpoint.Protocol = target.Protocol(llm.Chat)
	answer := endpoint.Ask(ctx, target.Model, Minimal)
	result := Result{
		Status:    answer.Status,
		RequestID: classify.RequestID(answer.Header),
		Duration:  answer.Duration,
		Header:    answer.Header,
	}
	if failure := answer.Failure; failure != nil {
		result.Class, result.Message = failure.Class, failure.Message
		if failure.RequestID != "" {
			result.RequestID = failure.RequestID
		}
	}
	return result
}

// Endpoint is a provider with its key. Change a copy to try another URL or protocol.
type Endpoint struct {
	BaseURL     string
	Protocol    llm.Protocol
	Credentials config.Credentials

	client   *upstream.Client
	settings *config.Snapshot
	provider *config.Provider
}

// Endpoint finds a provider's key. The error names the cause and the fix.
func (p Prober) Endpoint(ctx context.Context, settings *config.Snapshot, provider *config.Provider) (Endpoint, error) {
	credentials, err := provider.Credentials(ctx, p.Keys, p.Env)
	return p.endpoint(settings, provider, credentials), err
}

func (p Prober) endpoint(
	settings *config.Snapshot,
	provider *config.Provider,
	credentials config.Credentials,
) Endpoint {
	return Endpoint{
		BaseURL: provider.BaseURL, Protocol: provider.Protocol, Credentials: credentials,
		client: p.Client, settings: settings, provider: provider,
	}
}

func (e Endpoint) request(path string, body []byte) upstream.Request {
	provider := *e.provider
	provider.BaseURL = e.BaseURL
	return upstream.Request{
		Settings: e.settings, Provider: &provider, Protocol: e.Protocol, Credentials: e.Credentials, Path: path, Body: body,
	}
}

// Exchange is what came back from one call.
type Exchange struct {
	// Status is the status line's, or 0 if none came.
	Status int
	Header http.Header
	// Failure is nil if all went well. Keys in it are redacted.
	Failure *llm.Failure
	// Body is the start of a body that was not an answer, with keys redacted.
	Body string
	// Err is upstream's error, if no response came.
	Err      error
	Duration time.Duration
}

// exchange makes a call, and has read take the body of a 2xx.
func (e Endpoint) exchange(ctx context.Context, request upstream.Request, read func(*http.Response) error) Exchange {
	var x Exchange
	started := time.Now()
	response, err := e.client.Do(ctx, request)
	if x.Err = err; err == nil {
		defer response.Body.Close()
		x.Status, x.Header = response.StatusCode, response.Header
		if x.Status/100 == 2 {
			err = read(response)
		} else {
			body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
			err = notAnAnswer(body)
		}
	}
	x.Duration = time.Since(started)
	if err != nil {
		e.explain(ctx, &x, err)
	}
	return x
}

// notAnAnswer is a body for the classifier.
type notAnAnswer string

func (notAnAnswer) Error() string { return "the body is not an answer" }

func (e Endpoint) explain(ctx context.Context, x *Exchange, err error) {
	var failure llm.Failure
	if body, ok := err.(notAnAnswer); ok { //nolint:errorlint // it is never wrapped
		x.Body = safe.Truncate(e.Credentials.Redact(string(body)), maxErrorBody)
		failure = *classify.Response(classify.Reply{Status: x.Status, Header: x.Header, Body: x.Body, Now: time.Now()})
	} else if ctx.Err() != nil {
		failure = *upstream.Fault(context.Cause(ctx))
	} else {
		failure = *upstream.Fault(err)
	}
	// Again, because decoding the body may have undone escapes that hid a key.
	failure.Message = safe.Truncate(safe.Line(e.Credentials.Redact(failure.Message)), maxMessage)
	failure.Protocol = e.Protocol
	x.Failure = &failure
}

func timedOut(message string) *llm.Failure {
	return &llm.Failure{Class: llm.ClassTimeout, Status: http.StatusGatewayTimeout, Message: message}
}
