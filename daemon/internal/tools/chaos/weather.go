package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"sync"
	"time"

	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

const (
	mostTargets   = 8
	longestOutage = 100 * time.Second
	// A spell is at least two turns for each agent, and a run has at most this many.
	mostSpells = 300
)

var providerProtocols = []llm.Protocol{llm.Chat, llm.Responses, llm.Anthropic, llm.Gemini}

// weather changes the providers' state and the settings, spell by spell.
type weather struct {
	run *run
	// anchor is the provider that never has lasting trouble.
	anchor int

	mu    sync.Mutex
	dice  *rand.Rand
	spell int
	// rotation decides who speaks which protocol. A new revision gives a parked provider another try.
	rotation  int
	revisions [mostTargets]int
	broken    [mostTargets]bool
	err       error
}

// begin returns the first settings.
func (w *weather) begin(r *run) object {
	w.run, w.dice = r, r.dice(forWeather)
	w.anchor, w.rotation = w.dice.IntN(r.Targets), w.dice.IntN(len(providerProtocols))
	return w.settings()
}

// advance starts a new spell when enough turns have begun.
func (w *weather) advance(turns int) {
	if w.run.calm || turns%max(2*w.run.Agents, w.run.Turns/mostSpells) != 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, v := range w.run.vendors[:w.run.Targets] {
		switch {
		case w.broken[i] && chance(w.dice, 50):
			w.broken[i] = false
			w.revisions[i]++
			v.suffer(nil)
		case !w.broken[i] && i != w.anchor && chance(w.dice, 30):
			w.broken[i] = true
			v.suffer(new(pick(w.dice, troubles...)))
			w.run.report.count(happenings, "lasting troubles")
		case chance(w.dice, 25):
			v.goDown(pick(w.dice, outages...), upTo(w.dice, w.run.scaled(longestOutage)))
			w.run.report.count(happenings, "outages")
		}
	}
	w.spell++
	if w.spell%2 == 0 {
		w.rotation++
	}
	w.err = cmp.Or(w.err, w.run.belay.configure(w.settings()))
	w.run.report.count(happenings, "changes of settings")
}

type object = map[string]any

func routeName(first int) string { return fmt.Sprint("route-", first) }

func (w *weather) settings() object {
	providers := object{"steady": object{"protocol": llm.Chat, "baseUrl": w.run.vendors[w.run.Targets].origin}}
	routes := object{pickyRoute: []string{"a/" + pickyModel, "steady/model"}}
	for i, v := range w.run.vendors[:w.run.Targets] {
		protocol := providerProtocols[(i+w.rotation)%len(providerProtocols)]
		providers[v.Account] = object{
			"protocol": protocol, "baseUrl": v.origin,
			"headers": object{"X-Revision": fmt.Sprint(w.revisions[i])},
			"limits":  object{"concurrency": pick(w.dice, max(2, w.run.Agents/3), 0)},
			"models":  object{"model": object{"prefill": chance(w.dice, 30) && protocol == llm.Anthropic}},
		}
		var targets []string
		for j := range w.run.Targets {
			targets = append(targets, w.run.vendors[(i+j)%w.run.Targets].Account+"/model")
		}
		routes[routeName(i)] = targets
	}
	hold := pick(w.dice, "toolCalls", "toolCalls", "toolCalls", "all")
	return object{"providers": providers, "routes": routes, "stream": object{"hold": hold}}
}

// defaults are Belay's own, with every duration scaled.
func (r *run) defaults() rpc.Settings {
	settings := rpc.Defaults()
	for _, group := range reflect.ValueOf(&settings).Elem().Fields() {
		if group.Kind() != reflect.Struct {
			continue
		}
		for _, value := range group.Fields() {
			if d, ok := value.Interface().(rpc.Duration); ok {
				value.SetInt(int64(r.scaled(time.Duration(d))))
			}
		}
	}
	return settings
}
