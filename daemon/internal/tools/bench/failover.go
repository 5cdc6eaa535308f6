package bench

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

func (r *run) failover() error {
	t := r.table("From the provider's 429 with `Retry-After: 60` until the backup has the call, median in ms:",
		"", "first in a fresh process", "later ones")
	return t.fill(r.everyGateway()[1:], func(g gateway) ([]any, error) {
		var first, later []time.Duration
		for range r.starts(g) {
			gaps, err := r.failovers(g)
			if err != nil {
				return nil, err
			}
			first, later = append(first, gaps[0]), append(later, gaps[1:]...)
		}
		if len(later) == 0 {
			return []any{median(first)}, nil
		}
		return []any{median(first), median(later)}, nil
	})
}

// failovers times a fresh process. Belay remembers a refusal, so each later call names a model that has had none.
func (r *run) failovers(g gateway) (gaps []time.Duration, err error) {
	p, err := r.start(g, r.behaving("limited"), r.behaving("standby"))
	if err != nil {
		return nil, err
	}
	defer p.stop()
	models := []string{"coding"}
	for i := 0; i < 20 && !g.peer; i++ {
		models = append(models, fmt.Sprintf("primary/model-%d,backup/backup-model", i))
	}
	for _, model := range models {
		a, err := p.call(r.ctx, smallCall(model))
		if err != nil {
			return nil, err
		}
		_, gap, found := strings.Cut(string(a.last), gapMark)
		if !found {
			return nil, errors.New("the backup was called with no refusal before it")
		}
		gaps = append(gaps, time.Duration(leadingNumber(gap)))
	}
	return gaps, nil
}
