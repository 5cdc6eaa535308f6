package keystore

import (
	"context"
	"slices"
	"sync"
	"time"
)

// maxAbandoned bounds the goroutines that a frozen keychain can hold for good.
const maxAbandoned = 3

// queue makes keychain calls one at a time, so that a locked keychain shows one
// prompt and a frozen one holds one goroutine. No goroutine runs while it is empty.
type queue struct {
	mu      sync.Mutex
	waiting []*call
	// running is nil when the queue is idle.
	running   *call
	since     time.Time
	abandoned int
}

type call struct {
	do   func()
	done chan struct{}
}

func (q *queue) add(do func()) *call {
	c := &call{do: do, done: make(chan struct{})}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, c)
	if q.running == nil {
		q.advance()
	}
	return c
}

// advance starts the next call, if any. The caller holds mu.
func (q *queue) advance() {
	q.running = nil
	if len(q.waiting) > 0 {
		q.running, q.since = q.waiting[0], time.Now()
		q.waiting = slices.Delete(q.waiting, 0, 1)
		go q.run(q.running)
	}
}

func (q *queue) run(c *call) {
	c.do()
	close(c.done)
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running == c {
		q.advance()
	} else {
		q.abandoned--
	}
}

// await waits for c for as long as no call, c or one ahead of it, has taken
// longer than limit. So a keychain that is known to be stuck costs no wait.
func (q *queue) await(ctx context.Context, c *call, limit time.Duration) error {
	for {
		left := q.timeLeft(limit)
		select {
		case <-c.done:
			return nil
		default:
		}
		if left <= 0 {
			return errSilent
		}
		select {
		case <-c.done:
		case <-time.After(left):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (q *queue) timeLeft(limit time.Duration) time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running == nil {
		return 0
	}
	return limit - time.Since(q.since)
}

// withdraw drops c unless it has begun, and reports whether it did.
func (q *queue) withdraw(c *call) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting := slices.Contains(q.waiting, c)
	q.waiting = slices.DeleteFunc(q.waiting, func(other *call) bool { return other == c })
	return waiting
}

// await waits for a call that has begun.
func (c *call) await(ctx context.Context, limit time.Duration) error {
	select {
	case <-c.done:
		return nil
	case <-time.After(limit):
		return errSilent
	case <-ctx.Done():
		return ctx.Err()
	}
}

// unstick stops waiting for a call that has outlasted limit, and returns it:
// one to a service that has since been restarted may never end.
func (q *queue) unstick(limit time.Duration) *call {
	q.mu.Lock()
	defer q.mu.Unlock()
	stuck := q.running
	if stuck == nil || time.Since(q.since) < limit || q.abandoned == maxAbandoned {
		return nil
	}
	q.abandoned++
	q.advance()
	return stuck
}
