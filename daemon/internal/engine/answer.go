package engine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/sse"
)

const (
	largestAnswer = 64 << 20
	largestError  = 256 << 10
	// errorTime bounds reading an error's body, closingTime the wait for a message's
	// last formalities, and drainTime the wait for the end that lets a connection be used again.
	errorTime   = 5 * time.Second
	closingTime = 3 * time.Second
	drainTime   = 250 * time.Millisecond
)

// errRefused is a response that is no answer. Its body is in errorBody.
var errRefused = errors.New("the provider refused the call")

var errEndlessBody = fmt.Errorf("%w: it passed %d MiB without ending", llm.ErrGarbled, largestAnswer>>20)

// read takes a response to its end. Providers answer in the form that they
// please, so the body decides between a stream and one piece, not the request.
func (a *attempt) read() error {
	if a.response.StatusCode/100 != 2 {
		a.watch.within(errorTime)
		body, _ := io.ReadAll(io.LimitReader(a.response.Body, largestError))
		a.errorBody = string(body)
		return errRefused
	}
	opening, err := readOpening(a.response.Body)
	body := io.MultiReader(bytes.NewReader(opening), (*liveBody)(a))
	switch {
	case err != nil && len(opening) == 0 && !errors.Is(err, io.EOF):
		return err
	case isStream(opening, a.response.Header):
		return a.readStream(body)
	}
	return a.readWhole(body)
}

// readOpening reads past the blank lines that some providers pad with, far enough to tell the body's form.
func readOpening(body io.Reader) ([]byte, error) {
	const enough = len("\uFEFFretry:")
	opening := make([]byte, 0, 512)
	for len(opening) < enough {
		n, err := body.Read(opening[len(opening):cap(opening)])
		opening = append(opening[:0], bytes.TrimLeft(opening[:len(opening)+n], " \t\r\n")...)
		if err != nil {
			return opening, err
		}
	}
	return opening, nil
}

func isStream(opening []byte, header http.Header) bool {
	opening = bytes.TrimPrefix(opening, []byte("\uFEFF"))
	for _, field := range []string{"data:", "event:", "id:", "retry:", ":"} {
		if bytes.HasPrefix(opening, []byte(field)) {
			return true
		}
	}
	return len(opening) == 0 && strings.Contains(header.Get("Content-Type"), "event-stream")
}

// liveBody reads the provider's body. Flushing only before a read sends a burst
// of events in one write, and timing only the read never blames a slow client on the provider.
type liveBody attempt

func (a *liveBody) Read(p []byte) (int, error) {
	if !a.output || !a.turn.Call.Stream {
		return a.response.Body.Read(p)
	}
	a.turn.out.flush()
	if !a.progress.Closing {
		a.watch.awaitMore()
		defer a.watch.pause()
	}
	return a.response.Body.Read(p)
}

func (a *attempt) readStream(body io.Reader) error {
	var relayTo *llm.Call
	if a.relay {
		relayTo = a.turn.Call
	}
	frames, reader := sse.NewReader(body), a.format.NewReader(relayTo)
	events := make([]llm.Event, 0, 4)
	for !a.progress.Finished {
		frame, cut := frames.Next()
		var err error
		if cut == nil {
			a.watch.sawEvent()
			events, err = reader.Read(events[:0], frame)
		} else if events, err = reader.End(events[:0]); err != nil && !errors.Is(cut, io.EOF) {
			err = cut
		}
		if err == nil {
			err = a.accept(events)
		}
		if err != nil {
			return err
		}
		if cut != nil && !a.progress.Finished {
			return llm.ErrUnfinished
		}
	}
	a.body = a.turn.out.finish()
	a.watch.within(drainTime)
	_, _ = io.CopyN(io.Discard, a.response.Body, largestError) // the answer is whole, whatever follows it
	return nil
}

func (a *attempt) readWhole(source io.Reader) error {
	body, cut := readAtMostAnAnswer(source, a.response.ContentLength)
	if errors.Is(cut, errEndlessBody) {
		return cut
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	events, relayed, err := a.format.ReadWhole(body)
	if _, reported := errors.AsType[*llm.ReportedError](err); reported {
		return err
	}
	switch {
	case err != nil && holdsAnswer(body):
		a.meter.bytes = len(body)
		return cmp.Or(cut, err)
	case err != nil && cut != nil:
		return cut
	case err != nil:
		a.errorBody = string(body[:min(len(body), largestError)])
		return errRefused
	}
	a.turn.out.rebuild()
	if err := a.accept(events); err != nil {
		return err
	}
	if a.body = relayed; a.turn.Call.Stream || a.target.carried != nil {
		a.body = a.turn.out.finish()
	}
	return nil
}

// readAtMostAnAnswer reads in pieces, since a buffer that doubles would take several times the limit to reach it.
func readAtMostAnAnswer(source io.Reader, expected int64) ([]byte, error) {
	const pieceSize = 1 << 20
	var pieces [][]byte
	for room := min(max(expected, 0), pieceSize); len(pieces)*pieceSize < largestAnswer; room = pieceSize {
		piece := bytes.NewBuffer(make([]byte, 0, room+bytes.MinRead))
		size, err := piece.ReadFrom(io.LimitReader(source, pieceSize))
		switch ended := size < pieceSize || err != nil; {
		case ended && pieces == nil:
			return piece.Bytes(), err
		case ended:
			return bytes.Join(append(pieces, piece.Bytes()), nil), err
		}
		pieces = append(pieces, piece.Bytes())
	}
	return nil, errEndlessBody
}

// holdsAnswer tells a damaged answer from an error. A model's words must be
// neither classified, where "quota exceeded" would park its target, nor journaled.
func holdsAnswer(body []byte) bool {
	body = bytes.TrimSpace(body)
	isJSON := bytes.HasPrefix(body, []byte("{")) || bytes.HasPrefix(body, []byte("["))
	return isJSON && (bytes.Contains(body, []byte(`"content"`)) || bytes.Contains(body, []byte(`"arguments"`)))
}

// accept passes one frame's events toward the client.
func (a *attempt) accept(events []llm.Event) error {
	t := a.turn
	a.meter.count(events)
	if a.stopper != nil {
		events = a.stopper.Filter(events)
	}
	for i := range events {
		switch event := &events[i]; {
		case event.Kind == llm.ToolDone:
			if event.Call.ThoughtSignature != "" {
				t.engine.signatures.Remember(event.Call.ID, event.Call.ThoughtSignature)
			}
			if a.target.restore != nil {
				event.Call = a.target.restore(event.Call)
			}
		case event.Kind == llm.Start && event.ID != "" && a.target.carried == nil && a.target.protocol == llm.Responses:
			t.engine.holders.put(strings.Clone(event.ID), a.target.Name)
		}
	}
	wasClosing := a.progress.Closing
	var err error
	a.progress, err = t.out.accept(events)
	if a.progress.Output && !a.output {
		a.output, a.firstOutput = true, time.Since(a.began)
		a.permit.Output()
		t.announceOutput(a.target)
	}
	if a.progress.Closing && !wasClosing {
		a.watch.within(closingTime)
	}
	return err
}
