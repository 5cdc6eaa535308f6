package bench

import (
	"fmt"
	"net/http"
	"time"
)

// timings are one gateway's calls of one workload.
type timings struct {
	first, whole []time.Duration
	err          error
}

// contender is a row of the latency table.
type contender struct {
	*process
	small, agent, translated timings
}

func (r *run) latency() error {
	direct := &process{
		gateway: gateway{name: "direct"},
		origin:  r.provider.origin + "/" + chunked(agentChunks),
		header:  http.Header{},
		client:  r.provider.client,
	}
	contenders := []*contender{{process: direct}}
	upstream := r.behaving(chunked(agentChunks))
	for _, g := range r.everyGateway() {
		p, err := r.start(g, upstream, upstream)
		if err != nil {
			return err
		}
		defer p.stop()
		contenders = append(contenders, &contender{process: p})
	}
	r.interleave(contenders, smallCall("coding"), func(c *contender) *timings { return &c.small })
	r.interleave(contenders, agentTurn(chatPath, agentSize, agentChunks), func(c *contender) *timings { return &c.agent })
	// Neither direct nor the floor can translate.
	r.interleave(
		contenders[2:],
		agentTurn(messagesPath, agentSize, agentChunks),
		func(c *contender) *timings { return &c.translated },
	)
	return r.printLatency(contenders, contenders[1])
}

// interleave takes the contenders in turn, so that a machine which drifts touches all alike. The first round only warms up.
func (r *run) interleave(contenders []*contender, w workload, of func(*contender) *timings) {
	for round := range r.Rounds + 1 {
		for _, c := range contenders {
			t := of(c)
			for end, more := time.Now().Add(r.Slice), true; more && t.err == nil; more = time.Now().Before(end) {
				var a answer
				if a, t.err = c.call(r.ctx, w); t.err == nil && round > 0 {
					t.first, t.whole = append(t.first, a.first), append(t.whole, a.whole)
				}
			}
		}
	}
}

func (r *run) printLatency(contenders []*contender, floor *contender) error {
	t := r.table("Median time of a call in ms, and its ratio to the floor (for translated, to the floor's agent):",
		"", "small call", "agent: first token", "agent: whole", "translated: first token", "translated: whole")
	for _, c := range contenders {
		for _, err := range []error{c.small.err, c.agent.err, c.translated.err} {
			if err != nil {
				if err := t.excuse(c.gateway, err); err != nil {
					return err
				}
			}
		}
	}
	for i, c := range contenders {
		cell := func(own, floors []time.Duration, err error) string {
			switch {
			case err != nil:
				return "fails"
			case len(own) == 0:
				return ""
			case i < 2:
				return milliseconds(median(own))
			}
			return fmt.Sprintf("%s (%.2f×)", milliseconds(median(own)), float64(median(own))/float64(median(floors)))
		}
		t.row(
			c.name,
			cell(c.small.whole, floor.small.whole, c.small.err),
			cell(c.agent.first, floor.agent.first, c.agent.err),
			cell(c.agent.whole, floor.agent.whole, c.agent.err),
			cell(
				c.translated.first,
				floor.agent.first,
				c.translated.err,
			),
			cell(c.translated.whole, floor.agent.whole, c.translated.err),
		)
	}
	t.end()
	return nil
}
