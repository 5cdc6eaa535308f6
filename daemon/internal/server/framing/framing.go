// Package framing carries JSON-RPC in LSP's frames. It stands in for jsonrpc2's
// codec, which takes frames of up to 4 GiB and hangs up on a bad one without a word.
package framing

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/sourcegraph/jsonrpc2"
)

// largestFrame is the gateway's limit on a request, and room for the envelope.
const largestFrame = 65 << 20

// ErrBadFrame is a header after which the next frame cannot be found.
var ErrBadFrame = errors.New("bad frame")

// Stream is a jsonrpc2.ObjectStream.
type Stream struct {
	conn    io.ReadWriteCloser
	in      *bufio.Reader
	writing sync.Mutex
}

// New frames a connection.
func New(conn io.ReadWriteCloser) *Stream { return &Stream{conn: conn, in: bufio.NewReader(conn)} }

// Close closes the connection.
func (s *Stream) Close() error { return s.conn.Close() }

// WriteObject sends one message.
func (s *Stream) WriteObject(message any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err = s.conn.Write(append(fmt.Appendf(nil, "Content-Length: %d\r\n\r\n", len(body)), body...))
	return err
}

// ReadObject reads the next message that makes sense, and answers those that do not.
func (s *Stream) ReadObject(message any) error {
	for {
		body, err := s.frame()
		if errors.Is(err, ErrBadFrame) {
			return errors.Join(err, s.complain(jsonrpc2.CodeParseError, err.Error()))
		}
		if err != nil {
			return err
		}
		switch {
		case !json.Valid(body):
			err = s.complain(jsonrpc2.CodeParseError, "The message is not JSON.")
		case decode(body, message) != nil:
			err = s.complain(
				jsonrpc2.CodeInvalidRequest,
				"The message is not one JSON-RPC request, with a method and an id that is a string or a whole number.",
			)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (s *Stream) complain(code int64, message string) error {
	return s.WriteObject(
		map[string]any{"jsonrpc": "2.0", "id": nil, "error": jsonrpc2.Error{Code: code, Message: message}},
	)
}

func (s *Stream) frame() ([]byte, error) {
	length := -1
	for {
		line, err := s.in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return nil, fmt.Errorf("%w: a message must begin with a Content-Length header", ErrBadFrame)
		}
		if err != nil {
			return nil, err
		}
		name, value, isHeader := bytes.Cut(bytes.TrimSpace(line), []byte(":"))
		switch {
		case len(name) == 0 && !isHeader && length >= 0:
			var body bytes.Buffer // grows with what arrives, not with what is claimed
			_, err := io.CopyN(&body, s.in, int64(length))
			return body.Bytes(), err
		case len(name) == 0 && !isHeader:
		case bytes.EqualFold(name, []byte("Content-Length")):
			if length, err = strconv.Atoi(string(bytes.TrimSpace(value))); err != nil || length < 0 || length > largestFrame {
				return nil, fmt.Errorf("%w: Content-Length must be a number of at most %d", ErrBadFrame, largestFrame)
			}
		case !isHeader || bytes.ContainsAny(name, `{["`):
			return nil, fmt.Errorf("%w: a message must begin with a Content-Length header", ErrBadFrame)
		}
	}
}

// decode hands jsonrpc2 a request's params as one string. It would otherwise
// re-marshal them, and the order of a schema's properties matters to a model.
func decode(body []byte, message any) error {
	var request struct {
		ID     json.RawMessage `json:"id"`
		Method string          `json:"method"`
		Params json.RawMessage `json:"params"`
		Result json.RawMessage `json:"result"`
		Error  json.RawMessage `json:"error"`
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	if request.Method == "" {
		if request.Result == nil && request.Error == nil {
			return errors.New("neither a request nor a response")
		}
		return json.Unmarshal(body, message)
	}
	wrapped := map[string]any{"method": request.Method, "params": string(request.Params)}
	if request.ID != nil {
		wrapped["id"] = request.ID
	}
	body, err := json.Marshal(wrapped)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, message)
}

// Params decodes the params of a request that a Stream read. Absent params leave into as it is.
func Params(request *jsonrpc2.Request, into any) error {
	var text string
	if request.Params != nil {
		if err := json.Unmarshal(*request.Params, &text); err != nil {
			return err
		}
	}
	if text == "" {
		return nil
	}
	return json.Unmarshal([]byte(text), into)
}
