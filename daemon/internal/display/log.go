package display

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/protocol/rpc"
)

// requestWidth is that of the ids that the daemon gives.
const requestWidth = 13

// Log words a run of events, with the date wherever it changes.
type Log struct {
	Style Style
	date  string
	// last is the latest event that was of a request.
	last rpc.Event
}

// Entry is an event's local time, its request and its sentence, for a terminal.
func (l *Log) Entry(event rpc.Event) string {
	at, heading := event.Time.Local(), ""
	date := at.Format(time.DateOnly)
	if date != l.date {
		l.date, heading = date, l.Style.paint(bold, date)+"\n"
	}
	margin := fmt.Sprintf("%s  %-*s  ", at.Format(time.TimeOnly), requestWidth, safe.Line(event.Request))
	indent := columns(margin)
	sentence := strings.Join(wrap(l.sentence(event), l.Style.Width-indent), "\n"+strings.Repeat(" ", indent))
	return heading + l.Style.paint(faint, margin) + l.Style.paint(eventInk(&event), sentence) + "\n"
}

// Line is an event for the editor's output channel.
func (l *Log) Line(event rpc.Event) rpc.LogLine {
	level := cmp.Or(levels[eventInk(&event)], "info")
	text := joined(" ", when(event.Demo, "(demo)"), safe.Line(event.Request), l.sentence(event))
	return rpc.LogLine{Time: event.Time, Level: level, Text: text}
}

var levels = map[ink]string{red: "error", yellow: "warning", plain: "warning"}

// sentence leaves out a provider's words if they were only just shown.
func (l *Log) sentence(event rpc.Event) string {
	if event.Request == "" {
		return EventLine(event)
	}
	repeats := event.Request == l.last.Request && event.Message == l.last.Message
	l.last = event
	if repeats && event.Type != rpc.EventNotice {
		event.Message = ""
	}
	return EventLine(event)
}

// wrap breaks text between words, unless there is too little room for that to help.
func wrap(text string, room int) (lines []string) {
	const leastRoom = 30
	if room < leastRoom {
		return []string{text}
	}
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && columns(line)+1+columns(word) > room {
			lines, line = append(lines, line), ""
		}
		line = joined(" ", line, word)
	}
	return append(lines, line)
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
			return plain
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
