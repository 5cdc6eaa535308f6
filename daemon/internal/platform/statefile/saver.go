package statefile

import (
	"sync"
	"time"
)

// Saver keeps a file up to date, off the path of whoever changes its state. A nil Saver keeps nothing.
type Saver struct {
	Path    string
	Version int
	// Delay gathers the changes that go into one write.
	Delay time.Duration
	// Snapshot returns the state. It is called with none of the Saver's locks held that Soon needs.
	Snapshot func() any
	// What names the state to the user, and Warn, if set, tells them of its loss.
	What string
	Warn func(message string)

	mu      sync.Mutex
	pending *time.Timer
	retired bool

	writing sync.Mutex
	failing bool
}

// Load reads the file into v, which it leaves empty if there is nothing to read.
func (s *Saver) Load(v any) {
	warning, err := Load(s.Path, s.Version, v)
	if err != nil {
		warning = s.What + " could not be read: " + err.Error()
	}
	if warning != "" && s.Warn != nil {
		s.Warn(warning)
	}
}

// Soon has the file written after the delay.
func (s *Saver) Soon() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == nil && !s.retired {
		s.pending = time.AfterFunc(s.Delay, s.save)
	}
}

// Retire writes what is pending, and nothing after it.
func (s *Saver) Retire() {
	if s == nil {
		return
	}
	s.mu.Lock()
	s.retired = true
	s.mu.Unlock()
	s.save()
}

func (s *Saver) save() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	pending := s.pending
	s.pending = nil
	s.mu.Unlock()
	if pending == nil {
		return
	}
	pending.Stop()
	err := Save(s.Path, s.Version, s.Snapshot())
	if err != nil && !s.failing && s.Warn != nil {
		s.Warn(s.What + " will not survive a restart: " + err.Error())
	}
	s.failing = err != nil
}
