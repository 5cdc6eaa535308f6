package upstream

import (
	"context"
	"errors"
	"io"
	"time"
)

// continueTimeout is how long a server gets to refuse a body that is offered.
const continueTimeout = 2 * time.Second

// Offer proposes a POST of some size and hangs up instead of sending it. It
// returns the status of a server that refuses the offer, or else 0.
func (c *Client) Offer(ctx context.Context, r Request, size int64) int {
	pool, address, err := c.locate(r.Settings, r.Provider, r.Path)
	if err != nil {
		return 0
	}
	r.Body = []byte{}
	request := r.signed(ctx, address)
	request.Header.Set("Expect", "100-continue")
	request.Body, request.ContentLength, request.Close = io.NopCloser(withheld{}), size, true
	response, err := pool.transport.RoundTrip(request)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

type withheld struct{}

func (withheld) Read([]byte) (int, error) { return 0, errors.New("the body is withheld") }
