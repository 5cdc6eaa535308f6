package bench

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/belay-llm/belay/daemon/internal/testutil/runaway"
)

const roleVariable = "BELAY_BENCH_ROLE"

// PlayRole never returns in a process that Run started as the provider or the floor.
func PlayRole() {
	var handler http.Handler
	switch os.Getenv(roleVariable) {
	case "provider":
		handler = provider()
	case "floor":
		handler = floor(os.Args[2])
	default:
		return
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], handler))
}

// floor is the least that a gateway which can retry must do: keep the body, and pass bytes on unread.
func floor(baseURL string) http.Handler {
	upstream, err := url.Parse(strings.TrimSuffix(baseURL, "/v1"))
	if err != nil {
		log.Fatal(err)
	}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(upstream) }}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.ContentLength < 0 {
			http.NotFound(w, r)
			return
		}
		kept := make([]byte, r.ContentLength)
		if _, err := io.ReadFull(r.Body, kept); err == nil {
			r.Body = io.NopCloser(bytes.NewReader(kept))
			proxy.ServeHTTP(w, r)
		}
	})
}

const (
	// word is in each chunk once, and nowhere else.
	word = " qtoken"
	// gapMark comes before the nanoseconds from the latest refusal to the call that is being answered.
	gapMark = " qgap"

	slowChunks = 40
	slowPace   = 250 * time.Millisecond
)

func chunked(count int) string { return "chunks/" + strconv.Itoa(count) }

// provider speaks Chat Completions, and behaves as the start of the path says.
func provider() http.Handler {
	const endpoint = "/v1/chat/completions"
	mux := http.NewServeMux()
	mux.HandleFunc("/chunks/{count}"+endpoint, func(w http.ResponseWriter, r *http.Request) {
		// Only the small call is not streamed. Looking into the body would add to every figure.
		if size, _ := io.Copy(io.Discard, r.Body); size < smallLimit {
			sendWhole(w, word)
		} else {
			sendStream(w, leadingNumber(r.PathValue("count")), 0)
		}
	})
	mux.HandleFunc("/slow"+endpoint, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // a call that broke shows at the first write
		sendStream(w, slowChunks, slowPace)
	})
	var refused atomic.Pointer[time.Time]
	mux.HandleFunc("/limited"+endpoint, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", "60")
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(
			w,
			`{"error":{"message":"Rate limit reached for requests.","type":"requests","code":"rate_limit_exceeded"}}`,
		)
		refused.Store(new(time.Now()))
	})
	mux.HandleFunc("/standby"+endpoint, func(w http.ResponseWriter, _ *http.Request) {
		if at := refused.Swap(nil); at != nil {
			sendWhole(w, fmt.Sprintf("%s%s%d .", word, gapMark, time.Since(*at)))
		} else {
			sendWhole(w, word)
		}
	})
	for _, p := range runaway.Providers() {
		mux.Handle("/"+p.Name+endpoint, p)
	}
	return mux
}

const (
	identity  = `{"id":"chatcmpl-bench","created":1750000000,"model":"primary-model","object":`
	usageJSON = `"usage":{"prompt_tokens":1000,"completion_tokens":500,"total_tokens":1500}`
)

func sendWhole(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(
		w,
		identity+`"chat.completion","choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"`,
		text,
		`"}}],`+usageJSON+"}",
	)
}

// sendStream flushes every chunk, as a real provider does.
func sendStream(w http.ResponseWriter, chunks int, pace time.Duration) {
	const start = "data: " + identity + `"chat.completion.chunk","choices":[`
	w.Header().Set("Content-Type", "text/event-stream")
	control := http.NewResponseController(w)
	fmt.Fprint(w, start+`{"index":0,"delta":{"role":"assistant","content":""},"finish_reason":null}]}`+"\n\n")
	for i := 0; i < chunks && control.Flush() == nil; i++ {
		time.Sleep(pace)
		fmt.Fprintf(w, start+`{"index":0,"delta":{"content":"`+word+`%d"},"finish_reason":null}]}`+"\n\n", i%1000)
	}
	fmt.Fprint(
		w,
		start+`{"index":0,"delta":{},"finish_reason":"stop"}]}`+"\n\n"+start+"],"+usageJSON+"}\n\ndata: [DONE]\n\n",
	)
}
