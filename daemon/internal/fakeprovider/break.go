package fakeprovider

import (
	"slices"
	"strings"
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
	// After, if set, holds a Cut back until it is closed. A client may take a cut
	// that arrives together with the first bytes for a failure to connect.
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
)

// apply returns the frames to send, and whether the break happens.
func (b Break) apply(frames []frame, x *exchange) ([]frame, bool) {
	index, within := b.locate(frames, x.call.Stream)
	if index < 0 {
		return frames, false
	}
	kept, next := slices.Clone(frames[:index]), frames[index].data
	switch b.By {
	case ErrorEvent:
		if x.call.Stream {
			return append(kept, frame{data: x.dialect.errorEvent()}), true
		}
		return []frame{{data: encode(x.dialect.failure(Refusal{Status: 500, Message: usualMessages[500]}))}}, true
	case Garbage:
		// Dropping the last brace and all after it leaves JSON that cannot parse.
		spoiled := next[:max(strings.LastIndexAny(next, "}]"), 0)] + "\n\n"
		return append(append(kept, frame{data: spoiled}), frames[index+1:]...), true
	}
	return append(kept, frame{data: next[:within]}), true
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
		for index = len(frames) - 1; index > 0 && frames[index-1].output == 0; {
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
	wanted := b.Offset
	if wanted == 0 {
		wanted = total / 2
	}
	for _, i := range parts[:len(parts)-1] {
		if wanted -= frames[i].output; wanted <= 0 {
			return i + 1, 0
		}
	}
	return parts[len(parts)-1], 0
}
