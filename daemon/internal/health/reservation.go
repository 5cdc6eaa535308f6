package health

import (
	"context"
	"time"

	"github.com/belay-llm/belay/policy"
)

// Reservation is this machine's consent to a call that still needs the team's.
// It ends with Cancel, or with a Start that succeeds.
type Reservation struct {
	permit  *permit
	urgency policy.Urgency
}

// Reserve is Admit for a call that may not start yet.
func (l *Local) Reserve(ctx context.Context, claim *Claim, urgency policy.Urgency, leaveAt time.Time) *Reservation {
	p := l.wait(ctx, &waiter{claim: claim, urgency: urgency, reserve: true}, leaveAt)
	if p == nil {
		return nil
	}
	return &Reservation{p, urgency}
}

// Uncached is the tokens that the call is expected to take of an announced limit.
func (r *Reservation) Uncached() int { return r.permit.uncached }

// Blocked reports whether the target's health has blocked the call meanwhile.
func (r *Reservation) Blocked() bool {
	p := r.permit
	now := p.board.lock()
	defer p.board.unlock()
	return blocks(p.record.outlook(now, p), r.urgency, now)
}

// Contended reports whether a later request would take the reservation if it were cancelled.
func (r *Reservation) Contended() bool {
	p := r.permit
	p.board.mu.Lock()
	defer p.board.mu.Unlock()
	return len(p.queue.waiters) > 0
}

// Start begins the call, or returns nil if the spend cap has been reached
// meanwhile. crowded says that other machines are calling the target.
func (r *Reservation) Start(crowded bool) Permit {
	p := r.permit
	now := p.board.lock()
	defer p.board.unlock()
	if p.board.overCap(p.claim) {
		return nil
	}
	p.began, p.crowded = now, crowded
	p.record.reserved--
	p.board.inFlight += p.claim.Cost
	return p
}

// Cancel gives back everything that was taken.
func (r *Reservation) Cancel() {
	p := r.permit
	now := p.board.lock()
	defer p.board.unlock()
	p.record.reserved--
	p.release(Outcome{Unused: true}, now)
}
