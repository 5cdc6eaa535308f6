package usage

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-llm/belay/protocol/rpc"
)

func attempt(target, class string, usage *rpc.Usage) rpc.Event {
	return rpc.Event{
		Type:    rpc.EventAttempt,
		Time:    time.Now(),
		Session: "s",
		Route:   "coding",
		Target:  target,
		Class:   class,
		Usage:   usage,
	}
}

func costing(dollars float64) rpc.Event {
	return attempt("a/m", "", &rpc.Usage{Input: 10, Output: 1, Cost: &dollars})
}

func open(t *testing.T, state string) *Ledger {
	l := Open(state, func(warning string) { t.Errorf("warned: %s", warning) })
	t.Cleanup(l.Close)
	return l
}

func settle(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestTotalsAreTheSameBeforeAndAfterAKill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := t.TempDir()
		l := open(t, state)
		for _, event := range []rpc.Event{
			{Type: rpc.EventStarted, Route: "coding"},
			attempt("a/m", "rate_limit", nil),
			attempt("a/m", "stream_cut", &rpc.Usage{Input: 100, Output: 5, Estimated: true, Cost: new(0.1)}),
			attempt("b/m", "", &rpc.Usage{Input: 20, Output: 7, CacheRead: 80, CacheWrite: 3, Cost: new(0.2)}),
			{Type: rpc.EventDone, Session: "s", Route: "coding", Target: "b/m", Rescued: true},
			attempt("unpriced/m", "", &rpc.Usage{Input: 1}),
			{Type: rpc.EventCancelled, Session: "s", Route: "coding", Target: "unpriced/m"},
			{Type: rpc.EventFailed, Session: "t", Route: "coding"},
			{Type: rpc.EventDone, Demo: true},
		} {
			l.Record(event)
		}
		before := l.Report(rpc.UsageParams{})
		want := rpc.UsageRow{
			Name:     "total",
			Requests: 3,
			Rescued:  1,
			Failed:   1,
			Spent: rpc.Tally{
				Attempts:   4,
				Input:      121,
				Output:     12,
				CacheRead:  80,
				CacheWrite: 3,
				Cost:       new(0.3),
				Estimated:  1,
				Unpriced:   1,
			},
			Wasted: rpc.Tally{Attempts: 2, Input: 100, Output: 5, Cost: new(0.1), Estimated: 1},
		}
		if !reflect.DeepEqual(before.Total, want) {
			t.Errorf("total %+v, want %+v", before.Total, want)
		}
		if got := before.Targets; len(got) != 3 || got[0].Name != "b/m" || got[0].Rescued != 1 || got[2].Spent.Cost != nil {
			t.Errorf("targets %+v, want the dearest first and no cost for the unpriced", got)
		}

		settle(time.Second / 2)
		for _, ledger := range []*Ledger{l, open(t, state)} {
			if after := ledger.Report(rpc.UsageParams{}); !reflect.DeepEqual(after, before) || ledger.SpentToday() != 0.3 {
				t.Errorf("once saved: %+v and $%v", after, ledger.SpentToday())
			}
		}
		if l.timer != nil {
			t.Error("an idle ledger has a timer")
		}
	})
}

func TestFreeIsZeroAndNonsenseIsUnknown(t *testing.T) {
	for _, c := range []struct {
		cost  *float64
		known bool
	}{{new(0.0), true}, {nil, false}, {new(math.NaN()), false}, {new(math.Inf(1)), false}, {new(-1.0), false}} {
		l := open(t, t.TempDir())
		l.Record(attempt("a/m", "", &rpc.Usage{Input: 5, Output: -9, Cost: c.cost}))
		l.Close()
		spent := l.Report(rpc.UsageParams{}).Total.Spent
		if (spent.Cost != nil) != c.known || spent.Output != 0 ||
			l.SpentToday() != 0 {
			t.Errorf("%+v gives %+v", c, spent)
		}
	}
}

func TestADayEndsAtLocalMidnight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, t.TempDir())
		year, month, date := time.Now().Date()
		time.Sleep(time.Until(time.Date(year, month, date+2, 0, 0, 0, 0, time.Local)) - time.Millisecond)
		for range 10 {
			l.Record(costing(0.1))
		}
		if got := l.SpentToday(); got != 1 {
			t.Errorf("ten dimes make $%v", got)
		}
		time.Sleep(time.Millisecond)
		l.Record(costing(2))
		for range 2 {
			today, both := l.Report(rpc.UsageParams{Days: 1}), l.Report(rpc.UsageParams{Days: math.MaxInt})
			if l.SpentToday() != 2 || *today.Total.Spent.Cost != 2 || len(both.Days) != 2 || *both.Days[0].Spent.Cost != 1 {
				t.Errorf("$%v today, in %+v", l.SpentToday(), both.Days)
			}
			settle(time.Second)
		}
	})
}

func TestSpendIsKnownWhileTheDiskIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := t.TempDir()
		earlier := open(t, state)
		earlier.Record(costing(3))
		earlier.Close()

		l := open(t, state)
		l.Close() // virtual time would stand still for a background read that waits for the lock
		l.disk.Lock()
		defer l.disk.Unlock()
		if got := l.SpentToday(); got != 3 {
			t.Errorf("$%v at the start, want 3", got)
		}
		time.Sleep(24 * time.Hour)
		l.Record(costing(1))
		if got := l.SpentToday(); got != 1 {
			t.Errorf("$%v on the next day, want 1", got)
		}
	})
}

func TestAskingForSpendNeverWaitsForTheReadThatItSetsOff(t *testing.T) {
	l := open(t, t.TempDir())
	l.disk.Lock()
	defer l.disk.Unlock()
	l.Record(costing(1))
	if got := l.SpentToday(); got != 1 || !l.looking {
		t.Errorf("$%v, looking %v", got, l.looking)
	}
}

func TestTwoDaemonsCountEverythingOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := t.TempDir()
		ledgers := []*Ledger{open(t, state), open(t, state)}
		var daemons sync.WaitGroup
		for _, l := range ledgers {
			daemons.Go(func() {
				last := 0.0
				for range 100 {
					l.Record(costing(0.01))
					spent := l.SpentToday()
					if spent <= last || spent > 2 {
						t.Errorf("spend went from %v to %v", last, spent)
					}
					last = spent
					time.Sleep(saveDelay / 10)
				}
			})
		}
		daemons.Wait()
		settle(3 * time.Second)
		for _, l := range ledgers {
			l.SpentToday() // sets off a look at the other's spending
			synctest.Wait()
			if total := l.Report(rpc.UsageParams{}).Total.Spent; total.Attempts != 200 || l.SpentToday() != 2 {
				t.Errorf("%+v and $%v", total, l.SpentToday())
			}
		}
	})
}

func TestNothingIsLostWhileSavingFails(t *testing.T) {
	blocks := map[string]func(f files) (undo func(), warnings int){
		"frozen daemon": func(f files) (func(), int) {
			unlock, _ := f.lock()
			return unlock, 0
		},
		"unwritable disk": func(f files) (func(), int) {
			_ = os.WriteFile(f.dir, nil, 0o600)
			return func() { os.Remove(f.dir) }, 1
		},
	}
	for name, block := range blocks {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				state, warnings := t.TempDir(), make(chan string, 100)
				var l *Ledger
				l = Open(state, func(warning string) {
					l.SpentToday()
					warnings <- warning
				})
				undo, want := block(l.files)
				for range 3 {
					l.Record(costing(1))
					settle(time.Second)
				}
				if l.SpentToday() != 3 || len(warnings) != want {
					t.Errorf("$%v and %d warnings", l.SpentToday(), len(warnings))
				}
				undo()
				settle(longestRetry)
				if got := open(t, state).SpentToday(); got != 3 {
					t.Errorf("$%v was saved", got)
				}
			})
		})
	}
}

func TestADamagedDayIsSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var warnings []string
		l := Open(t.TempDir(), func(warning string) { warnings = append(warnings, warning) })
		path := l.files.path(dateOf(time.Now()))
		_ = os.MkdirAll(l.files.dir, 0o700)
		_ = os.WriteFile(path, []byte(`{"version":1,"da`), 0o600)
		l.Record(costing(1))
		l.Close()
		aside, _ := filepath.Glob(path + ".damaged*")
		if len(warnings) != 1 || len(aside) != 1 || l.SpentToday() != 1 {
			t.Errorf("warnings %q, set aside %q, $%v", warnings, aside, l.SpentToday())
		}
	})
}

func TestSessionsAreBoundedAndStillAddUp(t *testing.T) {
	const sessions = heldRows + 500
	l := open(t, t.TempDir())
	l.Record(costing(50))
	for i := range sessions {
		event := costing(1)
		event.Session = fmt.Sprint(i/2, string([]byte{0xfe + byte(i%2)}), strings.Repeat("x", i))
		l.Record(event)
	}
	l.Close()
	rows, attempts := l.Report(rpc.UsageParams{}).Sessions, 0
	for _, row := range rows {
		attempts += row.Spent.Attempts
	}
	if len(rows) != keptRows || rows[0].Name != "s" || rows[keptRows-1].Name != Other || attempts != sessions+1 {
		t.Errorf("%d rows from %q, with %d attempts", len(rows), rows[0].Name, attempts)
	}
}

func TestOnlyTheOldestDaysGoWhateverTheClockSays(t *testing.T) {
	l := open(t, t.TempDir())
	_ = os.MkdirAll(l.files.dir, 0o700)
	first := time.Date(2020, 1, 1, 12, 0, 0, 0, time.Local)
	for i := range keptDays {
		_ = os.WriteFile(l.files.path(dateOf(first.AddDate(0, 0, i))), nil, 0o600)
	}
	event := costing(1)
	event.Time = first.AddDate(80, 0, 0)
	l.Record(event)
	l.Close()
	if dates, _ := l.files.dates(); len(dates) != keptDays || dates[0] != "2020-01-02" {
		t.Errorf("%d days from %s", len(dates), dates[0])
	}
}
