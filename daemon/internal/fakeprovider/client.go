package fakeprovider

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/protocol/llm"
)

// Client sends turns as an agent would, never retries, and accepts only
// well-formed messages.
type Client struct {
	// URL is the origin, without /v1.
	URL   string
	Token string
	// Transport is http.DefaultTransport if nil.
	Transport http.RoundTripper
}

// Request is one turn, in Chat Completions, Responses or Messages.
type Request struct {
	Protocol llm.Protocol
	Model    string
	Conversation
	// Whole asks for one body instead of a stream.
	Whole  bool
	Header http.Header
	// OnText gets each piece of text as it arrives.
	OnText func(string)
}

// Ask is a conversation that has only begun.
func Ask(prompt string, tools ...Tool) Conversation {
	return Conversation{Turns: []Turn{{Role: User, Text: prompt}}, Tools: tools}
}

// Message is an answer. Its Turn can be appended to the conversation.
type Message struct {
	Turn
	ID    string
	Stop  llm.Stop
	Usage llm.Usage

	Status int
	Header http.Header
	// Raw is the body as it arrived.
	Raw string
}

// APIError is an error that was reported in the protocol's own way.
type APIError struct {
	// Status is 200 for an error inside a stream.
	Status              int
	Type, Code, Message string
}

func (e *APIError) Error() string { return fmt.Sprintf("status %d: %s", e.Status, e.Message) }

// ErrMalformed is an answer that a strict client cannot accept. That includes a
// stream that stops before its end, and an error that leaves a tool call open.
var ErrMalformed = errors.New("malformed answer")

// receiver is a client's side of one protocol, for one answer.
type receiver interface {
	path() string
	request(Request) object
	// event takes a stream's next event, and whole a body that is not streamed.
	event(name, data string)
	whole(body gjson.Result)
}

// reception is the state that receivers share.
type reception struct {
	faults
	*Message
	onText   func(string)
	finished bool
	openCall bool
	reported *APIError
}

// Send makes one request. Once a response has begun, the message holds what
// arrived, even beside an error.
func (c Client) Send(ctx context.Context, request Request) (*Message, error) {
	r := &reception{Message: &Message{Turn: Turn{Role: Assistant}}, onText: request.OnText}
	var receiver receiver
	switch request.Protocol {
	case llm.Chat:
		receiver = &chatReceiver{reception: r}
	case llm.Anthropic:
		receiver = &anthropicReceiver{reception: r}
	case llm.Responses:
		receiver = &responsesReceiver{reception: r}
	default:
		return r.Message, fmt.Errorf("no client speaks %q", request.Protocol)
	}
	response, err := c.post(ctx, request, receiver)
	if err != nil {
		return r.Message, err
	}
	defer response.Body.Close()
	r.Status, r.Header = response.StatusCode, response.Header

	var raw strings.Builder
	body := io.TeeReader(response.Body, &raw)
	if r.Status == http.StatusOK && !request.Whole {
		err = r.readStream(body, receiver)
	} else {
		err = r.readWhole(body, receiver)
	}
	r.Raw = raw.String()
	if err != nil && ctx.Err() != nil {
		return r.Message, ctx.Err()
	}
	r.require(err == nil, "the body was cut: %v", err)
	return r.Message, r.verdict()
}

func (c Client) post(ctx context.Context, request Request, receiver receiver) (*http.Response, error) {
	body := overlay(receiver.request(request), object{"model": request.Model, "stream": !request.Whole})
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+receiver.path(), strings.NewReader(encode(body)))
	if err != nil {
		return nil, err
	}
	post.Header = canonical(request.Header)
	post.Header.Set("Content-Type", "application/json")
	if request.Protocol == llm.Anthropic {
		post.Header.Set("X-Api-Key", c.Token)
		post.Header.Set("Anthropic-Version", "2023-06-01")
	} else {
		post.Header.Set("Authorization", "Bearer "+c.Token)
	}
	return (&http.Client{Transport: c.Transport}).Do(post)
}

func (r *reception) readWhole(body io.Reader, receiver receiver) error {
	data, err := io.ReadAll(body)
	value := r.parse(string(data))
	if r.Status == http.StatusOK {
		receiver.whole(value)
		r.finished = true
	} else {
		r.report(value.Get("error"))
	}
	return err
}

func (r *reception) readStream(body io.Reader, receiver receiver) error {
	r.require(
		strings.HasPrefix(r.Header.Get("Content-Type"), "text/event-stream"),
		"a stream has the type %q",
		r.Header.Get("Content-Type"),
	)
	lines := bufio.NewReader(body)
	var name string
	var data []string
	for r.first == "" {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			r.require(line == "" && data == nil, "the stream ends inside an event")
			break
		} else if err != nil {
			return err
		}
		line = strings.TrimRight(line, "\r\n")
		switch field, value, _ := strings.Cut(line, ":"); {
		case field == "event":
			name = strings.TrimPrefix(value, " ")
		case field == "data":
			data = append(data, strings.TrimPrefix(value, " "))
		case line == "" && data != nil:
			r.dispatch(receiver, name, strings.Join(data, "\n"))
			name, data = "", nil
		}
	}
	return nil
}

func (r *reception) dispatch(receiver receiver, name, data string) {
	if r.reported != nil {
		r.require(data == "[DONE]" || name == "response.failed", "an event follows the error: %s", data)
		return
	}
	r.require(!r.finished, "an event follows the end: %s", data)
	receiver.event(name, data)
}

func (r *reception) verdict() error {
	r.require(r.finished || r.reported != nil, "the stream ends before the message does")
	r.require(!r.openCall, "a tool call is left open")
	ids := map[string]bool{}
	for _, call := range r.ToolCalls {
		r.require(
			call.ID != "" && call.Name != "" && !ids[call.ID],
			"the tool call %q has the missing or repeated id %q",
			call.Name,
			call.ID,
		)
		r.require(
			call.Custom || isObject(call.Arguments),
			"the arguments of %s are no whole object: %q",
			call.Name,
			call.Arguments,
		)
		ids[call.ID] = true
	}
	if r.reported == nil && r.Stop <= llm.StopToolCalls {
		r.require(
			(r.Stop == llm.StopToolCalls) == (len(r.ToolCalls) > 0),
			"the stop reason does not suit %d tool calls",
			len(r.ToolCalls),
		)
	}
	switch {
	case r.first != "":
		return fmt.Errorf("%w: %s", ErrMalformed, r.first)
	case r.reported != nil:
		return r.reported
	}
	return nil
}

func (r *reception) parse(data string) gjson.Result {
	r.require(isObject(data), "no JSON object (status %d): %q", r.Status, data)
	return gjson.Parse(data)
}

func (r *reception) report(detail gjson.Result) {
	r.reported = &APIError{
		Status:  r.Status,
		Type:    detail.Get("type").Str,
		Code:    detail.Get("code").String(),
		Message: detail.Get("message").Str,
	}
	r.require(r.reported.Message != "", "an error (status %d) has no message", r.Status)
}

func (r *reception) identify(id string) {
	r.require(id != "", "the message has no id")
	r.require(r.ID == "" || r.ID == id, "the id changes from %q to %q", r.ID, id)
	r.ID = id
}

func (r *reception) addText(piece string) {
	r.Text += piece
	if r.onText != nil && piece != "" {
		r.onText(piece)
	}
}

func (r *reception) stopFor(reason string, names map[llm.Stop]string) {
	for stop, name := range names {
		if name == reason {
			r.Stop = stop
			return
		}
	}
	r.require(false, "the stop reason %q is unknown", reason)
}

// openAIUsage reads usage whose input includes what was cached.
func openAIUsage(usage gjson.Result, input, output string) llm.Usage {
	read, written := count(usage, input+"_details.cached_tokens"), count(usage, input+"_details.cache_write_tokens")
	return llm.Usage{
		Input: count(usage, input) - read - written, CacheRead: read, CacheWrite: written,
		Output: count(usage, output), Reasoning: count(usage, output+"_details.reasoning_tokens"),
	}
}

func (t Tool) schema() any {
	if t.Schema == "" {
		return object{"type": "object", "properties": object{}}
	}
	return gjson.Parse(t.Schema).Value()
}
