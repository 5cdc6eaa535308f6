package fakeprovider

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"
)

// Hosts reaches a handler by the host of a request's URL, as Transport does.
// Any other host refuses the connection.
type Hosts map[string]http.Handler

// RoundTrip implements http.RoundTripper.
func (h Hosts) RoundTrip(r *http.Request) (*http.Response, error) {
	handler := h[r.URL.Host]
	if handler == nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}
	}
	return Transport(handler).RoundTrip(r)
}

// Transport reaches any handler through a pipe. With no socket involved, time
// can pass in a testing/synctest bubble.
func Transport(handler http.Handler) http.RoundTripper { return pipeTransport{handler} }

type pipeTransport struct{ handler http.Handler }

func (t pipeTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	served := r.Clone(ctx)
	served.Host, served.RemoteAddr = cmp.Or(r.Host, r.URL.Host), "127.0.0.1:1"
	if served.Body == nil {
		served.Body = http.NoBody
	}
	reader, writer := io.Pipe()
	w := &pipeWriter{header: http.Header{}, body: writer, committed: make(chan struct{})}
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go w.serve(t.handler, served)

	select {
	case <-w.committed:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		cancel()
		return nil, context.Cause(ctx)
	}
	if w.response == nil {
		cancel()
		return nil, &net.OpError{Op: "read", Net: "tcp", Err: os.NewSyscallError("read", syscall.ECONNRESET)}
	}
	w.response.Request, w.response.Body = r, pipeBody{reader, cancel}
	return w.response, nil
}

type pipeBody struct {
	io.Reader
	cancel func()
}

func (b pipeBody) Close() error {
	b.cancel()
	return nil
}

type pipeWriter struct {
	header    http.Header
	body      *io.PipeWriter
	committed chan struct{}
	response  *http.Response // nil if the handler aborted before it committed
}

func (w *pipeWriter) serve(handler http.Handler, r *http.Request) {
	defer func() {
		_ = r.Body.Close()
		switch cause := recover(); {
		case cause == nil:
			w.WriteHeader(http.StatusOK)
			w.body.CloseWithError(context.Cause(r.Context()))
		case cause != http.ErrAbortHandler: //nolint:errorlint // a panic's value, compared as net/http does
			panic(cause)
		case w.response == nil:
			close(w.committed)
		default:
			w.body.CloseWithError(io.ErrUnexpectedEOF)
		}
	}()
	handler.ServeHTTP(w, r)
}

func (w *pipeWriter) Header() http.Header { return w.header }

func (w *pipeWriter) Flush() { w.WriteHeader(http.StatusOK) }

func (w *pipeWriter) WriteHeader(status int) {
	if w.response != nil {
		return
	}
	w.response = &http.Response{
		StatusCode: status, Status: fmt.Sprintf("%d %s", status, http.StatusText(status)),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: w.header.Clone(), ContentLength: -1,
	}
	close(w.committed)
}

func (w *pipeWriter) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if len(data) == 0 {
		return 0, nil
	}
	return w.body.Write(data)
}
