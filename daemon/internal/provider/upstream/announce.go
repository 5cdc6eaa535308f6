package upstream

import (
	"context"
	"errors"
	"io"
	"time"
)

// continueTimeout is how long a server gets to refuse an announced body.
const continueTimeout = 2 * time.Second

// Announce offers a POST of some size and hangs up instead of sending it. It
// returns the status of a server that refuses the offer, or else 0.
func (c *Client) Announce(ctx context.Context, r Request, size int64) int {
	address, err := endpoint(r.Provider.BaseURL, r.Path)
	if err != nil {
		return 0
	}
	line, err := c.line(r.Settings, r.Provider, address)
	if err != nil {
		return 0
	}
	r.Body = []byte{}
	request := r.signed(ctx, address)
	request.Header.Set("Expect", "100-continue")
	request.Body, request.ContentLength, request.Close = io.NopCloser(withheld{}), size, true
	response, err := line.transport.RoundTrip(request)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

type withheld struct{}

func (withheld) Read([]byte) (int, error) { return 0, errors.New("the body is withheld") }
