package fakeprovider

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Break is where and how an answer goes wrong. One at a place that the answer
// does not reach never happens. A body that is not streamed breaks in its
// middle, or AtByte.
type Break struct {
	At Place
	// Offset is the byte of the body for AtByte. In thinking, text or a tool call
	// it is how many of their bytes go out first, rounded up to a piece; half if 0.
	Offset int
	By     Means
	// For is a silence before the break, and After, if set, holds it back until it is closed.
	// A client may take a cut that arrives together with the first bytes for a failure to connect.
	For   time.Duration
	After <-chan struct{}
}

// Place is a part of an answer.
type Place int

// The places.
const (
	Nowhere Place = iota
	// BeforeOutput is after the events that only open the message.
	BeforeOutput
	InThinking
	InText
	InToolCall
	// AfterOutput is after the last piece of output, before anything closes it.
	AfterOutput
	AtByte
)

// Means is a way to break.
type Means int

// The means. ErrorEvent and Garbage fall back to the start of the event that they would split.
const (
	// Cut drops the connection.
	Cut Means = iota
	// CleanEnd ends the body properly, but early.
	CleanEnd
	// ErrorEvent reports a server error in the protocol's own way, and ends.
	ErrorEvent
	// Garbage spoils one event, and sends the rest.
	Garbage
	// Stall sends no more until the client leaves.
	Stall
	// Pause goes on unharmed, once For and After let it.
	Pause
	// Heartbeats is a Stall with a comment after each span of For.
	Heartbeats
)

// split returns the frames to send before the break and after it, and whether it happens.
func (b Break) split(frames []frame, call *Call) (before, after []frame, broken bool) {
	index, within := b.locate(frames, call.Stream)
	if index < 0 {
		return frames, nil, false
	}
	before, next, dialect := slices.Clone(frames[:index]), frames[index].data, dialects[call.Protocol]
	switch {
	case b.By == Pause:
		return before, frames[index:], true
	case b.By == ErrorEvent && call.Stream:
		return before, []frame{{data: dialect.errorEvent()}}, true
	case b.By == ErrorEvent:
		return nil, []frame{{data: encode(dialect.failure(Refusal{Status: 500}))}}, true
	case b.By == Garbage:
		// Dropping the last brace and all after it leaves JSON that cannot parse.
		spoiled := next[:max(strings.LastIndexAny(next, "}]"), 0)] + "\n\n"
		return before, append([]frame{{data: spoiled}}, frames[index+1:]...), true
	}
	return append(before, frame{data: next[:within]}), nil, true
}

// wait reports whether the client is still there when the break is due.
func (b Break) wait(x *exchange) bool {
	for b.By == Heartbeats && x.ctx.Err() == nil {
		x.send([]frame{{data: ": processing\n\n", wait: b.For}}, 0, false)
	}
	if b.After != nil || b.By == Stall {
		select {
		case <-b.After:
		case <-x.ctx.Done():
		}
	}
	return x.pause(b.For)
}

// locate finds the first frame that is not sent whole, and how much of it is. It gives -1 for none.
func (b Break) locate(frames []frame, streamed bool) (index, within int) {
	switch {
	case b.At == Nowhere:
		return -1, 0
	case b.At == AtByte:
		return frameAt(frames, b.Offset)
	case !streamed:
		return 0, len(frames[0].data) / 2
	case b.At == BeforeOutput:
		return max(slices.IndexFunc(frames, func(f frame) bool { return f.output > 0 }), 0), 0
	case b.At == AfterOutput:
		index = len(frames) - 1
		for index > 0 && frames[index-1].output == 0 {
			index--
		}
		return index, 0
	}
	return b.locateInside(frames)
}

func frameAt(frames []frame, offset int) (index, within int) {
	for i, frame := range frames {
		if offset < len(frame.data) {
			return i, offset
		}
		offset -= len(frame.data)
	}
	return -1, 0
}

func (b Break) locateInside(frames []frame) (index, within int) {
	var parts []int
	total := 0
	for i, frame := range frames {
		if frame.place == b.At {
			parts = append(parts, i)
			total += frame.output
		}
	}
	switch len(parts) {
	case 0:
		return -1, 0
	case 1: // Gemini sends a tool call in one event
		return parts[0], len(frames[parts[0]].data) / 2
	}
	wanted := cmp.Or(b.Offset, total/2)
	for _, i := range parts[:len(parts)-1] {
		wanted -= frames[i].output
		if wanted <= 0 {
			return i + 1, 0
		}
	}
	return parts[len(parts)-1], 0
}
