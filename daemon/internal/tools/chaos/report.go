package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/protocol/rpc"
)

// Report is what a run met, and what it found.
type Report struct {
	Violations []Violation

	options Options
	took    time.Duration
	// heap is the live heap after each act, the simulators' and agents' included.
	heap []int64

	mu sync.Mutex
	// These are of the turns that were answered. Time added runs until the call that finished the turn began.
	calls                        []int
	addedToClean, addedToRescued []time.Duration
	// pairings counts those turns by the client's protocol and that of the call which finished them.
	pairings, faults, happenings, events map[string]int
}

func newReport(options Options) *Report {
	return &Report{
		options: options, calls: make([]int, 0, options.Turns),
		addedToClean: make([]time.Duration, 0, options.Turns), addedToRescued: make([]time.Duration, 0, options.Turns),
		pairings: map[string]int{}, faults: map[string]int{}, happenings: map[string]int{}, events: map[string]int{},
	}
}

func (r *Report) count(tally map[string]int, name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tally[name]++
}

func (r *Report) event(event rpc.Event) {
	switch event.Type {
	case rpc.EventRetrying, rpc.EventFailover, rpc.EventRecovered, rpc.EventBreaker:
		r.count(r.events, string(event.Type))
	}
}

func (r *Report) violate(kind Kind, detail string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Violations = append(r.Violations, Violation{kind, detail})
}

func (r *Report) answered(t *turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	calls, added := t.calls[0]+t.calls[1]+t.calls[2], &r.addedToRescued
	if calls == 1 {
		added = &r.addedToClean
	}
	r.calls, *added = append(r.calls, calls), append(*added, t.lastCall.Sub(t.began))
	r.pairings[fmt.Sprintf("%s to %s", t.protocol, t.lastProtocol)]++
}

// String is Markdown.
func (r *Report) String() string {
	var out strings.Builder
	row := func(name string, value any) { fmt.Fprintf(&out, "| %s | %v |\n", name, value) }
	fmt.Fprintf(
		&out,
		"| Seed %d: %d turns by %d agents in %s | |\n|---|---|\n",
		r.options.Seed,
		r.options.Turns,
		r.options.Agents,
		r.took.Round(time.Second),
	)
	row("turns answered exactly", len(r.calls))
	for _, kind := range kinds {
		row(string(kind), r.found(kind))
	}
	if len(r.calls) > 0 {
		total := 0
		for _, calls := range r.calls {
			total += calls
		}
		row(
			"calls for each turn",
			fmt.Sprintf("mean %.2f; %s", float64(total)/float64(len(r.calls)), spread(r.calls, func(n int) any { return n })),
		)
	}
	for _, turns := range []struct {
		name  string
		added []time.Duration
	}{{"one call", r.addedToClean}, {"more calls", r.addedToRescued}} {
		if len(turns.added) > 0 {
			row(fmt.Sprintf("time added to the %d turns of %s", len(turns.added), turns.name),
				spread(turns.added, func(d time.Duration) any { return d.Round(100 * time.Microsecond) }))
		}
	}
	var heaps []string
	for _, bytes := range r.heap {
		heaps = append(heaps, fmt.Sprintf("%.2f", float64(bytes)/1e6))
	}
	row("live heap after each fifth, MB", strings.Join(heaps, ", "))
	row("met", listed(r.happenings))
	row("Belay's events", listed(r.events))
	fmt.Fprintf(
		&out,
		"\nTurns by pairing (%d): %s.\n\nCalls by fault: %s.\n",
		len(r.pairings),
		listed(r.pairings),
		listed(r.faults),
	)

	const mostShown = 20
	for _, violation := range r.Violations[:min(len(r.Violations), mostShown)] {
		fmt.Fprintf(&out, "\n%s: %s\n", violation.Kind, safe.Truncate(violation.Detail, 8<<10))
	}
	return out.String()
}

func (r *Report) found(kind Kind) (count int) {
	for _, violation := range r.Violations {
		if violation.Kind == kind {
			count++
		}
	}
	return count
}

func spread[T int | time.Duration](values []T, show func(T) any) string {
	sorted := slices.Sorted(slices.Values(values))
	at := func(percent int) any { return show(sorted[(len(sorted)-1)*percent/100]) }
	return fmt.Sprintf("median %v, 90%% %v, 99%% %v, most %v", at(50), at(90), at(99), at(100))
}

func listed(tally map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(tally)) {
		parts = append(parts, fmt.Sprintf("%s: %d", name, tally[name]))
	}
	return strings.Join(parts, "; ")
}
