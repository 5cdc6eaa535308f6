//go:build llama && unix

// Package llama runs Belay against real llama.cpp servers. It needs llama-server
// on PATH, and in BELAY_TEST_MODEL the file that model.py writes.
package llama

import (
	"cmp"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

const key = "dummy-llama-key-0123456789"

// protocols are those that both Belay's gateway and llama.cpp speak.
var protocols = []llm.Protocol{llm.Chat, llm.Responses, llm.Anthropic}

// server is a llama-server that keeps its address from one start to the next.
type server struct {
	*testbed.Process
	address string
	// The fields that are empty get their usual values.
	model, key, window, tokens string
}

func (s *server) origin() string { return "http://" + s.address }

// launch returns once the server answers with status: 503 while it loads, and then 200.
func (s *server) launch(t *testing.T, bed *testbed.Bed, status int) *server {
	t.Helper()
	program, err := exec.LookPath("llama-server")
	if err != nil || os.Getenv("BELAY_TEST_MODEL") == "" {
		t.Fatal("put llama-server on PATH, and set BELAY_TEST_MODEL to the file that daemon/test/llama/model.py writes")
	}
	model, _ := filepath.Abs(cmp.Or(s.model, os.Getenv("BELAY_TEST_MODEL")))
	if s.address == "" {
		s.address = freeAddress(t)
	}
	host, port, _ := net.SplitHostPort(s.address)
	s.Process = bed.Start(
		bed.Program(
			program,
			"--model",
			model,
			"--host",
			host,
			"--port",
			port,
			"--api-key",
			cmp.Or(s.key, key),
			"--ctx-size",
			cmp.Or(s.window, "1024"),
			"--predict",
			cmp.Or(s.tokens, "8"),
			"--temp",
			"0",
			"--threads",
			"1",
			"--parallel",
			"1",
			"--device",
			"none",
			"--fit",
			"off",
			"--cache-ram",
			"0",
			"--no-warmup",
			"--offline",
		),
	)
	testbed.Await(t, "llama-server", func() bool {
		if s.Ended() {
			t.Fatalf("llama-server ended: %s", s.Wait())
		}
		response, err := http.Get(s.origin() + "/health")
		return err == nil && response.Body.Close() == nil && response.StatusCode == status
	})
	return s
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// models are names for the one model. Their limits keep answers short where a request sets its own.
var models = map[string]any{
	"m":       map[string]any{"maxOutputTokens": 8},
	"turn":    map[string]any{"maxOutputTokens": 48},
	"prefill": map[string]any{"maxOutputTokens": 48, "prefill": true},
}

// serve starts Belay with a provider for each origin and protocol.
func serve(bed *testbed.Bed, retry map[string]any, origins map[string]string) *testbed.Daemon {
	providers := map[string]any{}
	for name, origin := range origins {
		for _, protocol := range protocols {
			providers[name+"-"+string(protocol)] = map[string]any{
				"protocol": protocol, "baseUrl": origin, "apiKeyEnv": "KEY", "models": models,
			}
		}
	}
	bed.Env["KEY"] = key
	bed.Configure(map[string]any{"providers": providers, "retry": retry, "breaker": map[string]any{"failures": 1000}})
	return bed.Serve()
}

// noRetries makes a request move on at a target's first failure.
var noRetries = map[string]any{"maxRetries": 0}

func target(name string, protocol llm.Protocol, model string) string {
	return name + "-" + string(protocol) + "/" + model
}

func eachPairing(t *testing.T, test func(t *testing.T, inbound, outbound llm.Protocol)) {
	for _, inbound := range protocols {
		for _, outbound := range protocols {
			t.Run(string(inbound)+" on "+string(outbound), func(t *testing.T) { test(t, inbound, outbound) })
		}
	}
}

// lastFailure is the latest attempt in the journal that failed.
func lastFailure(t *testing.T, bed *testbed.Bed) (failed rpc.Event) {
	t.Helper()
	for line := range strings.Lines(bed.Run("log", "--json", "--all").Stdout) {
		var event rpc.Event
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatal(err)
		}
		if event.Type == rpc.EventAttempt && event.Class != "" {
			failed = event
		}
	}
	return failed
}
