package upstream

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
	"github.com/belay-llm/belay/protocol/llm"
)

func TestPathGoesBeforeTheBaseURLsQuery(t *testing.T) {
	server := testnet.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Method, " ", r.RequestURI)
	}))
	client := newClient(t, nil)
	request := post(server.URL + "/v1?api-version=2")
	wantBody(t, client, request, "POST /v1/chat/completions?api-version=2")
	request.Path, request.Body = "/models/a%2Fb:stream?alt=sse", nil
	wantBody(t, client, request, "GET /v1/models/a%2Fb:stream?api-version=2&alt=sse")
}

func TestRedirects(t *testing.T) {
	var elsewhere, laps atomic.Int32
	other := testnet.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { elsewhere.Add(1) }))
	mux := http.NewServeMux()
	mux.HandleFunc("/new", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.Method, string(body), r.Header.Get("Authorization"))
	})
	mux.HandleFunc("/circle", func(w http.ResponseWriter, r *http.Request) {
		laps.Add(1)
		http.Redirect(w, r, "/circle", http.StatusTemporaryRedirect)
	})
	mux.Handle("/moved", http.RedirectHandler("/new", http.StatusPermanentRedirect))
	mux.Handle("/found", http.RedirectHandler("/new", http.StatusFound))
	mux.Handle("/away", http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	client, request := newClient(t, nil), post(testnet.Serve(t, mux).URL)

	request.Path = "/moved"
	wantBody(t, client, request, "POST{}Bearer "+dummyKey)
	for path, want := range map[string]int{"/found": 302, "/away": 307, "/circle": 307} {
		request.Path = path
		if status, _ := fetch(t, client, request); status != want {
			t.Errorf("%s: status = %d, want %d", path, status, want)
		}
	}
	if elsewhere.Load() != 0 || laps.Load() != maxRedirects+1 {
		t.Errorf("%d calls to another origin and %d laps", elsewhere.Load(), laps.Load())
	}
}

func TestGzipIsUndoneAsItFlows(t *testing.T) {
	server := testnet.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		fmt.Fprint(packed, "first")
		packed.Flush()
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	response, err := newClient(t, nil).Do(t.Context(), post(server.URL))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	first := make([]byte, 5)
	if _, err := io.ReadFull(response.Body, first); err != nil || string(first) != "first" {
		t.Errorf("read %q, %v", first, err)
	}
}

func TestTheGatewayIsNotCalled(t *testing.T) {
	gateway := testnet.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the call looped") }))
	client := newClient(t, nil)
	client.SetSelf(gateway.URL)
	for _, alias := range []string{"127.0.0.1", "localhost", "LOCALHOST.", "app.localhost", "alias.test"} {
		wantFault(t, client, post(testnet.Named(gateway.URL, alias)+"/v1"), llm.ClassConfig, "own gateway", alias)
	}
	wantBody(t, client, post(testnet.Serve(t, hello).URL), "hello over HTTP/1.1")
}

func TestCancellationIsRecognised(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := testnet.Serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	}))
	_, err := newClient(t, nil).Do(ctx, post(server.URL)) //nolint:bodyclose // there is none
	if !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
}

func TestNewSettingsLeaveRunningCallsAlone(t *testing.T) {
	release := make(chan struct{})
	server := testnet.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			w.(http.Flusher).Flush()
			<-release
		}
		fmt.Fprint(w, "whole")
	}))
	client, slow := newClient(t, nil), post(testnet.Named(server.URL, host))
	slow.Path = "/slow"
	running, err := client.Do(t.Context(), slow)
	if err != nil {
		t.Fatal(err)
	}
	defer running.Body.Close()

	proxy, changed := &testnet.Proxy{}, post(slow.Provider.BaseURL)
	changed.Settings.Settings.Network.Proxy = testnet.Serve(t, proxy).URL
	wantBody(t, client, changed, "whole")
	client.Close()
	close(release)
	if body, err := io.ReadAll(running.Body); err != nil || string(body) != "whole" || proxy.Served.Load() != 1 {
		t.Errorf("the running call read %q, %v; the new proxy served %d", body, err, proxy.Served.Load())
	}
}

func TestLargeBodiesArriveWhole(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	authority := testnet.NewAuthority(t, "Test CA")
	client := newClient(t, map[string]string{extraCertsVariable: authority.File})
	for _, address := range []string{testnet.Serve(t, echo).URL, testnet.ServeTLS(t, authority.Issue("127.0.0.1"), echo).URL} {
		for _, repeats := range []int{0, 1, 550, 60_000} {
			request, text := post(address), strings.Repeat("abcdefg", repeats)
			request.Body = []byte(text)
			if _, body := fetch(t, client, request); body != text {
				t.Errorf("%s: %d bytes came back as %d others", address, len(text), len(body))
			}
		}
	}
}

// BenchmarkDo sets Do beside a bare transport, on the same loopback server.
func BenchmarkDo(b *testing.B) {
	server := testnet.Serve(b, hello)
	for _, size := range []int{200, 400_000} {
		client, request := newClient(b, nil), post(server.URL)
		request.Body = bytes.Repeat([]byte("x"), size)
		request.Forward = http.Header{
			"User-Agent":       {"agent/1"},
			"X-Stainless-Lang": {"js"},
			"Authorization":    {"Bearer local"},
		}
		bare := &http.Transport{}
		run := func(name string, call func() (*http.Response, error)) {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					response, err := call()
					if err != nil {
						b.Fatal(err)
					}
					_, _ = io.Copy(io.Discard, response.Body)
					response.Body.Close()
				}
			})
		}
		run("belay", func() (*http.Response, error) { return client.Do(b.Context(), request) })
		run("bare", func() (*http.Response, error) {
			plain, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, server.URL, bytes.NewReader(request.Body))
			plain.Header = request.Forward
			return bare.RoundTrip(plain)
		})
	}
}

func TestAConnectionToLlamaCppIsUsedOnce(t *testing.T) {
	var used sync.Map
	server := testnet.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, again := used.LoadOrStore(r.RemoteAddr, true); again {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Server", "llama.cpp")
		fmt.Fprint(w, "answer")
	}))
	client := newClient(t, nil)
	for range 3 {
		wantBody(t, client, post(server.URL), "answer")
	}
}

func TestARedirectMayNotDropTLS(t *testing.T) {
	from, _ := endpoint("https://relay.test:8443", "/v1")
	moved := http.Response{StatusCode: http.StatusTemporaryRedirect, Header: http.Header{}}
	moved.Header.Set("Location", "http://relay.test:8443/v1")
	if to := redirect(&moved, from); to != nil {
		t.Errorf("the key would go to %s", to)
	}
}
