package engine

import (
	"context"
	"sync"
	"time"

	"github.com/belay-llm/belay/daemon/internal/engine/splice"
	"github.com/belay-llm/belay/daemon/internal/provider/formats"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

const (
	// Agents give up on a response that has no headers after 300 s.
	commitAfter    = 275 * time.Second
	keepAliveAfter = 10 * time.Second
)

// outlet is the client's end of a turn. Its lock keeps the keep-alive timer from writing in the middle of an event.
type outlet struct {
	call   *llm.Call
	stream Stream
	cancel context.CancelCauseFunc
	// resume is the hidden turn of the latest attempt.
	resume *llm.Resume

	mu      sync.Mutex
	message *splice.Message
	served  Served
	// whole collects the answer to a call that does not stream.
	whole                        []llm.Event
	committed, unflushed, closed bool
	quiet                        *time.Timer
}

func (o *outlet) init(t *turn, cancel context.CancelCauseFunc) {
	hold := t.settings.Stream.Hold
	if !t.Call.Stream || t.Call.Indivisible {
		hold = rpc.HoldAll
	}
	o.call, o.cancel, o.message = t.Call, cancel, splice.NewMessage(hold, o.send)
	if t.Call.Stream {
		o.stream = t.Stream
	}
}

func (o *outlet) open() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stream != nil {
		o.quiet = time.AfterFunc(commitAfter, o.keepAlive)
	}
}

func (o *outlet) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed = true; o.quiet != nil {
		o.quiet.Stop()
	}
}

func (o *outlet) keepAlive() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.commit()
		o.message.Open()
		o.stream.KeepAlive()
		o.push()
	}
}

func (o *outlet) commit() {
	if !o.committed {
		o.committed = true
		o.stream.Commit(o.served)
	}
	o.unflushed = true
}

func (o *outlet) send(event llm.Event) {
	if o.stream == nil {
		o.whole = append(o.whole, event)
		return
	}
	o.commit()
	o.stream.Send(event)
}

func (o *outlet) push() {
	if !o.unflushed {
		return
	}
	o.unflushed = false
	o.quiet.Stop() // no keep-alive queues up behind a client that is slow to read
	if err := o.stream.Flush(); err != nil {
		o.cancel(err)
	}
	o.quiet.Reset(keepAliveAfter)
}

func (o *outlet) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.push()
}

// begin starts an attempt, and reports whether its frames are to be relayed.
func (o *outlet) begin(sameProtocol, prefill bool) (relay bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.resume, relay = o.message.Begin(sameProtocol && o.stream != nil, prefill)
	return relay
}

// rebuild is for an attempt that turns out to have no frames to relay.
func (o *outlet) rebuild() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.message.Open()
}

func (o *outlet) attribute(served Served) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.served = served
}

func (o *outlet) accept(events []llm.Event) (splice.Progress, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	progress, err := o.message.Accept(events)
	// No keep-alive may follow the end of the message.
	o.closed = o.closed || progress.Finished
	return progress, err
}

// finish sends the end of a stream, or renders the answer to a call that does not stream.
func (o *outlet) finish() []byte {
	if o.stream == nil {
		return formats.Inbound(o.call.Protocol).Whole(o.call, o.whole)
	}
	o.flush()
	return nil
}

// The timer changes neither of these two, so they need no lock.
func (o *outlet) delivered() int  { return o.message.Delivered() }
func (o *outlet) resumable() bool { return o.message.Resumable() }
