package rpcserver

import (
	"context"

	"github.com/belay-llm/belay/daemon/internal/diagnose/doctor"
	"github.com/belay-llm/belay/daemon/internal/diagnose/probe"
	"github.com/belay-llm/belay/protocol/rpc"
)

func (s *Server) serveDoctor() {
	prober := func(p *peer) probe.Prober { return probe.Prober{Client: s.Upstream, Keys: s.Keys, Env: p.caller().Env} }

	// Runs take turns, so that one's calls cannot trip a limit for another.
	turn := make(chan struct{}, 1)
	handle(s, rpc.DoctorRun, func(ctx context.Context, p *peer, params rpc.DoctorParams) (rpc.DoctorResult, error) {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return rpc.DoctorResult{}, ctx.Err()
		}
		d := doctor.Doctor{
			Prober:   prober(p),
			Settings: s.Settings.Current(),
			Problems: s.Settings.Problems(),
			Progress: p.progress(params.Token),
		}
		if s.Checks != nil {
			d.Extra = s.Checks()
		}
		return d.Run(ctx, params.Target)
	})

	handle(s, rpc.ModelsList, func(ctx context.Context, p *peer, params rpc.ProviderParams) (rpc.ModelList, error) {
		settings := s.Settings.Current()
		provider, err := settings.Find(params.Provider)
		if err != nil {
			return rpc.ModelList{}, err
		}
		return prober(p).Models(ctx, settings, provider), nil
	})
}
