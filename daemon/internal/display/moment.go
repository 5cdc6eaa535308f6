package display

import "time"

// Moment words a time to come by the local clock, as in "at 15:04 (in 3 h)". One on another day has its date.
func Moment(at, now time.Time) string {
	at, now = at.Local(), now.Local()
	layout := "at 15:04"
	if at.Format(time.DateOnly) != now.Format(time.DateOnly) {
		layout = "on Mon 2 Jan at 15:04"
	}
	return at.Format(layout) + " (in " + countdown(at.Sub(now)) + ")"
}
