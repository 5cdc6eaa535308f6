package rpcserver

import (
	"slices"
	"time"

	"github.com/belay-llm/belay/protocol/rpc"
)

// An alert that no window is there to show is kept this long: a daemon starts just before its first window connects.
const alertLife = time.Minute

type unshownAlert struct {
	alert rpc.Alert
	at    time.Time
}

// Publish sends an event to every client, without waiting for any.
func (s *Server) Publish(event rpc.Event) { broadcast(s, rpc.BelayEvent, event) }

// Changed tells every client that settings or keys changed.
func (s *Server) Changed() { broadcast(s, rpc.BelayChanged, rpc.None{}) }

func broadcast[P any](s *Server, name rpc.Notification[P], params P) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.peers {
		if p.initialized {
			offer(p, name, params)
		}
	}
}

// Alert sends an alert to the window that had focus last.
func (s *Server) Alert(alert rpc.Alert) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range slices.Backward(s.peers) {
		if p.showsAlerts {
			offer(p, rpc.BelayAlert, alert)
			return
		}
	}
	const most = 8
	s.unshown = append(s.unshown[max(0, len(s.unshown)-most):], unshownAlert{alert, time.Now()})
}

func (s *Server) subscribe(p *peer, showsAlerts bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.initialized, p.showsAlerts = true, showsAlerts
	if !showsAlerts {
		return
	}
	for _, kept := range s.unshown {
		stale := kept.alert.Problem != nil && !slices.Contains(s.Settings.Problems(), *kept.alert.Problem)
		if time.Since(kept.at) < alertLife && !stale {
			offer(p, rpc.BelayAlert, kept.alert)
		}
	}
	s.unshown = nil
}

func (s *Server) focus(p *peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.peers, p); i >= 0 {
		s.peers = append(slices.Delete(s.peers, i, i+1), p)
	}
}
