package rpcserver

import (
	"context"
	"strings"

	"github.com/belay-llm/belay/protocol/rpc"
)

func (s *Server) serveControl() {
	steer := func(name rpc.Method[rpc.RequestParams, rpc.Affected], act func(id string) int) {
		handle(s, name, func(_ context.Context, _ *peer, params rpc.RequestParams) (rpc.Affected, error) {
			return rpc.Affected{Count: act(params.Request)}, nil
		})
	}
	steer(rpc.RequestCancel, s.Engine.Cancel)
	steer(rpc.RequestRetryNow, s.Engine.RetryNow)
	steer(rpc.RequestUseFallback, s.Engine.UseFallback)
	handle(s, rpc.HealthReset, func(_ context.Context, _ *peer, params rpc.ResetParams) (rpc.Affected, error) {
		provider, _, _ := strings.Cut(params.Target, "/")
		s.ForgetAlerts(provider)
		return rpc.Affected{Count: s.Engine.Board.Reset(params.Target)}, nil
	})
	handle(s, rpc.StatusGet, func(context.Context, *peer, rpc.None) (rpc.Status, error) { return s.Status(), nil })
	handle(s, rpc.DaemonStop, func(_ context.Context, _ *peer, params rpc.StopParams) (rpc.Affected, error) {
		return rpc.Affected{Count: s.Stop(params)}, nil
	})
}
