package anthropic

import (
	"cmp"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/sse"
)

// reader follows one attempt's stream. When it relays, it passes a sound frame
// as it came, and edits or adds frames where an SDK would throw or lose text.
type reader struct {
	parser  rawjson.Parser
	relayTo *llm.Call
	out     []llm.Event
	// frame is the one being read, event its data and edit any mending of it.
	frame sse.Event
	event rawjson.Value
	edit  rawjson.Editor

	phase  phase
	finish llm.Event
	reason string

	// open holds the unclosed blocks by the provider's index, and last is the newest of all.
	open          map[int]*block
	last          *block
	blocks, calls int
	kept          wire.Size
	// bare is a call that closed without arguments. What follows tells whether it was cut off.
	bare *llm.ToolCall
	cut  bool
}

// NewReader starts reading a stream.
func (Format) NewReader(relayTo *llm.Call) llm.StreamReader {
	return &reader{relayTo: relayTo, open: map[int]*block{}, finish: llm.Event{Kind: llm.Finish}}
}

func (r *reader) Read(dst []llm.Event, frame sse.Event) ([]llm.Event, error) {
	event, kind, err := wire.OpenFrame(&r.parser, frame)
	if err != nil || kind == "" || r.phase == ended {
		return dst, err
	}
	r.out, r.frame, r.event, r.edit = dst, sse.Event{Name: kind, Data: frame.Data}, event, *rawjson.Edit(event)
	switch kind {
	case blockDelta:
		err = r.delta()
	case blockStart:
		err = r.startBlock()
	case blockStop:
		r.stopBlock()
	case messageStart:
		err = r.startMessage()
	case messageDelta:
		err = r.closeMessage()
	case messageStop:
		err = r.stopMessage(true)
	case "error":
		err = reportedIn(event)
	default:
		r.passAsItIs()
	}
	if err == nil {
		err = r.kept.Check()
	}
	return r.result(dst, err)
}

// End accepts a stream that gave its stop reason and lacks only message_stop.
func (r *reader) End(dst []llm.Event) ([]llm.Event, error) {
	switch r.out = dst; r.phase {
	case closing:
		return r.result(dst, r.stopMessage(false))
	case ended:
		return r.result(dst, nil)
	}
	return r.result(dst, llm.ErrUnfinished)
}

// result gives none of a faulty frame's events.
func (r *reader) result(dst []llm.Event, err error) ([]llm.Event, error) {
	if err == nil {
		dst = r.out
	}
	r.out = nil
	return dst, err
}

func (r *reader) emit(event llm.Event) { r.out = append(r.out, event) }

// pass relays the current frame, with any mending.
func (r *reader) pass() {
	if r.relayTo != nil && typeOf(r.event) != r.frame.Name {
		r.edit.Set(r.event, "type", rawjson.Quote(r.frame.Name))
	}
	r.passAsItIs()
}

func (r *reader) passAsItIs() {
	if r.relayTo == nil {
		return
	}
	if r.edit.Changed() {
		r.frame.Data = r.edit.String()
	}
	r.emit(llm.Event{Kind: llm.Frame, Name: r.frame.Name, Text: r.frame.Data})
}

// supply relays a frame that the provider should have sent.
func (r *reader) supply(name string, fields func(*rawjson.Builder)) {
	if r.relayTo != nil {
		var b rawjson.Builder
		fields(b.Open('{').Key("type").Str(name))
		r.emit(llm.Event{Kind: llm.Frame, Name: name, Text: b.Close('}').String()})
	}
}

func (r *reader) startMessage() error {
	message := r.event.Get("message")
	switch {
	case r.blocks > 0 || r.phase > inContent:
		return wire.Garbled("a second message began inside the first")
	case r.phase == inContent:
		return nil
	case message.Kind() != rawjson.Object:
		r.ensureStarted()
		return nil
	}
	r.phase, r.finish.Usage = inContent, addUsage(nil, message.Get("usage"))
	r.emit(
		llm.Event{Kind: llm.Start, ID: message.Get("id").Str(), Name: message.Get("model").Str(), Usage: r.finish.Usage},
	)
	if r.finish.Usage == nil {
		r.edit.Set(message, "usage", noUsage)
	}
	if content := message.Get("content"); content.Kind() != rawjson.Array || content.Len() > 0 {
		r.edit.Set(message, "content", "[]")
	}
	r.pass()
	return r.readOpeningContent(message.Get("content"))
}

// readOpeningContent streams the blocks that a message held from its start, as it does for a call made from hosted code.
func (r *reader) readOpeningContent(content rawjson.Value) error {
	for _, start := range content.Items() {
		b, err := r.begin(-1, start, nil)
		if err != nil {
			return err
		}
		r.close(b, false)
	}
	return nil
}

func (r *reader) ensureStarted() {
	if r.phase == unopened {
		r.phase = inContent
		r.emit(llm.Event{Kind: llm.Start})
		r.supply(messageStart, func(b *rawjson.Builder) { writeEmptyMessage(b, llm.Event{}, r.relayTo.Model) })
	}
}

func (r *reader) closeMessage() error {
	delta := r.event.Get("delta")
	r.finish.Usage = addUsage(r.finish.Usage, r.event.Get("usage"))
	reason := delta.Get("stop_reason").Str()
	if reason == "" && r.phase != closing {
		return nil // only a count so far, which the true end will carry
	}
	r.finish.Text = cmp.Or(delta.Get("stop_sequence").Str(), r.finish.Text)
	if err := r.settle(cmp.Or(reason, r.reason)); err != nil {
		return err
	}
	if delta.Kind() != rawjson.Object {
		r.edit.Set(r.event, "delta", `{"stop_reason":`+rawjson.Quote(r.reason)+`}`)
	} else if reason != r.reason {
		r.edit.Set(delta, "stop_reason", rawjson.Quote(r.reason))
	}
	if r.event.Get("usage", "output_tokens").Kind() != rawjson.Number {
		var b rawjson.Builder
		writeUsage(&b, r.finish.Usage)
		r.edit.Set(r.event, "usage", b.String()[len(`"usage":`):])
	}
	r.pass()
	return nil
}

// settle closes what is open, and judges the answer by its stop reason.
func (r *reader) settle(reason string) (err error) {
	r.ensureStarted()
	if r.phase != closing {
		r.phase = closing
		r.emit(llm.Event{Kind: llm.Closing})
	}
	r.closeAll()
	stop, _, _ := readStop(reason, 0)
	if stop != llm.StopLimit {
		r.releaseBare()
	}
	if r.finish.Stop, r.reason, err = readStop(reason, r.calls); err == nil && r.cut && stop != llm.StopLimit {
		return wire.ErrCutCall
	}
	return err
}

func (r *reader) stopMessage(sent bool) error {
	if r.phase == unopened {
		return wire.Garbled("the message ended before it began")
	}
	if r.phase != closing {
		if err := r.settle(""); err != nil {
			return err
		}
		r.supply(messageDelta, func(b *rawjson.Builder) {
			writeStop(b.Key("delta").Open('{'), r.finish)
			writeUsage(b.Close('}'), r.finish.Usage)
		})
	}
	if sent {
		r.pass()
	} else {
		r.supply(messageStop, func(*rawjson.Builder) {})
	}
	r.phase = ended
	r.emit(r.finish)
	return nil
}
