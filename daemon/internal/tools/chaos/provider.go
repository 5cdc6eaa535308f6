package chaos

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
)

// provider is one vendor. It speaks whichever protocol the settings have it called in.
type provider struct {
	run    *run
	index  int
	name   string
	server *httptest.Server

	mu          sync.Mutex
	connections map[net.Conn]http.ConnState
	permanent   *fault
	outage      fault
	outageEnds  time.Time
}

func newProvider(r *run, index int) *provider {
	p := &provider{run: r, index: index, name: string(rune('a' + index)), connections: map[net.Conn]http.ConnState{}}
	p.server = httptest.NewUnstartedServer(p)
	p.server.Config.ConnState = p.track
	p.server.Start()
	return p
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	t := p.run.turnIn(body)
	if err != nil || t == nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	dice := p.run.dice(forCall, t.number, p.index, t.arrive(p.index))
	// A simulator keeps every call, so one that lasted would pass for a leak.
	model := &fakeprovider.Provider{
		Account: p.name,
		Script:  func(call *fakeprovider.Call) fakeprovider.Step { return p.decide(dice, t, call) },
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	model.ServeHTTP(w, r)
	for _, call := range model.Calls() {
		if call.Rejection != "" {
			t.tell(p, call, "400 "+call.Rejection)
			p.run.report.count(
				p.run.report.faults,
				"400 "+strings.Map(withoutDigits, call.Rejection[:min(len(call.Rejection), 70)]),
			)
		}
	}
}

// withoutDigits lets rejections that differ only in an index be counted together.
func withoutDigits(r rune) rune {
	if '0' <= r && r <= '9' {
		return -1
	}
	return r
}

func (p *provider) decide(dice *rand.Rand, t *turn, call *fakeprovider.Call) fakeprovider.Step {
	p.run.report.checkHistory(t, call)
	answer := t.meant
	answer.Piece, answer.Pace = 3+dice.IntN(40), pick(dice, 0, 0, 200*time.Microsecond)
	answer.Manner = pick(dice, fakeprovider.Obey, fakeprovider.Obey, fakeprovider.CarryOn, fakeprovider.StartOver)

	met, failing := p.trouble()
	if !failing && !p.run.calm && chance(dice, failurePercent) {
		met, failing = transientFault(dice, answer, call), true
		for met.unreadable && !t.mayBeUnreadable(p.index) {
			met = transientFault(dice, answer, call)
		}
	}
	if failing {
		p.run.report.count(p.run.report.faults, met.name)
	} else {
		met = fault{name: "answer", step: answer}
	}
	if call.Resume != nil {
		met.name += ", " + mannerNames[answer.Manner]
	}
	t.tell(p, call, met.name)
	return met.step
}

// trouble is the fault that every call meets for now, if there is one.
func (p *provider) trouble() (fault, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.permanent != nil {
		return *p.permanent, true
	}
	return p.outage, time.Now().Before(p.outageEnds)
}

func (p *provider) failForGood(permanent *fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.permanent = permanent
}

// goDown also cuts every call that is under way.
func (p *provider) goDown(outage fault, length time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outage, p.outageEnds = outage, time.Now().Add(length)
	for conn := range p.connections {
		conn.Close()
	}
}

func (p *provider) track(conn net.Conn, state http.ConnState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.connections[conn] = state; state == http.StateClosed || state == http.StateHijacked {
		delete(p.connections, conn)
	}
}

// closeIdle ends the connections that the daemon rightly keeps for its next call, and counts all that remain.
func (p *provider) closeIdle() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn, state := range p.connections {
		if state != http.StateActive {
			conn.Close()
		}
	}
	return len(p.connections)
}

func (p *provider) close() {
	p.server.CloseClientConnections()
	p.server.Close()
}
