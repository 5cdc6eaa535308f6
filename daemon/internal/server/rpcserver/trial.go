package rpcserver

import (
	"context"
	"slices"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/keystore"
	"github.com/belay-llm/belay/protocol/rpc"
)

func (s *Server) trySettings(ctx context.Context, p *peer, params rpc.TrialParams) (rpc.Trial, error) {
	settings, err := s.Settings.Preview(rpc.SettingsParams{Settings: params.Settings, EditorProxy: params.EditorProxy})
	if err != nil || params.Provider == "" {
		return rpc.Trial{}, err
	}
	provider, err := settings.Find(params.Provider)
	if err != nil {
		return rpc.Trial{}, err
	}
	var trial rpc.Trial
	prober := s.prober(p)
	if params.Key != "" {
		key, err := config.ReadKey(provider.Name, []byte(params.Key), prober.Env)
		if err != nil {
			return rpc.Trial{Rejection: err.Error()}, nil //nolint:nilerr // the key's fault, not the request's
		}
		verified, rejection := prober.CheckKey(ctx, settings, provider, key)
		if rejection != nil {
			return rpc.Trial{Rejection: rejection.Message}, nil
		}
		trial.Verified, trial.Caveat = verified, provider.KeyCaveat(key, prober.Env)
		prober.Keys = keystore.NewRing(nil)
		prober.Keys.Provide(provider.Name, provider.Origin, key.Reveal())
	}
	trial.Models = new(prober.Models(ctx, settings, provider))
	trial.Provider = new(provider.Describe(ctx, prober.Keys, prober.Env))
	return trial, ctx.Err()
}

func (s *Server) listKeys(ctx context.Context, _ *peer, params rpc.KeyListParams) ([]rpc.StoredKey, error) {
	names := params.Providers
	for _, provider := range s.Settings.Current().Providers() {
		names = append(names, provider.Name)
	}
	slices.Sort(names)
	keys := []rpc.StoredKey{}
	for _, name := range slices.Compact(names) {
		entry, err := s.Keys.Peek(ctx, name)
		if err != nil {
			continue
		}
		key := rpc.StoredKey{Provider: name, Source: rpc.KeyKeychain, Origin: entry.Origin, Hint: entry.Key.Hint()}
		if entry.Handed {
			key.Source = rpc.KeyEditor
		}
		keys = append(keys, key)
	}
	return keys, ctx.Err()
}
