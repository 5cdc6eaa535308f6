package keystore

import (
	"encoding/json"
	"errors"
	"fmt"
)

const entryVersion = 1

// Entry is a key with the one origin that it may be sent to.
type Entry struct {
	Key    Secret
	Origin string
	// Handed marks a key that was handed over, and is only in memory.
	Handed bool
}

// For returns the key if it was stored for origin.
func (e Entry) For(origin string) (Secret, error) {
	if e.Origin != origin {
		return Secret{}, fmt.Errorf("the stored key is for %s, and is not sent to %s", e.Origin, origin)
	}
	return e.Key, nil
}

type storedEntry struct {
	Version int    `json:"version"`
	Origin  string `json:"origin"`
	Key     string `json:"key"`
}

func encodeEntry(e Entry) string {
	text, _ := json.Marshal(storedEntry{entryVersion, e.Origin, e.Key.Reveal()}) // Strings always marshal.
	return string(text)
}

// decodeEntry never quotes text, which may be a bare key.
func decodeEntry(text string) (Entry, error) {
	var stored storedEntry
	err := json.Unmarshal([]byte(text), &stored)
	switch {
	case stored.Version > entryVersion:
		return Entry{}, errors.New("the keychain's entry was written by a newer Belay")
	case err != nil || stored.Version < 1 || stored.Key == "":
		return Entry{}, errors.New("the keychain's entry is damaged, or was not written by Belay")
	}
	return Entry{Key: Verbatim(stored.Key), Origin: stored.Origin}, nil
}
