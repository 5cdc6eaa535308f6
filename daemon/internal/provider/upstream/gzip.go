package upstream

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
)

// decompressed undoes gzip, which some relays apply whether or not it was asked for.
func decompressed(response *http.Response) *http.Response {
	coding := strings.ToLower(response.Header.Get("Content-Encoding"))
	if coding != "gzip" && coding != "x-gzip" {
		return response
	}
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	response.ContentLength, response.Uncompressed = -1, true
	response.Body = &gzipBody{ReadCloser: response.Body}
	return response
}

// gzipBody reads gzip's header at the first Read, so that Do never waits for the body.
type gzipBody struct {
	io.ReadCloser
	plain *gzip.Reader
	err   error
}

func (b *gzipBody) Read(p []byte) (int, error) {
	if b.plain == nil && b.err == nil {
		b.plain, b.err = gzip.NewReader(b.ReadCloser)
	}
	if b.err != nil {
		return 0, b.err
	}
	return b.plain.Read(p)
}
