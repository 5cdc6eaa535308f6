package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/belay-llm/belay/protocol/rpc"
)

const (
	// DefaultLimit is how many events a query returns unless it says otherwise.
	DefaultLimit = 200
	// blockSize is read at a time. A longer line is no event of ours, and is passed over.
	blockSize = 512 << 10
)

// Query returns the latest matching events of the journal in the state folder,
// oldest first. Damaged lines are passed over.
func Query(state string, params rpc.JournalParams) ([]rpc.Event, error) {
	events, _, err := newReader(state, params).latest()
	return events, err
}

type reader struct {
	dir    string
	filter *filter
	block  []byte
	lines  [][]byte
}

// marks tell, by a segment's path, where the lines that have been seen end.
type marks map[string]int64

func newReader(state string, params rpc.JournalParams) *reader {
	if params.Limit <= 0 {
		params.Limit = DefaultLimit
	}
	return &reader{dir: folder(state), filter: newFilter(params), block: make([]byte, blockSize)}
}

func (r *reader) latest() ([]rpc.Event, marks, error) {
	all, err := segments(r.dir)
	if err != nil {
		return nil, nil, unreadable(err)
	}
	events, seen := []rpc.Event{}, marks{}
	for _, s := range slices.Backward(all) {
		err := withSegment(s, func(file *os.File, size int64) (err error) {
			if seen[s.path], err = r.lastLineEnd(file, size); err == nil {
				events, err = r.backward(file, seen[s.path], events)
			}
			return err
		})
		if err != nil {
			return nil, nil, err
		}
	}
	slices.Reverse(events)
	return events, seen, nil
}

// withSegment reads a segment, unless it was removed meanwhile.
func withSegment(s segment, read func(file *os.File, size int64) error) error {
	file, err := os.Open(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return unreadable(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		err = read(file, info.Size())
	}
	if err != nil && !errors.Is(err, io.EOF) { // EOF: someone emptied it under us
		return unreadable(err)
	}
	return nil
}

func unreadable(err error) error { return fmt.Errorf("the journal cannot be read: %w", err) }

// lastLineEnd leaves out a last line that is torn, or still being written.
func (r *reader) lastLineEnd(file *os.File, size int64) (int64, error) {
	for end := size; end > 0; {
		start := max(0, end-4096)
		block := r.block[:end-start]
		if _, err := file.ReadAt(block, start); err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(block, '\n'); i >= 0 {
			return start + int64(i) + 1, nil
		}
		end = start
	}
	return 0, nil
}

// backward appends the matches before end, newest first, up to the limit.
func (r *reader) backward(file *os.File, end int64, events []rpc.Event) ([]rpc.Event, error) {
	for end > 0 && !r.enough(events) {
		start := max(0, end-blockSize)
		block := r.block[:end-start]
		if _, err := file.ReadAt(block, start); err != nil {
			return events, err
		}
		// A block's first line began in the one before, unless it fills the whole block.
		if first := bytes.IndexByte(block, '\n') + 1; start > 0 && first < len(block) {
			block, start = block[first:], start+int64(first)
		}
		for _, line := range slices.Backward(r.candidates(block)) {
			if event, ok := r.filter.decode(line); ok {
				if events = append(events, event); r.enough(events) {
					break
				}
			}
		}
		end = start
	}
	return events, nil
}

// enough says whether older lines can add nothing to events, which are newest first.
func (r *reader) enough(events []rpc.Event) bool {
	n := len(events)
	return n >= r.filter.Limit || n > 0 && r.filter.Request != "" && events[n-1].Type == rpc.EventStarted
}

// candidates returns the lines of a block that may match. They are good until the next call.
func (r *reader) candidates(block []byte) [][]byte {
	r.lines = r.lines[:0]
	for line := range bytes.Lines(block) {
		if r.filter.mayMatch(line) {
			r.lines = append(r.lines, line)
		}
	}
	return r.lines
}
