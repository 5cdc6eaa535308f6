package policy

import "time"

// Rate is a limit of so much a minute, of which Burst may be taken at once. The zero value is no limit.
type Rate struct{ PerMinute, Burst float64 }

// Bucket keeps to a Rate, which may change between calls. The zero value is full.
// Unlike x/time/rate, it can be corrected once a call's true size is known.
type Bucket struct {
	owed float64
	at   time.Time
}

func (b *Bucket) owing(rate Rate, now time.Time) float64 {
	return max(0, b.owed-now.Sub(b.at).Minutes()*rate.PerMinute)
}

// TurnAt is when amount can be taken, after others have taken what is ahead.
// An amount larger than the burst needs only a full bucket.
func (b *Bucket) TurnAt(rate Rate, ahead, amount float64, now time.Time) time.Time {
	if rate.PerMinute <= 0 {
		return now
	}
	const longest = 24 * 60 // minutes; keeps a tiny rate from overflowing a Duration
	short := b.owing(rate, now) + ahead + min(amount, rate.Burst) - rate.Burst
	return now.Add(time.Duration(min(max(0, short)/rate.PerMinute, longest) * float64(time.Minute)))
}

// Take takes amount, or gives it back if it is negative.
func (b *Bucket) Take(rate Rate, amount float64, now time.Time) {
	if rate.PerMinute > 0 {
		b.owed, b.at = max(0, b.owing(rate, now)+amount), now
	}
}
