package history

import (
	"math"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	signatureBytes = 4 << 20
	entryOverhead  = 128
)

// Signatures remembers the thought signatures of the tool calls that were last in use, for
// clients that do not send them back. The zero value is ready, and safe for concurrent use.
type Signatures struct {
	mu    sync.Mutex
	cache *simplelru.LRU[string, string]
	bytes int
}

// Remember stores a call's signature. It ignores an empty or an outsized one.
func (s *Signatures) Remember(callID, signature string) {
	if callID == "" || signature == "" || entrySize(callID, signature) > signatureBytes/8 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cache == nil {
		s.cache, _ = simplelru.NewLRU(math.MaxInt, func(id, value string) { s.bytes -= entrySize(id, value) })
	}
	s.cache.Remove(callID)
	// Either may be a slice of a whole answer, which must not be kept alive.
	s.cache.Add(strings.Clone(callID), strings.Clone(signature))
	s.bytes += entrySize(callID, signature)
	for s.bytes > signatureBytes {
		s.cache.RemoveOldest()
	}
}

// Recall is a call's signature, or "".
func (s *Signatures) Recall(callID string) (signature string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cache != nil {
		signature, _ = s.cache.Get(callID)
	}
	return signature
}

func entrySize(id, value string) int { return len(id) + len(value) + entryOverhead }
