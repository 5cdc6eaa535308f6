package engine

import (
	"bytes"
	"slices"
	"sync"

	"github.com/belay-llm/belay/policy/repair"
	"github.com/belay-llm/belay/protocol/llm"
)

// Providers report one fault at a time, so a request may need a few different repairs.
const mostRepairs = 4

type repairKey struct {
	target, revision string
	protocol         llm.Protocol
}

func (target *target) repairKey() repairKey {
	return repairKey{target.Name, target.Provider.Revision, target.protocol}
}

// repair mends the target's rules after a refusal, and reports whether that changes what would be sent.
func (t *turn) repair(target *target, failure *llm.Failure, sent []byte) bool {
	mendable := failure.Class == llm.ClassUnsupported || failure.Class == llm.ClassInvalidRequest
	if !mendable || sent == nil || target.repairs == mostRepairs {
		return false
	}
	fix, remember, known := repair.For(failure)
	if !known {
		return false
	}
	target.rules = target.rules.With(fix)
	if mended, err := t.write(target, t.out.resume); err != nil || bytes.Equal(mended.Body, sent) {
		return false
	}
	target.repairs++
	if remember {
		if target.lesson != nil {
			fix = target.lesson.With(fix)
		}
		target.lesson = &fix
	}
	return true
}

// keepLesson remembers repairs that worked, so that later requests need no refusal to learn them.
func (e *Engine) keepLesson(target *target) {
	if target.lesson == nil {
		return
	}
	known, _ := e.repairs.get(target.repairKey())
	known = known.With(*target.lesson)
	slices.Sort(known.Drop)
	known.Drop = slices.Compact(known.Drop)
	e.repairs.put(target.repairKey(), known)
}

// recent is a map that forgets its older half when it grows large. The zero value is ready.
type recent[K comparable, V any] struct {
	mu           sync.RWMutex
	newer, older map[K]V
}

func (r *recent[K, V]) get(key K) (V, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	value, found := r.newer[key]
	if !found {
		value, found = r.older[key]
	}
	return value, found
}

func (r *recent[K, V]) put(key K, value V) {
	const half = 2048
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.newer == nil || len(r.newer) == half {
		r.newer, r.older = map[K]V{}, r.newer
	}
	r.newer[key] = value
}
