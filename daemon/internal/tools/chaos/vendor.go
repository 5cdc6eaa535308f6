package chaos

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"
	"time"

	fake "github.com/belay-llm/belay/daemon/internal/fakeprovider"
)

// vendor scripts one provider, in whichever protocol the settings have it called.
type vendor struct {
	fake.Provider
	run    *run
	index  int
	server *httptest.Server

	mu         sync.Mutex
	permanent  *fault
	outage     fault
	outageEnds time.Time
}

func newVendor(r *run, index int) *vendor {
	v := &vendor{run: r, index: index}
	v.Account, v.Script, v.OnCall = string(rune('a'+index)), v.script, v.called
	v.server = httptest.NewServer(v)
	return v
}

// digits are left out, so that rejections which differ only in an index are counted together.
var digits = regexp.MustCompile(`\d`)

func (v *vendor) called(call *fake.Call) {
	t := v.run.turnIn(call.Body)
	if t != nil && call.Rejection != "" {
		t.arrive(v.index)
		t.tell(v, call, "400 "+call.Rejection)
		v.run.report.count(faults, "400 "+digits.ReplaceAllString(call.Rejection[:min(len(call.Rejection), 70)], ""))
	}
}

func (v *vendor) script(call *fake.Call) fake.Step {
	t := v.run.turnIn(call.Body)
	if t == nil {
		return fake.Refusal{Status: http.StatusServiceUnavailable}
	}
	v.run.report.checkHistory(t, call)
	dice := v.run.dice(forCall, t.number, v.index, t.arrive(v.index))
	answer := t.meant
	answer.Piece, answer.Pace = 3+dice.IntN(40), pick(dice, 0, 0, 200*time.Microsecond)
	answer.Manner = pick(dice, fake.Obey, fake.Obey, fake.CarryOn, fake.StartOver)

	met, failing := v.fault(dice, t, answer, call)
	if failing {
		v.run.report.count(faults, met.name)
	} else {
		met = fault{name: "answer", step: answer}
	}
	if call.Resume != nil {
		met.name += ", " + mannerNames[answer.Manner]
	}
	t.tell(v, call, met.name)
	return met.step
}

// fault is what a call meets in place of answer, if anything.
func (v *vendor) fault(dice *rand.Rand, t *turn, answer fake.Answer, call *fake.Call) (fault, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case v.permanent != nil:
		return *v.permanent, true
	case time.Now().Before(v.outageEnds):
		return v.outage, true
	case v.run.calm || !chance(dice, failurePercent):
		return fault{}, false
	}
	met := transientFault(dice, answer, call)
	for met.unreadable && !t.mayBeUnreadable(v.index) {
		met = transientFault(dice, answer, call)
	}
	return met, true
}

func (v *vendor) failForGood(permanent *fault) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.permanent = permanent
}

// goDown also cuts every call that is under way.
func (v *vendor) goDown(outage fault, length time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.outage, v.outageEnds = outage, time.Now().Add(length)
	v.CutAll()
}
