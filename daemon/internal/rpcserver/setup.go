package rpcserver

import (
	"cmp"

	"github.com/belay-llm/belay/protocol/rpc"
)

func (s *Server) serveSetup() {}

// provide takes keys from an editor that has no keychain.
func (s *Server) provide(handed rpc.HandedKeys) {
	for name, key := range handed.Keys {
		present, _ := s.Settings.Current().KeyOrigin(name) // an unknown provider's key is bound to nothing
		s.Keys.Provide(name, cmp.Or(handed.KeyOrigins[name], present), key)
	}
}
