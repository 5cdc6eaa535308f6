package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"go.uber.org/goleak"
)

// memoryAllowance is what the heap may grow by after the first act, while the
// daemon's tables of thought signatures, stored responses and retries fill to their bounds.
func memoryAllowance(turns int) int64 { return min(max(100*int64(turns), 1<<20), 8<<20) }

// census is what a daemon that serves nobody has running and open.
type census struct {
	goroutines goleak.Option
	sockets    int
}

func takeCensus() census { return census{goleak.IgnoreCurrent(), openSockets()} }

// checkLeaks waits until the daemon, which keeps running, is back at rest, and reports whether it never got there.
func (r *run) checkLeaks(atRest census) bool {
	for deadline := time.Now().Add(r.patience); ; time.Sleep(5 * time.Millisecond) {
		r.transport.CloseIdleConnections()
		calls := 0
		for _, v := range r.vendors {
			calls += v.Running()
		}
		if calls == 0 { // what is left is rightly kept for the daemon's next call
			r.dropConnections()
		}
		strays := goleak.Find(atRest.goroutines)
		sockets := max(0, openSockets()-atRest.sockets)
		if strays == nil && calls+sockets == 0 {
			return false
		}
		if time.Now().Before(deadline) {
			continue
		}
		if strays != nil {
			r.report.violate(LeakedGoroutine, strays.Error())
		}
		if calls+sockets > 0 {
			r.report.violate(LeakedConnection, fmt.Sprintf("%d calls and %d sockets are still open", calls, sockets))
		}
		return true
	}
}

func (r *run) dropConnections() {
	for _, v := range r.vendors {
		v.server.CloseClientConnections()
	}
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
