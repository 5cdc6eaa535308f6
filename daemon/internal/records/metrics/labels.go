package metrics

import (
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	labelLimit  = 100
	labelLength = 200
	otherLabel  = "other"
)

// labelSet bounds a label whose values clients choose: the first ones keep
// their names, and the rest share one.
type labelSet struct {
	mu    sync.Mutex
	known map[string]string
}

func (s *labelSet) label(name string) string {
	if name == "" {
		return "none"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if label, ok := s.known[name]; ok {
		return label
	}
	if len(s.known) >= labelLimit || len(name) > labelLength || !utf8.ValidString(name) {
		return otherLabel
	}
	if s.known == nil {
		s.known = map[string]string{}
	}
	name = strings.Clone(name) // it may be a slice of a whole request
	s.known[name] = name
	return name
}
