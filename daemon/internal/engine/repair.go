package engine

import (
	"bytes"
	"slices"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/engine/mend"
	"github.com/belay-llm/belay/policy/repair"
	"github.com/belay-llm/belay/protocol/llm"
)

// Providers report one fault at a time, so a request may need a few different repairs.
const mostRepairs = 6

// lastingFaults are the repairs of one conversation that its later turns would need too.
const lastingFaults = llm.StripReasoning | llm.PlainSchemas

// repairs are what one request has changed for a target. They are remembered once it has answered.
type repairs struct {
	count int
	// learned holds those that describe the target, and history those of this conversation, earlier turns' too.
	learned *llm.Rules
	history historyRepairs
}

type historyRepairs struct {
	quirks llm.Quirk
	mends  mend.Mends
}

type repairKey struct {
	target, revision string
	protocol         llm.Protocol
}

// A session can hold several conversations, such as an agent's and its helpers'.
type conversationKey struct {
	repairKey
	session, opening string
}

func (t *target) repairKey() repairKey { return repairKey{t.Name, t.Provider.Revision, t.protocol} }

func (r *request) conversationKey(t *target) conversationKey {
	return conversationKey{t.repairKey(), r.Session, openingSession(r.Call)}
}

// recallRepairs spares a request the refusals that earlier ones met.
func (r *request) recallRepairs(t *target) {
	if learned, found := r.engine.repairs.entries().Get(t.repairKey()); found {
		t.rules = t.rules.With(learned)
	}
	if r.engine.anyMended.Load() {
		t.repairs.history, _ = r.engine.mended.entries().Get(r.conversationKey(t))
		t.rules.Quirks |= t.repairs.history.quirks
	}
}

// write makes an attempt's body, always from the client's original.
func (r *request) write(t *target) (llm.Outgoing, error) {
	outgoing, err := r.encode(t)
	body, changes := t.repairs.history.mends.Apply(t.protocol, outgoing.Body)
	outgoing.Body, outgoing.Notes = body, append(slices.Clip(outgoing.Notes), changes...)
	return outgoing, err
}

// repair mends what a target has refused, and reports whether that changes what would be sent.
func (r *request) repair(t *target, failure *llm.Failure, sent []byte) bool {
	if sent == nil || t.repairs.count == mostRepairs {
		return false
	}
	what, changes := "request", r.repairRules(t, failure, sent)
	if changes == nil {
		what, changes = "conversation", r.repairHistory(t, failure, sent)
	}
	if changes == nil {
		return false
	}
	t.repairs.count++
	r.publishRepair(t, "The "+what+" was refused, so Belay "+strings.Join(changes, ", and ")+".")
	return true
}

func (r *request) repairRules(t *target, failure *llm.Failure, sent []byte) (changes []string) {
	fix, remember, known := repair.For(failure)
	if !known {
		return nil
	}
	before, _ := r.write(t)
	rules := t.rules
	t.rules = rules.With(fix)
	after, err := r.write(t)
	if err != nil || bytes.Equal(after.Body, sent) {
		t.rules = rules
		return nil
	}
	switch {
	case remember && t.repairs.learned != nil:
		t.repairs.learned = new(t.repairs.learned.With(fix))
	case remember:
		t.repairs.learned = &fix
	case fix.Quirks&^lastingFaults == 0:
		t.repairs.history.quirks |= fix.Quirks
	}
	changes = slices.DeleteFunc(
		slices.Clone(after.Notes),
		func(note string) bool { return slices.Contains(before.Notes, note) },
	)
	if len(changes) == 0 {
		return []string{"fitted it to the model's rules"}
	}
	return changes
}

func (r *request) repairHistory(t *target, failure *llm.Failure, sent []byte) (changes []string) {
	faults := repair.History(failure)
	other := func(o target) bool { return o.index != t.index && !o.state.Out }
	// An image is not given up while another model may take it.
	if faults == 0 || faults&repair.OversizedImage != 0 && slices.ContainsFunc(r.targets, other) {
		return nil
	}
	mends := &t.repairs.history.mends
	*mends, changes = mends.Extend(t.protocol, sent, faults, failure.Param+" "+failure.Message)
	return changes
}

// keepRepairs remembers the repairs with which a target answered.
func (r *request) keepRepairs(t *target) {
	if t.repairs.count == 0 {
		return
	}
	e := r.engine
	if history := t.repairs.history; history.quirks != 0 || history.mends.Any() {
		e.mended.entries().Add(r.conversationKey(t), history)
		e.anyMended.Store(true)
	}
	if t.repairs.learned != nil {
		known, _ := e.repairs.entries().Get(t.repairKey())
		known = known.With(*t.repairs.learned)
		slices.Sort(known.Drop)
		known.Drop = slices.Compact(known.Drop)
		e.repairs.entries().Add(t.repairKey(), known)
	}
}
