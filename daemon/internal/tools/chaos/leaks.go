package chaos

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"go.uber.org/goleak"
)

// memoryAllowance is what the heap may grow by after the first act. The daemon's tables of sessions
// and repairs take about 300 bytes a turn until they are full, and signatures and output items 12 MiB at most.
func memoryAllowance(turns int) int64 { return min(max(400*int64(turns), 1<<20), 16<<20) }

// leakCheck compares a daemon that serves nobody with what it had running and open when it began.
type leakCheck struct {
	vendors  []*vendor
	servers  []*httptest.Server
	agents   *http.Transport
	patience time.Duration

	goroutines goleak.Option
	sockets    int
}

func (c *leakCheck) begin(agents *http.Transport) {
	c.agents, c.goroutines, c.sockets = agents, goleak.IgnoreCurrent(), openSockets()
}

// leaks waits until the daemon, which keeps running, is back at rest.
func (c *leakCheck) leaks() []Violation {
	found := c.look()
	for deadline := time.Now().Add(c.patience); found != nil && time.Now().Before(deadline); found = c.look() {
		time.Sleep(5 * time.Millisecond)
	}
	return found
}

func (c *leakCheck) look() (found []Violation) {
	c.agents.CloseIdleConnections()
	calls := 0
	for i, v := range c.vendors {
		calls += v.Running()
		if v.Running() == 0 { // what is left is rightly kept for the daemon's next call
			c.servers[i].CloseClientConnections()
		}
	}
	if strays := goleak.Find(c.goroutines); strays != nil {
		found = append(found, Violation{LeakedGoroutine, strays.Error()})
	}
	if sockets := max(0, openSockets()-c.sockets); calls+sockets > 0 {
		found = append(found, Violation{LeakedConnection, fmt.Sprintf("%d calls and %d sockets are open", calls, sockets)})
	}
	return found
}

// openSockets is 0 where there is no /proc.
func openSockets() (count int) {
	descriptors, _ := filepath.Glob("/proc/self/fd/*") // the pattern is well formed
	for _, descriptor := range descriptors {
		if target, err := os.Readlink(descriptor); err == nil && strings.HasPrefix(target, "socket:") {
			count++
		}
	}
	return count
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // a sync.Pool lets go at the second
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func (r *run) checkMemory() {
	heap := r.report.heap
	if growth := heap[len(heap)-1] - heap[0]; growth > memoryAllowance(r.Turns) && len(r.report.Violations) == 0 {
		r.report.violate(GrownMemory, fmt.Sprintf("the live heap grew by %d bytes after the first act", growth))
	}
}
