package config

// IsSet reports whether the user wrote a setting, even with its default value.
func (s *Snapshot) IsSet(path ...string) bool { return s.written.at(path...) != nil }

// Target returns the one that is named as provider/model, whatever routes there are.
func (s *Snapshot) Target(name string) (*Target, error) { return s.target(name) }
