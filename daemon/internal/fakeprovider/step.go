package fakeprovider

import (
	"cmp"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"time"
)

// Step is what a call gets: an Answer, Refusal, Reply, Reset, Silence or Delayed.
type Step interface{ play(*exchange) }

// Reply is a response sent exactly as written.
type Reply struct {
	Status int // 200 if 0
	Header http.Header
	Body   string
	// Endless follows Body again and again, until the client leaves.
	Endless string
}

// mostEndless bounds what is sent to a client that has no limit of its own.
const mostEndless = 1 << 30

func (r Reply) play(x *exchange) {
	maps.Copy(x.w.Header(), canonical(r.Header))
	x.end()
	x.w.WriteHeader(cmp.Or(r.Status, http.StatusOK))
	_, err := io.WriteString(x.w, r.Body)
	for sent := 0; r.Endless != "" && err == nil && sent < mostEndless; sent += len(r.Endless) {
		_, err = io.WriteString(x.w, r.Endless)
	}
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
	x.setHeader(r.Header)
	header := http.Header{"Content-Type": {"application/json"}}
	if r.RetryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(int((r.RetryAfter+time.Second-1)/time.Second)))
	}
	if r.RetryAfter%time.Second != 0 {
		header.Set("Retry-After-Ms", strconv.FormatInt(r.RetryAfter.Milliseconds(), 10))
	}
	Reply{Status: r.Status, Header: header, Body: encode(dialects[x.call.Protocol].failure(r))}.play(x)
}

func (r Refusal) message() string {
	return cmp.Or(r.Message, usualMessages[r.Status], http.StatusText(r.Status))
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
	x.end()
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
