//go:build e2e

package upstream

import (
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
)

// This takes the real ten seconds, to show that pings run over real TLS too.
func TestARealConnectionThatGoesDeadIsNoticedAndReplaced(t *testing.T) {
	t.Parallel()
	authority := testnet.NewAuthority(t, "Test CA")
	server := testnet.ServeTLS(
		t,
		authority.Issue("127.0.0.1"),
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/endless" {
				hello(w, r)
				return
			}
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}),
	)
	var dead atomic.Bool
	tunnel := testnet.Listen(t, func(near net.Conn) {
		if far, err := net.Dial("tcp", server.Listener.Addr().String()); err == nil {
			testnet.Join(blackHole{near, &dead}, far)
		}
	})
	client, request := newClient(t, map[string]string{extraCertsVariable: authority.File}), post("https://"+tunnel)
	request.Path = "/endless"
	response, err := client.Do(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	dead.Store(true)
	if _, err = io.ReadAll(response.Body); err == nil || !strings.Contains(Fault(err).Message, "pings") {
		t.Fatalf("error = %v", err)
	}
	dead.Store(false)
	wantBody(t, client, post("https://"+tunnel), "hello over HTTP/2.0")
}
