package history

import (
	"strings"
	"sync"
)

const (
	// generationBytes bounds each of the two generations.
	generationBytes = 2 << 20
	entryOverhead   = 64
)

// Signatures remembers the thought signatures of recent tool calls, for clients
// that do not send them back. The zero value is ready, and safe for concurrent use.
//
// It keeps two generations and forgets the older when the newer is full. A
// recall renews an entry, so a conversation that goes on keeps its signatures.
type Signatures struct {
	mu           sync.Mutex
	newer, older map[string]string
	newerBytes   int
}

// Remember stores a call's signature. It ignores an empty or an outsized one.
func (s *Signatures) Remember(callID, signature string) {
	if callID == "" || signature == "" || len(callID)+len(signature) > generationBytes/4 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store(callID, strings.Clone(signature))
}

// Recall is a call's signature, or "".
func (s *Signatures) Recall(callID string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	signature, fresh := s.newer[callID]
	if !fresh {
		if signature = s.older[callID]; signature != "" {
			s.store(callID, signature)
		}
	}
	return signature
}

func (s *Signatures) store(callID, signature string) {
	size := len(callID) + len(signature) + entryOverhead
	if s.newer == nil || s.newerBytes+size > generationBytes {
		s.older, s.newer, s.newerBytes = s.newer, map[string]string{}, 0
	}
	// The id may be a slice of a whole request, which must not be kept alive.
	s.newer[strings.Clone(callID)] = signature
	s.newerBytes += size
}
