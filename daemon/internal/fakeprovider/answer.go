package fakeprovider

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/belay-llm/belay/protocol/llm"
)

// Answer is what the model means to say, in this order. Give the whole Text
// even to a call that resumes: the model leaves out what Manner tells it to.
type Answer struct {
	Thinking  string
	Text      string
	ToolCalls []ToolCall
	// Stop may be llm.StopLimit or llm.StopBlocked; otherwise it follows from ToolCalls.
	Stop llm.Stop
	// Usage is counted at four bytes a token if it is zero.
	Usage  llm.Usage
	Manner Manner

	Header http.Header
	// Piece is the most bytes of text or arguments in one event; 12 if 0.
	Piece int
	// Pace is the pause before each piece.
	Pace  time.Duration
	Break Break
}

const usualPiece = 12

// Size is the length of the body that call would get without a break.
func (a Answer) Size(call *Call) int {
	size := 0
	for _, frame := range a.settle(call).frames(call) {
		size += len(frame.data)
	}
	return size
}

// settle fills in what the script left open.
func (a Answer) settle(call *Call) Answer {
	a.Text = call.Resume.rest(a.Text, a.Manner)
	a.Piece = cmp.Or(a.Piece, usualPiece)
	a.ToolCalls = slices.Clone(a.ToolCalls)
	output := len(a.Thinking) + len(a.Text)
	for i := range a.ToolCalls {
		tool := &a.ToolCalls[i]
		tool.ID = cmp.Or(tool.ID, mint(dialects[call.Protocol].callIDPrefix()))
		if !tool.Custom {
			tool.Arguments = cmp.Or(tool.Arguments, "{}")
		}
		output += len(tool.Arguments)
	}
	if a.Stop == llm.StopFinished && len(a.ToolCalls) > 0 {
		a.Stop = llm.StopToolCalls
	}
	if a.Usage == (llm.Usage{}) {
		a.Usage = llm.Usage{Input: tokensIn(len(call.Body)), Output: tokensIn(output), Reasoning: tokensIn(len(a.Thinking))}
	}
	return a
}

func (a Answer) frames(call *Call) []frame {
	if !call.Stream {
		return []frame{{data: encode(dialects[call.Protocol].whole(call, a)), output: 1}}
	}
	s := &stream{piece: a.Piece}
	dialects[call.Protocol].stream(s, call, a)
	return s.frames
}

func (a Answer) play(x *exchange) {
	a = a.settle(x.call)
	frames := a.frames(x.call)
	meter := newMeter(x.provider, a.Usage, frames)
	frames, broken := a.Break.apply(frames, x)

	maps.Copy(x.w.Header(), canonical(a.Header))
	x.w.Header().Set(x.dialect.requestIDHeader(), mint("req_"))
	x.w.Header().Set("Content-Type", "application/json")
	if x.call.Stream {
		x.w.Header().Set("Content-Type", "text/event-stream")
		x.send("")
	}
	stalls := broken && a.Break.By == Stall
	for i, frame := range frames {
		if frame.output > 0 && !x.pause(a.Pace) {
			return
		}
		// The books are kept first: the client may look at them once it has the frame.
		meter.charge(frame)
		if i == len(frames)-1 && !stalls {
			x.provider.end(x.call)
		}
		if !x.send(frame.data) {
			return
		}
	}
	switch {
	case stalls:
		<-x.ctx.Done()
	case broken && a.Break.By == Cut:
		if a.Break.After != nil {
			select {
			case <-a.Break.After:
			case <-x.ctx.Done():
			}
		}
		panic(http.ErrAbortHandler)
	}
}

// meter bills output in step with the frames that carry it.
type meter struct {
	provider    *Provider
	usage       llm.Usage
	sent, total int
}

func newMeter(provider *Provider, usage llm.Usage, frames []frame) *meter {
	m := &meter{provider: provider, usage: usage}
	for _, frame := range frames {
		m.total += frame.output
	}
	if m.total > 0 {
		usage.Output, usage.Reasoning = 0, 0
	}
	provider.bill(usage)
	return m
}

func (m *meter) charge(f frame) {
	if f.output == 0 {
		return
	}
	share := func(tokens int) int { return tokens*(m.sent+f.output)/m.total - tokens*m.sent/m.total }
	m.provider.bill(llm.Usage{Output: share(m.usage.Output), Reasoning: share(m.usage.Reasoning)})
	m.sent += f.output
}

// frame is one event as it goes on the wire.
type frame struct {
	data string
	// output is how many bytes of the model's output it carries, and place what kind.
	output int
	place  Place
}

// stream collects an answer's frames.
type stream struct {
	piece  int
	frames []frame
}

func (s *stream) add(data string) { s.frames = append(s.frames, frame{data: data}) }

// pieces adds a frame for each piece of text, and makes at least two where it
// can, so that there is somewhere to break.
func (s *stream) pieces(place Place, text string, render func(piece string) string) {
	size := min(s.piece, (len(text)+1)/2)
	for text != "" {
		end := min(size, len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		s.frames = append(s.frames, frame{data: render(text[:end]), output: end, place: place})
		text = text[end:]
	}
}

func tokensIn(bytes int) int { return (bytes + 3) / 4 }
