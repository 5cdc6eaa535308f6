package bench

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/belay-llm/belay/protocol/llm"
)

func (r *run) idle() error {
	t := r.table(fmt.Sprintf("Starting, and %s of doing nothing:", r.Idle),
		"", "ready, ms", "resident, MB", "CPU, ms", "after an agent's call: resident, MB", "CPU, ms")
	return t.fill(r.everyGateway(), func(g gateway) (cells []any, err error) {
		var ready []time.Duration
		for len(ready) < r.starts(g) && err == nil {
			err = r.fresh(g, answering(agentSize, agentChunks), func(p *process) error {
				ready = append(ready, p.ready)
				if len(ready) < r.starts(g) {
					return nil
				}
				cells = append([]any{median(ready)}, r.rest(p)...)
				_, err := p.call(r.ctx, agentTurn(llm.Chat, agentSize, agentChunks))
				cells = append(cells, r.rest(p)...)
				return err
			})
		}
		return cells, err
	})
}

// rest gives a process time to finish what it was doing, and then watches it do nothing.
func (r *run) rest(p *process) []any {
	r.pause(r.Idle / 5)
	before := p.usage()
	r.pause(r.Idle)
	after := p.usage()
	if after.cpu == 0 {
		return []any{after.resident, "n/a"}
	}
	return []any{after.resident, max(0, after.cpu-before.cpu)}
}

func (r *run) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-r.ctx.Done():
	}
}

func (r *run) streams() error {
	// The ramp keeps a burst of connections from overflowing a gateway's listen queue.
	const count, ramp = 1000, 3 * time.Second
	w := agentTurn(llm.Chat, slowSize, slowChunks)
	caption := fmt.Sprintf("%d streams begun within %s, each a request of %d KB and a chunk every %s for %s:",
		count, ramp, slowSize/1000, slowPace, slowChunks*slowPace)
	t := r.table(caption, "", "most open at once", "peak resident, MB", "median stream, ms")
	return t.fill(r.everyGateway(), func(g gateway) (cells []any, err error) {
		err = r.fresh(g, "slow", func(p *process) error {
			answers, failures, wholes := make([]answer, count), make([]error, count), make([]time.Duration, count)
			var calls sync.WaitGroup
			began := time.Now()
			for i := range count {
				time.Sleep(time.Until(began.Add(ramp * time.Duration(i) / count)))
				calls.Go(func() {
					answers[i], failures[i] = p.call(r.ctx, w)
					wholes[i] = answers[i].whole
				})
			}
			calls.Wait()
			cells = []any{mostAtOnce(answers), p.usage().peak, median(wholes)}
			return cmp.Or(failures...)
		})
		return cells, err
	})
}

// mostAtOnce counts the streams that were between their first word and their end at one moment.
func mostAtOnce(answers []answer) (most int) {
	for _, opening := range answers {
		open := 0
		for _, a := range answers {
			if age := opening.began.Add(opening.first).Sub(a.began); a.first <= age && age < a.whole {
				open++
			}
		}
		most = max(most, open)
	}
	return most
}
