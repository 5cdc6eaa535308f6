package fakeprovider

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/http"
	"strconv"
	"time"
)

// Step is what a call gets: an Answer, Refusal, Reply, Reset, Silence or Delayed.
type Step interface{ play(*exchange) }

// exchange is one call being served.
type exchange struct {
	ctx      context.Context
	w        http.ResponseWriter
	call     *Call
	provider *Provider
	dialect  dialect
}

// Reply is a response sent exactly as written.
type Reply struct {
	Status int // 200 if 0
	Header http.Header
	Body   string
}

func (r Reply) play(x *exchange) {
	maps.Copy(x.w.Header(), canonical(r.Header))
	x.provider.end(x.call)
	x.w.WriteHeader(cmp.Or(r.Status, http.StatusOK))
	_, _ = x.w.Write([]byte(r.Body))
}

// Refusal is an error in the shape of the call's protocol.
type Refusal struct {
	Status int
	// Message and Code default to ones that suit Status.
	Message string
	Code    string
	// RetryAfter is sent as Retry-After in whole seconds, and if that rounds it, as retry-after-ms too.
	RetryAfter time.Duration
	Header     http.Header
}

func (r Refusal) play(x *exchange) {
	header := canonical(r.Header)
	header.Set("Content-Type", "application/json")
	header.Set(x.dialect.requestIDHeader(), mint("req_"))
	if r.RetryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(int((r.RetryAfter+time.Second-1)/time.Second)))
	}
	if r.RetryAfter%time.Second != 0 {
		header.Set("Retry-After-Ms", strconv.FormatInt(r.RetryAfter.Milliseconds(), 10))
	}
	r.Message = cmp.Or(r.Message, usualMessages[r.Status], http.StatusText(r.Status))
	Reply{Status: r.Status, Header: header, Body: encode(x.dialect.failure(r))}.play(x)
}

const statusOverloaded = 529

var usualMessages = map[int]string{
	http.StatusTooManyRequests:     "Rate limit reached for requests.",
	http.StatusInternalServerError: "The server had an error while processing your request.",
	http.StatusServiceUnavailable:  "The model is overloaded. Please try again later.",
	statusOverloaded:               "Overloaded",
}

// Reset drops the connection before any response.
type Reset struct{}

func (Reset) play(x *exchange) {
	x.provider.end(x.call)
	conn, _, err := http.NewResponseController(x.w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // a reset, not an orderly close
	}
	_ = conn.Close()
}

// Silence sends nothing, not even a status, until the client leaves.
type Silence struct{}

func (Silence) play(x *exchange) { <-x.ctx.Done() }

// Delayed plays Step after a silence.
type Delayed struct {
	By   time.Duration
	Step Step
}

func (d Delayed) play(x *exchange) {
	if x.pause(d.By) {
		d.Step.play(x)
	}
}

// pause reports whether the client is still there after d.
func (x *exchange) pause(d time.Duration) bool {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-x.ctx.Done():
		}
	}
	return x.ctx.Err() == nil
}

// send reports whether data went out.
func (x *exchange) send(data string) bool {
	_, err := x.w.Write([]byte(data))
	return err == nil && http.NewResponseController(x.w).Flush() == nil
}

func canonical(header http.Header) http.Header {
	result := http.Header{}
	for name, values := range header {
		result[http.CanonicalHeaderKey(name)] = values
	}
	return result
}
