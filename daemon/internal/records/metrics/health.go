package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/belay-llm/belay/protocol/rpc"
)

const stateHelp = "1 for the state that a target is in, and 0 for the others. An open breaker is open."

var states = [...]rpc.TargetState{rpc.StateReady, rpc.StateCooling, rpc.StateOpen, rpc.StateProbing, rpc.StateParked}

// health reads targets' states when it is scraped, because time changes them without an event.
type health struct {
	targets                func() []rpc.TargetStatus
	labels                 *labelSet
	state, running, queued *prometheus.Desc
}

func newHealth(targets func() []rpc.TargetStatus, labels *labelSet) *health {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(prometheus.BuildFQName(namespace, "target", name), help, labels, nil)
	}
	return &health{
		targets: targets,
		labels:  labels,
		state:   describe("state", stateHelp, "target", "state"),
		running: describe("running_calls", "Calls in progress.", "target"),
		queued:  describe("queued_calls", "Calls that wait for a limit.", "target"),
	}
}

func (h *health) Describe(out chan<- *prometheus.Desc) {
	out <- h.state
	out <- h.running
	out <- h.queued
}

func (h *health) Collect(samples chan<- prometheus.Metric) {
	gauge := func(of *prometheus.Desc, value int, labels ...string) {
		samples <- prometheus.MustNewConstMetric(of, prometheus.GaugeValue, float64(value), labels...)
	}
	// Targets beyond the bound share a label, and a series may appear only once.
	groups := map[string][]rpc.TargetStatus{}
	for _, target := range h.targets() {
		label := h.labels.label(target.Target)
		groups[label] = append(groups[label], target)
	}
	for label, group := range groups {
		running, queued, in := 0, 0, map[rpc.TargetState]int{}
		for _, target := range group {
			running += target.Running
			queued += target.Queued
			in[target.State]++
		}
		for _, state := range states {
			gauge(h.state, in[state], label, string(state))
		}
		gauge(h.running, running, label)
		gauge(h.queued, queued, label)
	}
}
