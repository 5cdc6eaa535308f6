package fakeprovider

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/protocol/llm"
)

// Answer is what the model means to say, in this order. Give the whole Text
// even to a call that resumes: the model leaves out what Manner tells it to.
type Answer struct {
	// Hidden is how long it thinks with the text withheld. Anthropic and Responses open a block for that.
	Hidden    time.Duration
	Thinking  string
	Text      string
	ToolCalls []ToolCall
	// Stop may be llm.StopLimit or llm.StopBlocked; otherwise it follows from ToolCalls.
	Stop llm.Stop
	// Usage is counted at four bytes a token if it is zero.
	Usage llm.Usage
	// Uncounted reports a usage of zero.
	Uncounted bool
	Manner    Manner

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
		tool.ID = cmp.Or(tool.ID, mint(callIDPrefixes[call.Protocol]))
		if !tool.Custom {
			tool.Arguments = cmp.Or(tool.Arguments, "{}")
		}
		output += len(tool.Arguments)
	}
	if a.Stop == llm.StopFinished && len(a.ToolCalls) > 0 {
		a.Stop = llm.StopToolCalls
	}
	if a.Usage == (llm.Usage{}) && !a.Uncounted {
		a.Usage = llm.Usage{Input: tokensIn(len(call.Body)), Output: tokensIn(output), Reasoning: tokensIn(len(a.Thinking))}
	}
	return a
}

func (a Answer) thinks() bool { return a.Thinking != "" || a.Hidden > 0 }

func (a Answer) frames(call *Call) []frame {
	if !call.Stream {
		return []frame{{data: encode(dialects[call.Protocol].whole(call, a)), output: 1, wait: a.Hidden}}
	}
	s := &stream{piece: a.Piece, hidden: a.Hidden}
	dialects[call.Protocol].stream(s, call, a)
	return s.frames
}

func (a Answer) play(x *exchange) {
	a = a.settle(x.call)
	frames := a.frames(x.call)
	for _, frame := range frames {
		x.unsent += frame.output
	}
	x.unbilled = a.Usage
	x.bill(0)
	x.setHeader(a.Header)

	before, after, broken := a.Break.split(frames, x.call)
	if !broken {
		x.send(frames, a.Pace, true)
		return
	}
	waits := a.Break.By == Stall || a.Break.By == Heartbeats || a.Break.For > 0
	if !x.send(before, a.Pace, len(after) == 0 && !waits) || !a.Break.wait(x) {
		return
	}
	x.send(after, a.Pace, true)
	if a.Break.By == Cut {
		panic(http.ErrAbortHandler)
	}
}

// Record renders an answer in Chat Completions once, and sends it to every request, which it
// does not parse. That is cheap enough for a benchmark.
func Record(a Answer, streamed bool) http.Handler {
	call := &Call{Protocol: llm.Chat, Model: "recorded", Stream: streamed}
	call.json = gjson.Parse(`{"stream_options":{"include_usage":true}}`)
	frames := a.settle(call).frames(call)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // a call that broke shows at the first write
		w.Header().Set("Content-Type", call.contentType())
		control := http.NewResponseController(w)
		for _, frame := range frames {
			if frame.output > 0 && streamed {
				_ = control.Flush() // a failure shows at the next write
				time.Sleep(a.Pace)
			}
			if _, err := io.WriteString(w, frame.data); err != nil {
				return
			}
		}
	})
}

// frame is one event as it goes on the wire.
type frame struct {
	data string
	// output is how many bytes of the model's output it carries, and place what kind.
	output int
	place  Place
	// wait is a silence before it.
	wait time.Duration
}

// stream collects an answer's frames.
type stream struct {
	piece  int
	hidden time.Duration
	frames []frame
}

func (s *stream) add(data string) { s.frames = append(s.frames, frame{data: data}) }

// pieces adds a frame for each piece of text, and makes at least two where it
// can, so that there is somewhere to break.
func (s *stream) pieces(place Place, text string, render func(piece string) string) {
	if place == InThinking && s.hidden > 0 {
		s.frames = append(s.frames, frame{wait: s.hidden})
	}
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
