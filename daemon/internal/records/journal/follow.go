package journal

import (
	"bytes"
	"context"
	"os"
	"time"

	"github.com/belay-llm/belay/protocol/rpc"
)

// followEvery is a poll, not a watch, because the folder may not exist yet, or be deleted.
const followEvery = 200 * time.Millisecond

// Follow shows what Query would return, and then every later match, once each,
// until ctx ends or show fails. It lasts across restarts of the daemon.
func Follow(ctx context.Context, state string, params rpc.JournalParams, show func(rpc.Event) error) error {
	r := newReader(state, params)
	events, seen, err := r.latest()
	ticker := time.NewTicker(followEvery)
	defer ticker.Stop()
	for err == nil {
		for _, event := range events {
			if err := show(event); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			events, seen, err = r.after(seen)
		}
	}
	return err
}

// after returns the matches beyond the marks. It looks at every segment, since
// one daemon may add to a segment that another has just left.
func (r *reader) after(seen marks) ([]rpc.Event, marks, error) {
	all, err := segments(r.dir)
	if err != nil {
		return nil, nil, unreadable(err)
	}
	var events []rpc.Event
	now := make(marks, len(all))
	for _, s := range all {
		now[s.path] = seen[s.path]
		if info, err := os.Stat(s.path); err == nil && info.Size() == seen[s.path] {
			continue
		}
		err := withSegment(s, func(file *os.File, size int64) (err error) {
			start := seen[s.path]
			if size < start {
				start = 0
			}
			events, now[s.path], err = r.forward(file, start, size, events)
			return err
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return events, now, nil
}

// forward appends the matches among the whole lines from start to end, and says where they end.
func (r *reader) forward(file *os.File, start, end int64, events []rpc.Event) ([]rpc.Event, int64, error) {
	for start < end {
		block := r.block[:min(blockSize, end-start)]
		if _, err := file.ReadAt(block, start); err != nil {
			return events, start, err
		}
		if whole := bytes.LastIndexByte(block, '\n') + 1; whole > 0 {
			block = block[:whole]
		} else if len(block) < blockSize {
			break
		}
		for _, line := range r.candidates(block) {
			if event, ok := r.filter.decode(line); ok {
				events = append(events, event)
			}
		}
		start += int64(len(block))
	}
	return events, start, nil
}
