package responses

import (
	"cmp"
	"strconv"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/sse"
)

const (
	// maxEarly bounds the unknown frames that wait for response.created, which SDKs want first.
	maxEarly = 16
	// overhead is charged for each item and part, so that endless empty ones meet the cap too.
	overhead = 256
)

// reader follows one attempt's stream. When it relays, it passes a sound frame
// as it came, and edits or adds frames where an SDK would throw or lose text.
type reader struct {
	draft
	parser  rawjson.Parser
	relayTo *llm.Call
	out     []llm.Event
	// frame is the one being read, event its data and edit any mending of it.
	frame sse.Event
	event rawjson.Value
	edit  rawjson.Editor
	early []llm.Event

	id             string
	started, ended bool
	// These find items by what the provider calls them.
	byID    map[string]*item
	byIndex map[int]*item
	byCall  map[string]*item
	// latest is the newest item of each type.
	latest map[string]*item
	// mended is set once an item differs from the provider's, whose final output then will not do.
	mended bool
	calls  int
	cut    bool
	kept   wire.Size
}

// NewReader starts reading a stream.
func (Format) NewReader(relayTo *llm.Call) llm.StreamReader { return newReader(relayTo) }

func newReader(relayTo *llm.Call) *reader {
	r := &reader{
		relayTo: relayTo,
		byID:    map[string]*item{},
		byIndex: map[int]*item{},
		byCall:  map[string]*item{},
		latest:  map[string]*item{},
	}
	if relayTo != nil {
		var b rawjson.Builder
		r.begin = func(name string) *rawjson.Builder {
			b.Buf = b.Buf[:0]
			// The writer raises the number to the next free one.
			return b.Open('{').Key("type").Str(name).Key("sequence_number").Int(0)
		}
		r.send = func(name string) { r.report(llm.Event{Kind: llm.Frame, Name: name, Text: b.Close('}').String()}) }
	}
	return r
}

func (r *reader) Read(dst []llm.Event, frame sse.Event) ([]llm.Event, error) {
	event, name, err := wire.OpenFrame(&r.parser, frame)
	if err != nil || name == "" || r.ended {
		return dst, err
	}
	r.out, r.frame, r.event, r.edit = dst, sse.Event{Name: name, Data: frame.Data}, event, *rawjson.Edit(event)
	if err = r.read(name); err == nil {
		err = r.kept.Check()
	}
	if err == nil {
		dst = r.out
	}
	r.out = nil
	return dst, err
}

func (r *reader) read(name string) error {
	if kind, stage := partEvent(name, r.event); kind != nil {
		r.readPart(kind, stage)
		return nil
	}
	switch name {
	case "response.function_call_arguments.delta", "response.function_call_arguments.done":
		return r.readInput(functionCall)
	case "response.custom_tool_call_input.delta", "response.custom_tool_call_input.done":
		return r.readInput(customCall)
	case itemAdded:
		return r.readAdded()
	case itemDone:
		return r.readDone()
	case created, "response.queued", "response.in_progress":
		return r.readOpening(name)
	case completed, incomplete, failed:
		return r.readFinal(name)
	case "error", "response.error":
		return reportedIn(r.event)
	case "ping": // belongs to Messages, and makes OpenAI's SDK throw
	default:
		r.readOther(name)
	}
	return nil
}

// End has nothing to complete: without its final event, a response may have had more items to come.
func (r *reader) End(dst []llm.Event) ([]llm.Event, error) {
	if r.ended {
		return dst, nil
	}
	return dst, llm.ErrUnfinished
}

func (r *reader) report(event llm.Event) { r.out = append(r.out, event) }

// pass relays the current frame, with any mending.
func (r *reader) pass() {
	if r.relayTo == nil {
		return
	}
	if typeOf(r.event) != r.frame.Name {
		r.edit.Set(r.event, "type", rawjson.Quote(r.frame.Name))
	}
	if r.edit.Changed() {
		r.frame.Data = r.edit.String()
	}
	r.report(llm.Event{Kind: llm.Frame, Name: r.frame.Name, Text: r.frame.Data})
}

func (r *reader) setIndex(key string, index int) {
	if v := r.event.Get(key); r.relayTo != nil && (v.Kind() != rawjson.Number || v.Int() != index) {
		r.edit.Set(r.event, key, strconv.Itoa(index))
	}
}

// passFor relays a frame under the index and the id by which the client knows its item.
func (r *reader) passFor(it *item) {
	if r.setIndex("output_index", it.index); r.relayTo != nil && r.event.Get("item_id").Str() != it.id {
		r.edit.Set(r.event, "item_id", rawjson.Quote(it.id))
	}
	r.pass()
}

func (r *reader) readOther(name string) {
	switch it := r.named(r.event.Get("item_id").Str()); {
	case it != nil && r.event.Get("item_id").Exists():
		r.passFor(it)
	case it != nil:
		r.setIndex("output_index", it.index)
		r.pass()
	case r.relayTo == nil:
	case r.started:
		r.report(llm.Event{Kind: llm.Frame, Name: name, Text: r.frame.Data})
	case name != keepAlive && len(r.early) < maxEarly:
		r.early = append(r.early, llm.Event{Kind: llm.Frame, Name: name, Text: r.frame.Data})
		r.kept.Rest += len(r.frame.Data)
	}
}

func (r *reader) start(response rawjson.Value) {
	r.started, r.id = true, idOf(response)
	r.report(llm.Event{Kind: llm.Start, ID: r.id, Name: response.Get("model").Str()})
}

// ensureStarted supplies response.created, with what a later snapshot says of the response, if one has come.
func (r *reader) ensureStarted() {
	if r.started {
		return
	}
	r.start(r.event.Get("response"))
	r.emit(created, func(b *rawjson.Builder) {
		raw := emptyResponse(r.relayTo, r.out[len(r.out)-1])
		response, _ := rawjson.Parse(raw)
		edit := rawjson.Edit(response)
		r.id = cmp.Or(r.id, idOf(response))
		r.keepID(response, edit)
		b.Key("response").Raw(edit.String())
	})
	r.out, r.early = append(r.out, r.early...), nil
}

func (r *reader) keepID(response rawjson.Value, edit *rawjson.Editor) {
	if idOf(response) != r.id {
		edit.Set(response, "id", rawjson.Quote(r.id))
	}
}

// readOpening passes snapshots only before any item, because an SDK starts afresh from each.
func (r *reader) readOpening(name string) error {
	response := r.event.Get("response")
	switch {
	case name == created && len(r.items) > 0:
		return wire.Garbled("a second response began inside the first")
	case len(r.items) > 0 || response.Kind() != rawjson.Object || (name == created && r.started):
		return nil
	case name == created:
		r.start(response)
		r.id = cmp.Or(r.id, mint("resp"))
	default:
		r.ensureStarted()
	}
	r.keepID(response, &r.edit)
	if output := response.Get("output"); output.Kind() != rawjson.Array || output.Len() > 0 {
		r.edit.Set(response, "output", "[]")
	}
	r.pass()
	r.out, r.early = append(r.out, r.early...), nil
	return nil
}
