package cli

import (
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// With Go's least heap of 4 MB, every third turn of an agent would meet a collection.
	heapHeadroom = 12 << 20
	quietSpell   = 5 * time.Second
)

// paceCollector makes collections rare while requests come, and gives memory
// back to the system once they stop. The caller reports each request's end.
func paceCollector() (requestEnded func()) {
	// It counts toward the heap's size, but is never touched and so never resident.
	ballast := make([]byte, heapHeadroom)
	release := time.AfterFunc(quietSpell, func() {
		debug.FreeOSMemory()
		runtime.KeepAlive(ballast)
	})
	release.Stop()
	return func() { release.Reset(quietSpell) }
}
