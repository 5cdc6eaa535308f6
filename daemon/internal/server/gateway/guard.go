package gateway

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/belay-llm/belay/daemon/internal/platform/loopback"
	"github.com/belay-llm/belay/daemon/internal/server/access"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	largestRequest = 64 << 20
	// clientPatience is how long a client may take to send its request, or to take a write.
	clientPatience = time.Minute
)

// stranger says why a request may be a web page's, or returns "".
func stranger(r *http.Request) string {
	host, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		host = strings.Trim(r.Host, "[]")
	}
	if !loopback.Is(host) {
		return "Belay answers only to a loopback address. Use 127.0.0.1 or localhost in the base URL."
	}
	// Desktop programs send origins of their own schemes, which no page can.
	for _, origin := range r.Header["Origin"] {
		switch scheme, _, _ := strings.Cut(strings.ToLower(origin), ":"); scheme {
		case "http", "https", "file", "null":
			return "Belay does not answer web pages."
		}
	}
	return ""
}

// caller accepts the token in either header, since some agents fill both.
func (g *Gateway) caller(header http.Header) *access.Caller {
	if scheme, token, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		if caller := g.Tokens.Find(strings.TrimSpace(token)); caller != nil {
			return caller
		}
	}
	return g.Tokens.Find(header.Get("X-Api-Key"))
}

// body reads the request's body, or refuses the request and reports false.
func (x *exchange) body() ([]byte, bool) {
	encoding := strings.ToLower(x.r.Header.Get("Content-Encoding"))
	if encoding != "" && encoding != "identity" && encoding != "gzip" {
		x.refuse(
			http.StatusUnsupportedMediaType,
			llm.ClassInvalidRequest,
			"Belay reads only plain and gzip bodies. Switch the client's request compression off.",
		)
		return nil, false
	}
	control := http.NewResponseController(x.w)
	_ = control.SetReadDeadline(time.Now().Add(clientPatience)) // fails only off a real connection
	body, err := x.read(encoding == "gzip")
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		x.w.Header().Set("Connection", "close")
		x.refuse(
			http.StatusRequestEntityTooLarge,
			llm.ClassInvalidRequest,
			"The request is larger than Belay's limit of 64 MiB. Send fewer or smaller attachments.",
		)
		return nil, false
	}
	if err != nil {
		x.refuse(http.StatusBadRequest, llm.ClassInvalidRequest, "The request's body could not be read: "+err.Error())
		return nil, false
	}
	_ = control.SetReadDeadline(time.Time{})
	return bytes.TrimPrefix(body, []byte("\uFEFF")), true
}

func (x *exchange) read(gzipped bool) ([]byte, error) {
	switch size := x.r.ContentLength; {
	case size > largestRequest:
		return nil, &http.MaxBytesError{Limit: largestRequest}
	case size >= 0 && !gzipped:
		body := make([]byte, size)
		_, err := io.ReadFull(x.r.Body, body)
		return body, err
	}
	source := x.r.Body
	if gzipped {
		var err error
		if source, err = gzip.NewReader(source); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(http.MaxBytesReader(x.w, source, largestRequest))
}
