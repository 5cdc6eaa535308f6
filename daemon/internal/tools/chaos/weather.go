package chaos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/belay-llm/belay/protocol/llm"
)

const (
	keyVariable = "CHAOS_KEY"
	// Times are short, so that a run takes a minute or two rather than a day.
	patience      = 100 * time.Millisecond
	silenceLimit  = 500 * time.Millisecond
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

func (w *weather) begin(r *run) {
	w.run, w.dice = r, r.dice(forWeather)
	w.anchor, w.rotation = w.dice.IntN(len(r.providers)), w.dice.IntN(len(providerProtocols))
	w.err = w.writeSettings()
}

// advance starts a new spell when enough turns have begun.
func (w *weather) advance(turns int) {
	if w.run.calm || turns%max(2*w.run.Agents, w.run.Turns/mostSpells) != 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, p := range w.run.providers {
		switch {
		case w.broken[i] && chance(w.dice, 50):
			w.broken[i] = false
			w.revisions[i]++
			p.failForGood(nil)
		case i != w.anchor && chance(w.dice, 30):
			w.broken[i] = true
			p.failForGood(new(pick(w.dice, permanentFaults...)))
			w.run.report.count(w.run.report.happenings, "permanent faults")
		case chance(w.dice, 25):
			p.goDown(pick(w.dice, outages...), upTo(w.dice, longestOutage))
			w.run.report.count(w.run.report.happenings, "outages")
		}
	}
	if w.spell++; w.spell%2 == 0 {
		w.rotation++
	}
	w.err = cmp.Or(w.err, w.writeSettings())
	w.run.report.count(w.run.report.happenings, "changes of settings")
}

type object = map[string]any

func routeName(first int) string { return fmt.Sprint("route-", first) }

// writeSettings replaces the file, as an editor does. The daemon notices by itself.
func (w *weather) writeSettings() error {
	const plenty = 1_000_000
	providers, routes := object{}, object{}
	for i, p := range w.run.providers {
		protocol := providerProtocols[(i+w.rotation)%len(providerProtocols)]
		providers[p.name] = object{
			"protocol": protocol, "baseUrl": p.server.URL, "apiKeyEnv": keyVariable,
			"headers": object{"X-Revision": fmt.Sprint(w.revisions[i])},
			"limits":  object{"concurrency": pick(w.dice, max(2, w.run.Agents/3), plenty)},
			"models":  object{"model": object{"prefill": chance(w.dice, 30) && protocol == llm.Anthropic}},
		}
		var targets []string
		for j := range w.run.providers {
			targets = append(targets, w.run.providers[(i+j)%len(w.run.providers)].name+"/model")
		}
		routes[routeName(i)] = targets
	}
	settings, err := json.Marshal(object{
		"providers": providers,
		"routes":    routes,
		"retry": object{
			"baseDelay":  "10ms",
			"maxDelay":   "300ms",
			"maxRetries": 1000,
			"patience":   patience.String(),
			"maxWait":    "10m",
		},
		"stream":  object{"hold": pick(w.dice, "toolCalls", "toolCalls", "toolCalls", "all"), "maxRecoveries": 100},
		"budget":  object{"retriesPerMinute": plenty, "retriesPerHour": plenty, "retriesPerSession": plenty},
		"breaker": object{"failures": 5, "recovery": "500ms"},
		"timeouts": object{
			"firstOutput": silenceLimit.String(),
			"idle":        silenceLimit.String(),
			"request":     silenceLimit.String(),
		},
	})
	if err != nil {
		return err
	}
	draft := w.run.paths.Config + ".new"
	if err := os.WriteFile(draft, settings, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, w.run.paths.Config)
}
