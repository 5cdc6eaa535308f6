package health

import (
	"sync"
	"time"

	"github.com/belay-llm/belay/daemon/internal/platform/statefile"
	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	fileVersion = 1
	saveDelay   = 100 * time.Millisecond
)

type stored struct {
	SavedAt time.Time      `json:"savedAt"`
	Targets []storedTarget `json:"targets"`
}

// storedTarget has its own fields, so that the file does not change when policy.Health does.
type storedTarget struct {
	Subject
	Failures     int       `json:"failures,omitempty"`
	CoolUntil    time.Time `json:"coolUntil,omitzero"`
	OpenedAt     time.Time `json:"openedAt,omitzero"`
	RecoverAt    time.Time `json:"recoverAt,omitzero"`
	ProbeAt      time.Time `json:"probeAt,omitzero"`
	FailedProbes int       `json:"failedProbes,omitempty"`
	ParkedAt     time.Time `json:"parkedAt,omitzero"`
	ParkedUntil  time.Time `json:"parkedUntil,omitzero"`

	Class     llm.Class `json:"class,omitempty"`
	Status    int       `json:"status,omitempty"`
	Code      string    `json:"code,omitempty"`
	Message   string    `json:"message,omitempty"`
	RequestID string    `json:"requestId,omitempty"`
}

// saver writes the file off the request path. The board's lock guards pending and retired.
type saver struct {
	pending *time.Timer
	retired bool

	writing sync.Mutex
	warned  bool
}

func (l *Local) saveSoon() {
	if l.options.File != "" && l.saver.pending == nil && !l.saver.retired {
		l.saver.pending = time.AfterFunc(saveDelay, l.save)
	}
}

// Retire writes the file for the last time, so that a successor can take it over.
func (l *Local) Retire() {
	l.mu.Lock()
	l.saver.retired = true
	l.mu.Unlock()
	l.save()
}

func (l *Local) save() {
	l.saver.writing.Lock()
	defer l.saver.writing.Unlock()
	state, due := l.snapshot()
	if !due {
		return
	}
	err := statefile.Save(l.options.File, fileVersion, state)
	if err != nil && !l.saver.warned {
		l.warn("Cooldowns and breakers will not survive a restart: " + err.Error())
	}
	l.saver.warned = err != nil
}

func (l *Local) snapshot() (state stored, due bool) {
	now := l.lock()
	defer l.unlock()
	if l.saver.pending == nil {
		return state, false
	}
	l.saver.pending.Stop()
	l.saver.pending = nil
	state.SavedAt = now.Round(0)
	for _, r := range l.records {
		h := r.health
		if h.Failures == 0 && !h.NeedsProbe() && now.After(h.CoolUntil) {
			continue
		}
		for _, moment := range times(&h) {
			if !moment.IsZero() {
				*moment = onWallClock(*moment, now)
			}
		}
		t := storedTarget{
			Subject: r.Subject, Failures: h.Failures, CoolUntil: h.CoolUntil, OpenedAt: h.OpenedAt, RecoverAt: h.RecoverAt,
			ProbeAt: h.ProbeAt, FailedProbes: h.FailedProbes, ParkedAt: h.ParkedAt, ParkedUntil: h.ParkedUntil,
		}
		if f := r.last; f != nil {
			t.Class, t.Status, t.Code, t.Message, t.RequestID = f.Class, f.Status, f.Code, f.Message, f.RequestID
		}
		state.Targets = append(state.Targets, t)
	}
	return state, true
}

func (l *Local) load() {
	if l.options.File == "" {
		return
	}
	var state stored
	warning, err := statefile.Load(l.options.File, fileVersion, &state)
	if err != nil {
		warning = "Cooldowns and breakers start afresh: " + err.Error()
	}
	if warning != "" {
		l.warn(warning)
		return
	}
	now := time.Now()
	// A clock that was set back must not lengthen a wait.
	wall := latest(now.Round(0), state.SavedAt)
	for _, t := range state.Targets {
		r := &record{Subject: t.Subject, usedAt: now.Add(state.SavedAt.Sub(wall)), health: policy.Health{
			Failures: t.Failures, CoolUntil: t.CoolUntil, OpenedAt: t.OpenedAt, RecoverAt: t.RecoverAt,
			ProbeAt: t.ProbeAt, FailedProbes: t.FailedProbes, ParkedAt: t.ParkedAt, ParkedUntil: t.ParkedUntil,
		}}
		for _, moment := range times(&r.health) {
			if !moment.IsZero() {
				*moment = now.Add(moment.Sub(wall))
			}
		}
		if t.Class != "" && t.Status >= 400 && t.Status <= 599 {
			r.last = &llm.Failure{Class: t.Class, Status: t.Status, Code: t.Code, Message: t.Message, RequestID: t.RequestID}
		}
		l.records[t.Subject] = r
	}
}

func (l *Local) warn(message string) {
	if l.options.Warn != nil {
		l.options.Warn(message)
	}
}
