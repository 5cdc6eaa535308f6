// Package journal keeps events on disk as JSON lines, and reads them back.
//
// Daemons share the segments without a lock: each appends whole batches to the
// newest one, and holds no file open in between. The order of the journal is
// the order of its files and lines, never that of the clock.
package journal

import (
	"fmt"
	"sync"
	"time"

	"github.com/belay-llm/belay/protocol/rpc"
)

const (
	// batchDelay is the most that a killed daemon loses.
	batchDelay = 200 * time.Millisecond
	// A queue of batchSize is written at once; one of queueLimit means that the disk cannot keep up.
	batchSize  = 1024
	queueLimit = 16 * batchSize
)

// Journal appends events. It is safe for concurrent use.
type Journal struct {
	warn func(string)

	mu      sync.Mutex
	queue   []rpc.Event
	dropped int
	timer   *time.Timer // set while a write is due
	closed  bool

	writing  sync.Mutex
	store    store
	lost     int // events that the journal does not yet say are missing
	troubled bool
}

// Open returns the journal in the state folder. It does not touch the disk.
// Trouble is told to warn, once for as long as it lasts; warn may call Record.
func Open(state string, warn func(string)) *Journal {
	return &Journal{warn: warn, store: store{dir: folder(state), segmentSize: segmentSize, totalSize: totalSize}}
}

// Record queues an event, which must not be changed afterwards. It never waits for the disk.
func (j *Journal) Record(event rpc.Event) {
	if event.Demo {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.closed:
		return
	case len(j.queue) >= queueLimit:
		j.dropped++
		return
	}
	j.queue = append(j.queue, event)
	if j.timer == nil {
		j.timer = time.AfterFunc(batchDelay, j.Flush)
	}
	if len(j.queue) == batchSize {
		j.timer.Reset(0)
	}
}

// Flush returns once everything recorded so far has been written, or given up.
func (j *Journal) Flush() {
	trouble := j.write()
	if trouble != "" && j.warn != nil {
		j.warn(trouble)
	}
}

// Close writes what is queued. Later events are ignored.
func (j *Journal) Close() {
	j.mu.Lock()
	j.closed = true
	j.mu.Unlock()
	j.Flush()
}

func (j *Journal) take() (events []rpc.Event, dropped int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.timer != nil {
		j.timer.Stop()
	}
	events, dropped = j.queue, j.dropped
	j.queue, j.dropped, j.timer = nil, 0, nil
	return events, dropped
}

// write appends the queue, and describes trouble that has just begun.
func (j *Journal) write() (trouble string) {
	j.writing.Lock()
	defer j.writing.Unlock()
	events, dropped := j.take()
	if len(events) == 0 {
		return ""
	}
	j.lost += dropped
	err := j.store.append(encode(events, j.lost))
	wasTroubled := j.troubled
	j.troubled = err != nil || dropped > 0
	if err != nil {
		j.lost += len(events)
	} else {
		j.lost = 0
	}
	switch {
	case wasTroubled || !j.troubled:
		return ""
	case err != nil:
		const format = "The journal cannot be written: %v. Requests go on, unrecorded until %s is writable and has room."
		return fmt.Sprintf(format, err, j.store.dir)
	}
	const format = "The disk under %s is too slow for the journal: %d events were left out. Requests are not affected."
	return fmt.Sprintf(format, j.store.dir, dropped)
}
