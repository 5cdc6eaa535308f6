package policy

import "time"

// Window is a concurrency limit learned from 429s that state no wait. The zero value is no limit.
type Window struct {
	size     int
	earned   int
	shrunkAt time.Time
}

// A window that has not had to shrink for this long is forgotten.
const windowLife = 10 * time.Minute

// Size is how many calls may run at once, or 0 for any number.
func (w *Window) Size(now time.Time) int {
	if now.Sub(w.shrunkAt) >= windowLife {
		return 0
	}
	return w.size
}

// Refuse records such a 429, met while other calls were running.
func (w *Window) Refuse(others int, now time.Time) {
	if size := w.Size(now); size > 0 {
		others = min(others, size)
	}
	*w = Window{size: others, shrunkAt: now}
}

// Succeed widens the window by one for each windowful of answers.
func (w *Window) Succeed() {
	w.earned++
	if w.size > 0 && w.earned >= w.size {
		w.size, w.earned = w.size+1, 0
	}
}

// Announced is a limit that a provider's headers report. The zero value is no limit.
type Announced struct {
	// taken adds up every call so far, and allowed is the total at which the limit is reached.
	taken, allowed int
	heardFrom      int
	limit          int
	resetAt        time.Time
}

// longestAnnounced caps a wait on headers alone. A reset is often the time of a
// full refill, and one refused call costs less than a turn that was never tried.
const longestAnnounced = time.Minute

// Take counts a call, and returns the mark to Hear its headers with.
func (a *Announced) Take(amount int) (mark int) {
	a.taken += amount
	return a.taken
}

// GiveBack undoes the Take of a call that was never made. Headers heard since have allowed for that.
func (a *Announced) GiveBack(mark, amount int) {
	if mark > a.heardFrom {
		a.allowed += amount
	}
}

// Hear takes in a call's headers, unless a later call's have come already.
func (a *Announced) Hear(mark, limit, remaining int, reset time.Duration, now time.Time) {
	if mark >= a.heardFrom {
		a.heardFrom, a.limit, a.allowed = mark, limit, mark+remaining
		a.resetAt = now.Add(min(reset, longestAnnounced))
	}
}

// TurnAt is when amount fits. What could never fit is left for the provider to judge.
func (a *Announced) TurnAt(amount int, now time.Time) time.Time {
	if a.limit > 0 && amount > a.limit {
		amount = 1
	}
	if a.taken+amount <= a.allowed {
		return now
	}
	return later(now, a.resetAt)
}
