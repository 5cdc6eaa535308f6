package team

import (
	"slices"
	"time"

	"github.com/belay-llm/belay/daemon/internal/health"
)

const (
	// askAgain keeps a place in the team's line, and finds slots whose holders have died. A turn is otherwise announced.
	askAgain  = time.Second
	placeLife = 3 * askAgain
	// rejoin is how long a place is kept for a request that has left only to choose again.
	rejoin = 50 * time.Millisecond
)

// lane is one model of an account: this daemon's place in the team's line for it, and
// the calls that wait behind that place, oldest request first. The session's lock guards it.
type lane struct {
	account *account
	target  string
	// subjects are what this machine knows the model as.
	subjects []health.Subject
	usedAt   time.Time

	waiters []*call
	// placed says that the team has made the lane wait. Then only its first call asks, at askAt.
	placed   bool
	askAt    time.Time
	ticket   millis
	ticketAt time.Time

	// These are the last refusals, for Look to show.
	refusedAt, turnAt time.Time
	busy              bool
	cappedAt          time.Time
	cap               float64

	lesson
}

func (s *session) amend(view *health.View, claim *health.Claim) {
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.lane(claim, now)
	view.OverCap = view.OverCap || l.overCap(claim, now)
	if l.heldUp(now) {
		if l.turnAt.After(now) && l.turnAt.After(view.TurnAt) {
			view.TurnAt = l.turnAt
		}
		view.Busy = view.Busy || l.busy
	}
}

// overCap goes by what is spent, which only grows, and for a moment by a refusal, which also counted calls in flight.
func (l *lane) overCap(claim *health.Claim, now time.Time) bool {
	if claim.SpendCap == nil {
		return false
	}
	return l.account.session.spent(now) >= *claim.SpendCap || (now.Sub(l.cappedAt) < askAgain && *claim.SpendCap <= l.cap)
}

func (l *lane) heldUp(now time.Time) bool {
	return l.account.session.working() != nil && now.Sub(l.refusedAt) < 2*askAgain
}

func (l *lane) join(c *call) {
	place, _ := slices.BinarySearchFunc(l.waiters, c.claim.Since.Add(1), func(w *call, since time.Time) int {
		return w.claim.Since.Compare(since)
	})
	l.waiters = slices.Insert(l.waiters, place, c)
}

// leave takes a call out of the lane, and gives the lane's place up if nobody comes to take it.
func (l *lane) leave(c *call) {
	l.waiters = slices.DeleteFunc(l.waiters, func(w *call) bool { return w == c })
	if l.nudge(); len(l.waiters) > 0 || !l.placed {
		return
	}
	time.AfterFunc(rejoin, func() {
		l.account.session.mu.Lock()
		defer l.account.session.mu.Unlock()
		if len(l.waiters) == 0 && l.placed {
			l.placed = false
			l.account.tell(report{Kind: reportLeave, Target: l.target})
		}
	})
}

// wake has the first call ask now.
func (l *lane) wake() {
	l.askAt = time.Time{}
	l.nudge()
}

func (l *lane) nudge() {
	if len(l.waiters) > 0 {
		select {
		case l.waiters[0].nudged <- struct{}{}:
		default:
		}
	}
}

// due reports whether a call may ask now, and if not, how long it may sleep.
func (l *lane) due(c *call, now time.Time) (bool, time.Duration) {
	switch {
	case l.placed && l.waiters[0] != c:
		return false, longestWait
	case l.placed && now.Before(l.askAt):
		return false, l.askAt.Sub(now)
	}
	l.askAt = now.Add(askAgain) // set before asking, so that a wake that passes the reply is not lost
	return true, 0
}

// note takes in a verdict.
func (l *lane) note(c *call, answer *reply, now time.Time) {
	switch answer.Verdict {
	case verdictGo:
		l.ticket = 0
		if l.wake(); l.placed && len(l.waiters) == 1 {
			l.placed, l.refusedAt = false, time.Time{}
			l.account.queue(report{Kind: reportLeave, Target: l.target}) // in case an ask that overlapped took a place
		}
	case verdictCap:
		if c.claim.SpendCap != nil {
			l.cappedAt, l.cap = now, *c.claim.SpendCap
		}
		l.wake()
	case verdictWait:
		l.placed, l.refusedAt, l.busy = true, now, answer.Busy
		l.ticket, l.ticketAt = answer.Ticket, now
		if l.turnAt = now.Add(max(answer.Wait.duration(), time.Millisecond)); !l.busy && l.turnAt.Before(l.askAt) {
			l.askAt = l.turnAt
		}
		l.nudge()
	default:
		// The target is barred, so its calls leave. Should it have opened meanwhile, this keeps them from spinning.
		l.placed, l.askAt = true, now.Add(rejoin)
		l.nudge()
	}
}
