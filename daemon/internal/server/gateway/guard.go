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
	// clientTimeout is how long a client may take to send its request, or to take a write.
	clientTimeout = time.Minute
)

// webPage says why a request may be a web page's, or returns "".
func webPage(r *http.Request) string {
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

// caller accepts the token in any of three headers: some agents fill two, and a signed-in one has its login in one.
func (g *Gateway) caller(r *http.Request) *access.Caller {
	scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		bearer = ""
	}
	return g.Tokens.Await(r.Context(), strings.TrimSpace(bearer), r.Header.Get("X-Api-Key"), r.Header.Get("X-Belay-Token"))
}

// body reads the request's body.
func (x *exchange) body() ([]byte, *llm.Failure) {
	encoding := strings.ToLower(x.r.Header.Get("Content-Encoding"))
	if encoding != "" && encoding != "identity" && encoding != "gzip" {
		return nil, invalid(http.StatusUnsupportedMediaType,
			"Belay reads only plain and gzip bodies. Switch the client's request compression off.")
	}
	control := http.NewResponseController(x.w)
	_ = control.SetReadDeadline(time.Now().Add(clientTimeout)) // fails only off a real connection
	body, err := x.read(encoding == "gzip")
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		x.w.Header().Set("Connection", "close")
		return nil, invalid(http.StatusRequestEntityTooLarge,
			"The request is larger than Belay's limit of 64 MiB. Send fewer or smaller attachments.")
	}
	if err != nil {
		return nil, invalid(http.StatusBadRequest, "The request's body could not be read: "+err.Error())
	}
	_ = control.SetReadDeadline(time.Time{})
	return bytes.TrimPrefix(body, []byte("\uFEFF")), nil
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
