package display

import (
	"fmt"
	"time"

	"github.com/belay-llm/belay/daemon/internal/safe"
	"github.com/belay-llm/belay/protocol/rpc"
)

// Log words a run of events, with the date wherever it changes.
type Log struct {
	Style Style
	date  string
	last  rpc.Event
}

// Entry is an event's line: its local time, its request, its type and its
// sentence, without a provider's words if the line above has them.
func (l *Log) Entry(event rpc.Event) string {
	at, heading := event.Time.Local(), ""
	if date := at.Format(time.DateOnly); date != l.date {
		l.date, heading = date, l.Style.paint(bold, date)+"\n"
	}
	repeats := event.Request != "" && event.Request == l.last.Request && event.Message == l.last.Message
	if l.last = event; repeats && event.Type != rpc.EventNotice {
		event.Message = ""
	}
	request := safe.Line(event.Request)
	return fmt.Sprintf("%s%s  %s  %s\n", heading,
		l.Style.paint(faint, at.Format(time.TimeOnly)+prefixed("  ", request)),
		l.Style.paint(eventInk(&event), fmt.Sprintf("%-9s", safe.Line(string(event.Type)))),
		EventLine(event))
}

func eventInk(event *rpc.Event) ink {
	switch event.Type {
	case rpc.EventFailed:
		return red
	case rpc.EventDone, rpc.EventRecovered:
		return green
	case rpc.EventRetrying, rpc.EventFailover, rpc.EventWaiting, rpc.EventNotice:
		return yellow
	case rpc.EventBreaker:
		return stateInk(event.State)
	case rpc.EventAttempt:
		if event.Class != "" {
			return red
		}
	}
	return faint
}

func stateInk(state rpc.TargetState) ink {
	switch state {
	case rpc.StateReady:
		return green
	case rpc.StateOpen, rpc.StateParked:
		return red
	}
	return yellow
}
