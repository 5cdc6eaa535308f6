package rpcserver

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/engine"
	"github.com/belay-llm/belay/daemon/internal/provider/formats"
	"github.com/belay-llm/belay/daemon/internal/server/access"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

func (s *Server) serveChat() {
	handle(s, rpc.ChatSend, s.chat)
	handle(s, rpc.ChatCountTokens, func(_ context.Context, _ *peer, params rpc.CountParams) (rpc.CountResult, error) {
		return rpc.CountResult{Tokens: (&llm.Call{TextBytes: len(params.Text)}).EstimatedTokens()}, nil
	})
}

func (s *Server) chat(ctx context.Context, p *peer, params rpc.ChatParams) (rpc.ChatResult, error) {
	call, err := parseStreaming(params.Request)
	if err != nil {
		return rpc.ChatResult{}, errorf(jsonrpc2.CodeInvalidParams, "request: %v", err)
	}
	who := p.who.Load()
	resolve := func() (*config.Snapshot, config.Route, error) {
		settings := s.Settings.Current()
		route, err := who.Route(settings, strings.Clone(call.Model))
		return settings, route, err
	}
	settings, route, err := resolve()
	if err != nil {
		failure := &llm.Failure{Class: llm.ClassNotFound, Status: http.StatusNotFound, Message: err.Error()}
		return rpc.ChatResult{}, chatError(engine.Reply{Failure: failure})
	}
	answer := &chatAnswer{progress: p.progress(params.Token), toolCalls: []rpc.ToolCall{}}
	request := engine.Request{
		ID: engine.NewID(), Call: call, Settings: settings, Route: route, Client: who.name,
		Session: cmp.Or(access.Label(params.Session), who.Session), Env: who.Env, Stream: answer, Rebuild: true,
		Resolve: resolve, WaitForReset: who.WaitForReset,
	}
	answer.progress(rpc.ProgressValue{Request: request.ID})
	reply := s.Engine.Serve(ctx, request)
	if reply.Failure != nil {
		return rpc.ChatResult{}, chatError(reply)
	}
	return rpc.ChatResult{
		Text: answer.text.String(), ToolCalls: answer.toolCalls, StopReason: cmp.Or(stopReasons[answer.stop], "stop"),
		Usage: reply.Usage, Target: reply.Target, Attempts: reply.Attempts,
	}, nil
}

func parseStreaming(request json.RawMessage) (*llm.Call, error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(request, &fields) != nil || fields == nil {
		return nil, &llm.FieldError{Problem: "must be a Chat Completions body, with a model and messages"}
	}
	fields["stream"] = json.RawMessage("true")
	body, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return formats.Inbound(llm.Chat).Parse(body)
}

func chatError(reply engine.Reply) error {
	failure := reply.Failure
	if failure.Class == engine.ClassCancelled {
		return errorf(rpc.CodeCancelled, "%s", failure.Message)
	}
	err := errorf(rpc.CodeFailed, "%s", failure.Message)
	err.SetError(rpc.ChatError{
		Class: string(failure.Class), Status: failure.Status,
		Target: reply.Target, Attempts: reply.Attempts, Advice: reply.Advice,
	})
	return err
}

var stopReasons = map[llm.Stop]string{
	llm.StopToolCalls: "tool_calls",
	llm.StopLimit:     "length",
	llm.StopBlocked:   "content_filter",
}

// chatAnswer is an engine.Stream that sends $/progress, and keeps the whole for the result.
type chatAnswer struct {
	progress  func(rpc.ProgressValue)
	text      strings.Builder
	toolCalls []rpc.ToolCall
	stop      llm.Stop
}

func (a *chatAnswer) Commit(engine.Served) {}
func (a *chatAnswer) KeepAlive()           {}
func (a *chatAnswer) Flush() error         { return nil }

func (a *chatAnswer) Send(event llm.Event) {
	switch event.Kind {
	case llm.Text:
		a.text.WriteString(event.Text)
		a.progress(rpc.ProgressValue{Text: event.Text})
	case llm.Thinking:
		a.progress(rpc.ProgressValue{Thinking: event.Text})
	case llm.ToolDone:
		call := rpc.ToolCall{ID: event.Call.ID, Name: event.Call.Name, Arguments: event.Call.Arguments}
		a.toolCalls = append(a.toolCalls, call)
		a.progress(rpc.ProgressValue{ToolCall: &call})
	case llm.Finish:
		a.stop = event.Stop
	}
}
