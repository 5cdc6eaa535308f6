package rpcserver

import (
	"context"
	"errors"

	"github.com/belay-llm/belay/protocol/rpc"
)

func (s *Server) serveDemo() {
	handle(s, rpc.DemoRun, func(ctx context.Context, p *peer, params rpc.DemoParams) (rpc.DemoResult, error) {
		if s.Demo == nil {
			return rpc.DemoResult{}, errors.New("this daemon has no demo; run `belay demo`")
		}
		return s.Demo(ctx, p.progress(params.Token), func(event rpc.Event) { offer(p, rpc.BelayEvent, event) })
	})
}
