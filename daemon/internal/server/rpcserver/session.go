package rpcserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/belay-llm/belay/daemon/internal/server/access"
	"github.com/belay-llm/belay/protocol/rpc"
)

func (s *Server) serveSession() {
	handleInOrder(s, rpc.Initialize, s.initialize)
	handleInOrder(s, rpc.RunOpen, s.openRun)
	handleInOrder(s, rpc.Shutdown, func(_ context.Context, p *peer, _ rpc.None) (*rpc.None, error) {
		p.cancelAll()
		return nil, nil
	})
	handle(s, rpc.GatewayToken, func(context.Context, *peer, rpc.None) (rpc.TokenResult, error) {
		return rpc.TokenResult{Token: s.Tokens.User.Token}, nil
	})
	listen(s, rpc.Exit, func(p *peer, _ rpc.None) {
		p.cancelAll()
		p.closeWhenIdle()
	})
	listen(s, rpc.CancelRequest, func(p *peer, params rpc.CancelParams) {
		var id jsonrpc2.ID
		if json.Unmarshal(params.ID, &id) == nil {
			p.cancel(id)
		}
	})
	listen(s, rpc.WindowFocused, func(p *peer, _ rpc.None) { s.focus(p) })
}

func (s *Server) initialize(_ context.Context, p *peer, params rpc.InitializeParams) (rpc.InitializeResult, error) {
	if params.ProtocolVersion > rpc.ProtocolVersion {
		return rpc.InitializeResult{}, errorf(jsonrpc2.CodeInvalidParams,
			"This Belay speaks protocol version %d, not %d. Update it.", rpc.ProtocolVersion, params.ProtocolVersion)
	}
	p.who.Store(&identity{access.Label(params.ClientInfo.Name + " " + params.ClientInfo.Version), p.who.Load().Caller})
	if len(params.Settings) > 0 && string(params.Settings) != "null" {
		s.Settings.SetEditor(rpc.SettingsParams{Settings: params.Settings, EditorProxy: params.EditorProxy})
	}
	s.provide(params.HandedKeys)
	s.subscribe(p, &params)
	status := s.Status()
	return rpc.InitializeResult{
		ProtocolVersion: rpc.ProtocolVersion, ServerInfo: status.Server, Gateway: status.Gateway, Problems: status.Problems,
	}, nil
}

func (s *Server) openRun(ctx context.Context, p *peer, params rpc.RunParams) (rpc.RunResult, error) {
	who := p.who.Load()
	if who.Caller != s.Tokens.User {
		return rpc.RunResult{}, errors.New("this connection has a run already; open another connection for another run")
	}
	// A command often follows an edit of the file more closely than the watcher does.
	s.Settings.Reload()
	settings := s.Settings.Current()
	route, found, err := settings.RunRoute(params.Model)
	if err != nil {
		return rpc.RunResult{}, err
	}
	run := s.Tokens.Open(params)
	p.who.Store(&identity{who.name, run})
	result := rpc.RunResult{Token: run.Token, Session: run.Session}
	result.Waits = *cmp.Or(params.WaitForReset, &settings.Settings.Retry.WaitForReset) > 0
	if found {
		result.Route = new(route.Describe())
	}
	if params.AgentModel != "" {
		if own, err := settings.ResolveInRun(params.AgentModel, params.Model); err == nil {
			result.AgentRoute = new(own.Describe())
			if params.Token == "" { // A run that joins again has been told.
				result.StandIn = s.standIn(ctx, own, run.Env)
			}
		}
	}
	return result, nil
}
