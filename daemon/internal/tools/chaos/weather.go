package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/belay-llm/belay/protocol/llm"
)

const (
	// Times are short, so that a run takes a minute or two rather than a day.
	patience      = 100 * time.Millisecond
	silenceLimit  = "500ms"
	longestOutage = time.Second
	// A spell is at least two turns for each agent, and a run has at most this many.
	mostSpells = 60
)

var providerProtocols = []llm.Protocol{llm.Chat, llm.Responses, llm.Anthropic, llm.Gemini}

// weather changes the providers' state and the settings, spell by spell.
type weather struct {
	run *run

	mu   sync.Mutex
	dice *rand.Rand
	// anchor is the provider that never fails for good.
	anchor int
	spell  int
	// rotation decides who speaks which protocol. A new revision gives a parked provider another try.
	rotation  int
	revisions [3]int
	broken    [3]bool
	err       error
}

// begin returns the first settings.
func (w *weather) begin(r *run) object {
	w.run, w.dice = r, r.dice(forWeather)
	w.anchor, w.rotation = w.dice.IntN(len(r.vendors)), w.dice.IntN(len(providerProtocols))
	return w.settings()
}

// advance starts a new spell when enough turns have begun.
func (w *weather) advance(turns int) {
	if w.run.calm || turns%max(2*w.run.Agents, w.run.Turns/mostSpells) != 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, v := range w.run.vendors {
		switch {
		case w.broken[i] && chance(w.dice, 50):
			w.broken[i] = false
			w.revisions[i]++
			v.failForGood(nil)
		case i != w.anchor && chance(w.dice, 30):
			w.broken[i] = true
			v.failForGood(new(pick(w.dice, permanentFaults...)))
			w.run.report.count(happenings, "permanent faults")
		case chance(w.dice, 25):
			v.goDown(pick(w.dice, outages...), upTo(w.dice, longestOutage))
			w.run.report.count(happenings, "outages")
		}
	}
	w.spell++
	if w.spell%2 == 0 {
		w.rotation++
	}
	w.err = cmp.Or(w.err, w.run.daemon.Configure(w.settings()))
	w.run.report.count(happenings, "changes of settings")
}

type object = map[string]any

func routeName(first int) string { return fmt.Sprint("route-", first) }

func (w *weather) settings() object {
	const plenty = 1_000_000
	providers, routes := object{}, object{}
	for i, v := range w.run.vendors {
		protocol := providerProtocols[(i+w.rotation)%len(providerProtocols)]
		providers[v.Account] = object{
			"protocol": protocol, "baseUrl": v.server.URL,
			"headers": object{"X-Revision": fmt.Sprint(w.revisions[i])},
			"limits":  object{"concurrency": pick(w.dice, max(2, w.run.Agents/3), plenty)},
			"models":  object{"model": object{"prefill": chance(w.dice, 30) && protocol == llm.Anthropic}},
		}
		var targets []string
		for j := range w.run.vendors {
			targets = append(targets, w.run.vendors[(i+j)%len(w.run.vendors)].Account+"/model")
		}
		routes[routeName(i)] = targets
	}
	return object{
		"providers": providers,
		"routes":    routes,
		"retry": object{
			"baseDelay": "10ms", "maxDelay": "300ms", "maxRetries": 1000, "patience": patience.String(), "maxWait": "10m",
		},
		"stream":   object{"hold": pick(w.dice, "toolCalls", "toolCalls", "toolCalls", "all"), "maxRecoveries": 100},
		"budget":   object{"retriesPerMinute": plenty, "retriesPerHour": plenty, "retriesPerSession": plenty},
		"breaker":  object{"failures": 5, "recovery": "500ms"},
		"timeouts": object{"firstOutput": silenceLimit, "idle": silenceLimit, "request": silenceLimit},
	}
}
