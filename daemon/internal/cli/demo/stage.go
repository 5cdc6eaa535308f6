package demo

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/belay-llm/belay/daemon/internal/daemon"
	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

// stage is a private daemon with default settings, and its simulated providers.
type stage struct {
	tempo   tempo
	agent   fakeprovider.Client
	control *client.Client
	undo    []func()

	mu     sync.Mutex
	scene  scene
	counts map[string]int // this scene's calls, by target
}

func newStage(ctx context.Context, tempo tempo, onEvent func(rpc.Event)) (*stage, error) {
	s := &stage{tempo: tempo}
	if err := s.build(ctx, onEvent); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stage) build(ctx context.Context, onEvent func(rpc.Event)) error {
	home, err := os.MkdirTemp("", "belay-demo-")
	if err != nil {
		return err
	}
	s.undo = append(s.undo, func() { _ = os.RemoveAll(home) })
	private := paths.Under(home)
	if err := s.configure(private.Config); err != nil {
		return err
	}
	d, err := daemon.Start(daemon.Options{
		Paths: private, Listen: "127.0.0.1:0", Env: func(string) string { return "" },
		OnEvent: func(event rpc.Event) {
			if event.Request != "" { // news of targets would pass for the health of the user's own
				event.Demo = true
				onEvent(event)
			}
		},
	})
	if err != nil {
		return err
	}
	direct := &http.Transport{} // no proxy
	s.undo = append(s.undo, func() {
		direct.CloseIdleConnections()
		d.Stop(rpc.StopParams{Now: true})
		<-d.Done()
	})
	s.agent = fakeprovider.Client{URL: d.URL(), Token: d.Token(), Transport: direct}
	if s.control, err = client.Connect(ctx, private, client.Options{Name: "belay demo"}); err == nil {
		s.undo = append(s.undo, s.control.Close)
	}
	return err
}

// configure starts the providers, and writes settings that name them.
func (s *stage) configure(file string) error {
	providers := map[string]any{}
	for name, protocol := range protocols {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		server := &http.Server{
			ReadHeaderTimeout: time.Minute,
			Handler: fakeprovider.New(func(call *fakeprovider.Call) fakeprovider.Step {
				return fakeprovider.Delayed{By: s.tempo.latency, Step: s.cue(name + "/" + call.Model)}
			}),
		}
		go func() { _ = server.Serve(listener) }()
		s.undo = append(s.undo, func() { _ = server.Close() })
		providers[name] = map[string]any{"protocol": protocol, "baseUrl": "http://" + listener.Addr().String()}
	}
	routes := map[string][]string{routeWithFallback: {preferred, fallback}, routeAlone: {preferred}}
	settings, err := json.Marshal(map[string]any{"providers": providers, "routes": routes})
	if err != nil {
		return err
	}
	return os.WriteFile(file, settings, 0o600)
}

// cue is what a target does next in the current scene.
func (s *stage) cue(target string) fakeprovider.Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[target]++
	answer := s.scene.answer
	answer.Piece, answer.Pace = 4, s.tempo.pace
	if target == preferred {
		if step := s.scene.fault(s.counts[target], answer); step != nil {
			return step
		}
	}
	return answer
}

// perform makes the scene's request, as an agent that never retries.
func (s *stage) perform(ctx context.Context, scene scene, onText func(string)) (*fakeprovider.Message, error) {
	// The last scene's cooldown must not spare this one its fault.
	if _, err := client.Call(ctx, s.control, rpc.HealthReset, rpc.ResetParams{}); err != nil {
		return &fakeprovider.Message{}, err
	}
	s.mu.Lock()
	s.scene, s.counts = scene, map[string]int{}
	s.mu.Unlock()
	return s.agent.Send(ctx, fakeprovider.Request{
		Protocol: llm.Chat, Model: scene.route, OnText: onText, Header: http.Header{"User-Agent": {"belay demo"}},
		Conversation: fakeprovider.Ask("Fix the failing test.", fakeprovider.Tool{Name: editTool}),
	})
}

// calls counts the current scene's calls to providers.
func (s *stage) calls() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[preferred] + s.counts[fallback]
}

func (s *stage) close() {
	for i := len(s.undo) - 1; i >= 0; i-- {
		s.undo[i]()
	}
}
