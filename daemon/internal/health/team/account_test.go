package team

import (
	"testing"
	"time"
)

func TestAReportThatIsInTheTeamsFiguresIsNotSpentTwice(t *testing.T) {
	now := time.Now()
	s := &session{accounts: map[string]*account{"key": {
		figures: figures{spent: 2, endsAt: now.Add(time.Hour)},
		outbox:  []report{{Number: 1, Cost: 2}, {Number: 2, Cost: 3}},
		counted: 1,
	}}}
	if got := s.spent(now); got != 5 {
		t.Errorf("spent $%v, want $5", got)
	}
}
