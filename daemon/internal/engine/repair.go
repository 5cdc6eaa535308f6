package engine

import (
	"bytes"
	"slices"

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
func (r *request) repair(target *target, failure *llm.Failure, sent []byte) bool {
	mendable := failure.Class == llm.ClassUnsupported || failure.Class == llm.ClassInvalidRequest
	if !mendable || sent == nil || target.repairs == mostRepairs {
		return false
	}
	fix, remember, known := repair.For(failure)
	if !known {
		return false
	}
	target.rules = target.rules.With(fix)
	if mended, err := r.write(target); err != nil || bytes.Equal(mended.Body, sent) {
		return false
	}
	target.repairs++
	if remember {
		if target.learned != nil {
			fix = target.learned.With(fix)
		}
		target.learned = &fix
	}
	return true
}

// keepRepairs remembers repairs that worked, so that later requests need no refusal to learn them.
func (e *Engine) keepRepairs(target *target) {
	if target.learned == nil {
		return
	}
	known, _ := e.repairs.entries().Get(target.repairKey())
	known = known.With(*target.learned)
	slices.Sort(known.Drop)
	known.Drop = slices.Compact(known.Drop)
	e.repairs.entries().Add(target.repairKey(), known)
}
