package access

import (
	"context"
	"strings"
	"time"

	"github.com/belay-llm/belay/daemon/internal/platform/localtoken"
)

const (
	runPrefix = localtoken.Prefix + "run-"
	// rejoinWithin is how long a request waits for its run to join the successor of a daemon that has gone.
	rejoinWithin = 10 * time.Second
	// The run tokens of Belay 0.1 look like local ones, so they are waited for only while the daemon is this young.
	upgradeWithin = 2 * time.Second
)

// Await returns the caller of the first token that is good, or nil. It waits for one that an earlier daemon issued
// to a run: agents never retry a 401, and only the run itself can say which keys are its own.
func (t *Tokens) Await(ctx context.Context, tokens ...string) *Caller {
	var since time.Time
	for {
		caller, worth, opened := t.look(tokens)
		if caller != nil || worth <= 0 {
			return caller
		}
		if since.IsZero() {
			since = time.Now()
		}
		select {
		case <-opened:
		case <-time.After(min(worth, rejoinWithin-time.Since(since))):
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// look also says how long it is worth waiting for one of the tokens to become good.
func (t *Tokens) look(tokens []string) (caller *Caller, worth time.Duration, opened <-chan struct{}) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, token := range tokens {
		caller, known := t.find(token)
		switch {
		case caller != nil:
			return caller, 0, nil
		case known || strings.HasPrefix(token, t.issued):
		case strings.HasPrefix(token, runPrefix):
			worth = rejoinWithin
		case strings.HasPrefix(token, localtoken.Prefix) && len(token) == len(localtoken.New()):
			worth = max(worth, upgradeWithin-time.Since(t.started))
		}
	}
	return nil, worth, t.opened
}
