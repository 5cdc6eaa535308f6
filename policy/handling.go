// Package policy makes Belay's decisions. It does no I/O and reads no clock:
// every function is told the time.
package policy

import (
	"math"

	"github.com/belay-llm/belay/protocol/llm"
)

// Memory is what a failure leaves behind for later requests.
type Memory uint8

// The kinds of memory.
const (
	Forgotten Memory = iota
	Cooldown
	TowardBreaker
	Parked
)

// Handling is what follows a failure.
type Handling struct {
	// Retries is how often the same target may be called again.
	Retries int
	// Final means that no other target would do better, so the client gets the failure at once.
	Final  bool
	Memory Memory
}

const unlimited = math.MaxInt

var handlings = map[llm.Class]Handling{
	llm.ClassRateLimit: {Retries: unlimited, Memory: Cooldown},

	llm.ClassOverloaded: {Retries: unlimited, Memory: TowardBreaker},
	llm.ClassServer:     {Retries: unlimited, Memory: TowardBreaker},
	llm.ClassNetwork:    {Retries: unlimited, Memory: TowardBreaker},
	llm.ClassTimeout:    {Retries: unlimited, Memory: TowardBreaker},
	llm.ClassStreamCut:  {Retries: unlimited, Memory: TowardBreaker},

	llm.ClassBadResponse: {Retries: 2, Memory: TowardBreaker},
	llm.ClassUnknown:     {Retries: 2, Memory: TowardBreaker},

	llm.ClassQuota:      {Memory: Parked},
	llm.ClassAuth:       {Memory: Parked},
	llm.ClassPermission: {Memory: Parked},
	llm.ClassNotFound:   {Memory: Parked},
	llm.ClassTLS:        {Memory: Parked},
	llm.ClassConfig:     {Memory: Parked},

	llm.ClassContextOverflow: {},
	llm.ClassUnsupported:     {},

	llm.ClassInvalidRequest: {Final: true},
	llm.ClassContentFilter:  {Final: true},
}

// Handle says what follows a failure.
func Handle(failure *llm.Failure) Handling {
	if failure.Class == llm.ClassInvalidRequest && failure.History {
		return Handling{}
	}
	return handlings[failure.Class]
}
