package upstream

import (
	"testing"

	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
)

func TestNamesUnderLocalhostAreNotAskedOfDNS(t *testing.T) {
	address := testnet.Named(testnet.Serve(t, hello).URL, "llm.localhost")
	wantBody(t, newClient(t, nil), post(address), "hello over HTTP/1.1")
}
