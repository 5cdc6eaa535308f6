package bench

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/daemon/internal/testutil/runaway"
	"github.com/belay-llm/belay/protocol/llm"
)

func (r *run) scale() error {
	t := r.table("Median time of a call in ms, and the peak resident memory in MB of a fresh process that made them:",
		"request, chunks", "floor: time", "memory", "relayed: time", "memory", "translated: time", "memory")
	lanes := []struct {
		gateway
		protocol llm.Protocol
	}{{r.floor, llm.Chat}, {r.belay, llm.Chat}, {r.belay, llm.Anthropic}}
	for _, load := range []struct{ size, chunks int }{
		{400e3, 500}, {4e6, 500}, {40e6, 500}, {400e3, 5e3}, {400e3, 50e3}, {400e3, 500e3},
	} {
		cells := []any{fmt.Sprintf("%g MB, %d", float64(load.size)/1e6, load.chunks)}
		// The provider records its answer at the first call, which must not be timed.
		warmUp := agentTurn(llm.Chat, smallLimit, load.chunks)
		warmUp.path = "/" + answering(load.size, load.chunks) + warmUp.path
		if _, err := r.provider.call(r.ctx, warmUp); err != nil {
			return err
		}
		for _, lane := range lanes {
			w := agentTurn(lane.protocol, load.size, load.chunks)
			err := r.fresh(lane.gateway, answering(load.size, load.chunks), func(p *process) error {
				var wholes []time.Duration
				for range min(r.Rounds, 5) {
					a, err := p.call(r.ctx, w)
					if err != nil {
						return err
					}
					wholes = append(wholes, a.whole)
				}
				cells = append(cells, median(wholes), p.usage().peak)
				return nil
			})
			if err != nil {
				return fmt.Errorf("%s at %s: %w", lane.name, cells[0], err)
			}
		}
		t.row(cells...)
	}
	return nil
}

func (r *run) runaway() error {
	t := r.table("One request to a fresh Belay, with `retry.maxRetries` 4, whose two targets both never stop sending:",
		"provider", "ends after, s", "peak resident, MB", "the client is told")
	w := agentTurn(llm.Chat, agentSize, 0)
	// By default a 500 is retried for minutes, which says nothing more about memory.
	impatient := r.belay
	impatient.moreSettings = `"retry": {"maxRetries": 4}`
	for _, provider := range runaway.Providers() {
		err := r.fresh(impatient, provider.Name, func(p *process) error {
			a, err := p.send(r.ctx, w)
			message := gjson.Get(strings.TrimPrefix(string(a.last), "data: "), "error.message").Str
			if err != nil || message == "" {
				return fmt.Errorf("it ended in %.200q, not in an error of the protocol (%w)", a.last, err)
			}
			message = strings.TrimPrefix(message, strings.TrimPrefix(r.provider.origin, "http://")+": ")
			t.row(provider.Name, fmt.Sprintf("%.1f", a.whole.Seconds()), p.usage().peak, safe.Truncate(safe.Line(message), 100))
			return nil
		})
		if err != nil {
			return fmt.Errorf("%s: %w", provider.Name, err)
		}
	}
	return nil
}
