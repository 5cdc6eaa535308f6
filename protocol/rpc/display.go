package rpc

import "time"

// LogParams is events to word, oldest first.
type LogParams struct {
	Events []Event `json:"events"`
}

// LogLine is an event in words. Its level is info, warning or error.
type LogLine struct {
	Time  time.Time `json:"time"`
	Level string    `json:"level"`
	Text  string    `json:"text"`
}
