// Provider is the simulated provider behind the SDK tests. It prints its origin,
// and serves until its standard input ends.
//
//	PUT /scripts/MODEL   the list of steps for calls that name MODEL; the last repeats
//	GET /scripts/MODEL   what those calls said
//	POST /late/v1/…      see late
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/protocol/llm"
)

// step has one field set.
type step struct {
	Answer  *fakeprovider.Answer
	Refusal *fakeprovider.Refusal
	Reply   *fakeprovider.Reply
}

type seen struct {
	Rejection string
	Turns     []fakeprovider.Turn
}

type stage struct {
	provider fakeprovider.Provider
	mu       sync.Mutex
	scripts  map[string][]step
}

func main() {
	s := &stage{scripts: map[string][]step{}}
	s.provider.Script = s.next
	mux := http.NewServeMux()
	mux.Handle("/", &s.provider)
	mux.HandleFunc("PUT /scripts/{model}", s.store)
	mux.HandleFunc("GET /scripts/{model}", s.report)
	mux.HandleFunc("POST /late/v1/chat/completions", late(llm.Chat))
	mux.HandleFunc("POST /late/v1/responses", late(llm.Responses))
	mux.HandleFunc("POST /late/v1/messages", late(llm.Anthropic))
	fmt.Println("listening on", httptest.NewServer(mux).URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func (s *stage) store(w http.ResponseWriter, r *http.Request) {
	var steps []step
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&steps); err != nil || len(steps) == 0 {
		http.Error(w, fmt.Sprint("not a list of steps: ", err), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[r.PathValue("model")] = steps
}

func (s *stage) report(w http.ResponseWriter, r *http.Request) {
	calls := []seen{}
	for _, call := range s.provider.Calls() {
		if call.Model == r.PathValue("model") {
			calls = append(calls, seen{call.Rejection, call.Turns})
		}
	}
	_ = json.NewEncoder(w).Encode(calls)
}

func (s *stage) next(call *fakeprovider.Call) fakeprovider.Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	steps := s.scripts[call.Model]
	if len(steps) > 1 {
		s.scripts[call.Model] = steps[1:]
	}
	switch {
	case len(steps) == 0:
		return fakeprovider.Refusal{Status: http.StatusNotFound, Message: "No script is stored for " + call.Model}
	case steps[0].Answer != nil:
		return *steps[0].Answer
	case steps[0].Refusal != nil:
		return *steps[0].Refusal
	}
	return *steps[0].Reply
}
