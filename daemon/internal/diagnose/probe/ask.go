package probe

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/belay-llm/belay/daemon/internal/provider/catalog"
	"github.com/belay-llm/belay/daemon/internal/provider/formats"
	"github.com/belay-llm/belay/daemon/internal/provider/upstream"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/sse"
)

const maxAnswer = 4 << 20

// Question is a tiny request.
type Question struct {
	prompt    string
	maxOutput int
	stream    bool
	tools     []llm.Tool
}

// The questions. The larger limits leave a model room to think first.
var (
	// Minimal is the smallest call that every protocol accepts.
	Minimal = Question{prompt: "Reply with the word OK.", maxOutput: 16}
	// Streamed has an answer just long enough to show whether it flows.
	Streamed = Question{
		prompt:    "Count from 1 to 30, separated by spaces. Write nothing else.",
		maxOutput: 512,
		stream:    true,
	}
	// ToolUse offers a tool as agents do, without forcing it.
	ToolUse = Question{
		prompt:    "Call the ping tool now, with the word hello.",
		maxOutput: 1024,
		stream:    true,
		tools: []llm.Tool{{
			Name: "ping", Description: llm.Quote("Sends a word, to test the connection."),
			Schema: `{"type":"object","properties":{"word":{"type":"string"}},"required":["word"]}`,
		}},
	}
)

// Answer is a model's reply to a Question, as far as it got.
type Answer struct {
	Exchange
	// Streamed is false for a reply that came as one body.
	Streamed bool
	// Arrivals are when each piece of text or thinking came, from the start of the call.
	Arrivals  []time.Duration
	ToolCalls []string
	Stop      llm.Stop
	Usage     llm.Usage

	started  time.Time
	finished bool
}

// Ask puts a question to a model, through the same formats as any request.
func (e Endpoint) Ask(ctx context.Context, model catalog.Model, q Question) Answer {
	format := formats.Outbound(e.Protocol)
	outgoing, err := format.Translate(&llm.Request{
		Stream: q.stream, MaxOutput: q.maxOutput, Tools: q.tools,
		Messages: []llm.Message{{Role: llm.User, Parts: []llm.Part{{Kind: llm.TextPart, Text: llm.Quote(q.prompt)}}}},
	}, llm.Plan{Model: model.ID, Rules: model.Rules})
	if err != nil {
		return Answer{Exchange: Exchange{Failure: &llm.Failure{Class: llm.ClassUnsupported, Message: err.Error()}}}
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	answer := Answer{started: time.Now()}
	watch := e.watch(q, cancel)
	defer watch.stop()
	answer.Exchange = e.exchange(
		ctx,
		e.request(format.Path(model.ID, q.stream), outgoing.Body),
		func(response *http.Response) error {
			watch.body = io.LimitReader(response.Body, maxAnswer)
			return answer.read(format, watch)
		},
	)
	return answer
}

// read tells a stream from one body by its first bytes, since servers mislabel both.
func (a *Answer) read(format llm.Outbound, watch *watchdog) error {
	body := bufio.NewReader(watch)
	if a.Streamed = isStream(body); a.Streamed {
		return a.readStream(format.NewReader(nil), sse.NewReader(body), watch)
	}
	whole, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	events, _, err := format.ReadWhole(whole)
	if reported, ok := errors.AsType[*llm.ReportedError](err); ok {
		return notAnAnswer(reported.Body)
	}
	if err != nil {
		return notAnAnswer(whole)
	}
	a.take(events)
	return nil
}

func isStream(body *bufio.Reader) bool {
	for {
		r, _, err := body.ReadRune()
		if err != nil {
			return false
		}
		if r != ' ' && r != '\r' && r != '\n' && r != '\t' && r != '\ufeff' {
			_ = body.UnreadRune()
			break
		}
	}
	start, _ := body.Peek(len("event:"))
	for _, field := range []string{":", "data:", "event:", "id:", "retry:"} {
		if bytes.HasPrefix(start, []byte(field)) {
			return true
		}
	}
	return false
}

func (a *Answer) readStream(reader llm.StreamReader, frames *sse.Reader, watch *watchdog) error {
	for !a.finished {
		frame, ended := frames.Next()
		var events []llm.Event
		var err error
		if ended == nil {
			events, err = reader.Read(nil, frame)
		} else {
			events, err = reader.End(nil)
		}
		a.take(events)
		if len(a.Arrivals) > 0 {
			watch.outputBegan()
		}
		if err != nil || ended != nil && !a.finished {
			return broken(err, ended)
		}
	}
	return nil
}

// broken words a stream's fault, from what its reader and its connection said.
func broken(err, ended error) error {
	if reported, ok := errors.AsType[*llm.ReportedError](err); ok {
		return notAnAnswer(reported.Body)
	}
	if errors.Is(err, llm.ErrGarbled) {
		return &llm.Failure{Class: llm.ClassBadResponse, Status: http.StatusBadGateway, Message: err.Error()}
	}
	message := "the stream ended before the answer was finished"
	if ended != nil && !errors.Is(ended, io.EOF) {
		message = upstream.Fault(ended).Message
	}
	return &llm.Failure{Class: llm.ClassStreamCut, Status: http.StatusBadGateway, Message: message}
}

func (a *Answer) take(events []llm.Event) {
	for _, event := range events {
		switch event.Kind {
		case llm.Text, llm.Thinking:
			a.Arrivals = append(a.Arrivals, time.Since(a.started))
		case llm.ToolDone:
			a.ToolCalls = append(a.ToolCalls, event.Call.Name)
		case llm.Finish:
			a.finished, a.Stop = true, event.Stop
		}
		if event.Usage != nil {
			a.Usage = *event.Usage
		}
	}
}

// RefusesSize reports whether a request of some size is turned away with a 413.
// It announces the size and sends no body, so it costs no tokens.
func (e Endpoint) RefusesSize(ctx context.Context, model string, size int64) bool {
	ctx, cancel := context.WithTimeout(ctx, listLimit)
	defer cancel()
	return e.client.Announce(
		ctx,
		e.request(formats.Outbound(e.Protocol).Path(model, true), nil),
		size,
	) == http.StatusRequestEntityTooLarge
}
