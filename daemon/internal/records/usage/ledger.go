// Package usage adds up requests, tokens and dollars by day, route, target and session.
//
// Each day has one file. A daemon gathers what is new in memory, and adds it to
// the file under a lock, with one rename. So whenever a daemon is killed, and
// however many run, an attempt is counted once or, if it was not saved yet, not at all.
package usage

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/belay-llm/belay/protocol/rpc"
)

const (
	// saveDelay is the most that a killed daemon loses.
	saveDelay = 400 * time.Millisecond
	// freshFor is how long another daemon's spending may go unnoticed.
	freshFor = time.Second
)

// Ledger keeps the totals. It is safe for concurrent use.
type Ledger struct {
	files files
	warn  func(string)
	now   func() time.Time

	disk    sync.Mutex    // held while files are read or written; taken before mu
	failing bool          // trouble was told, and no save has worked since
	retry   time.Duration // the last wait after a save that failed

	mu       sync.Mutex
	unsaved  map[string]*day // by date
	saving   map[string]*day // taken from unsaved, and not yet in saved
	saved    savedSpend
	timer    *time.Timer // set while a save is due
	closed   bool
	warnings []string
}

// savedSpend is what a day's file held when it was last looked at.
type savedSpend struct {
	date    string
	dollars float64
	looked  time.Time
	file    os.FileInfo
}

// Open returns the ledger in the state folder. It does not touch the disk.
// Trouble is told to warn, once for as long as it lasts; warn may use the ledger.
func Open(state string, warn func(string)) *Ledger {
	return &Ledger{files: files{filepath.Join(state, "usage")}, warn: warn, now: time.Now, unsaved: map[string]*day{}}
}

// Record counts an event, on the local day of its time. It never waits for the disk.
func (l *Ledger) Record(event rpc.Event) {
	r, counts := rowOf(&event)
	if !counts {
		return
	}
	if event.Time.IsZero() {
		event.Time = l.now()
	}
	date := dateOf(event.Time)
	l.mu.Lock()
	defer l.mu.Unlock()
	dayIn(l.unsaved, date).count(&event, r)
	l.saveIn(saveDelay)
}

// SpentToday is the dollars of today's priced attempts, whichever daemon made
// them. It looks at the disk at most once a second.
func (l *Ledger) SpentToday() float64 {
	now := l.now()
	today := dateOf(now)
	dollars, saved := l.spentOn(today)
	switch {
	case saved.date != today:
		l.disk.Lock()
	case now.Sub(saved.looked) < freshFor || !l.disk.TryLock():
		return dollars
	}
	l.refresh(today, saved)
	dollars, _ = l.spentOn(today)
	l.disk.Unlock()
	l.tell()
	return dollars
}

func (l *Ledger) spentOn(date string) (float64, savedSpend) {
	l.mu.Lock()
	defer l.mu.Unlock()
	dollars := l.saved.dollars
	for _, part := range [...]*day{l.unsaved[date], l.saving[date]} {
		if part != nil {
			dollars = addDollars(dollars, part.Total.Spent.Cost)
		}
	}
	return dollars, l.saved
}

// refresh reads a day's file again, unless it is the one that was last read.
func (l *Ledger) refresh(date string, last savedSpend) {
	next := savedSpend{date: date, looked: l.now()}
	next.file, _ = os.Stat(l.files.path(date)) // load tells what is wrong
	if last.date == date && sameFile(last.file, next.file) {
		next.dollars = last.dollars
	} else if saved, err := l.load(date); err == nil {
		next.dollars = saved.Total.Spent.Cost
	} else {
		l.note(err)
		if next.file = nil; last.date == date {
			next.dollars = last.dollars
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.saved = next
}

func sameFile(a, b os.FileInfo) bool {
	return a != nil && b != nil && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func dayIn(days map[string]*day, date string) *day {
	if days[date] == nil {
		days[date] = &day{}
	}
	return days[date]
}
