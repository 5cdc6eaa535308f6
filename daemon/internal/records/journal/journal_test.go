package journal

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-llm/belay/protocol/rpc"
)

var noon = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)

func done(request string) rpc.Event {
	return rpc.Event{Type: rpc.EventDone, Time: noon, Request: request, Route: "coding", Target: "a/m"}
}

func write(j *Journal, requests ...string) {
	for _, request := range requests {
		j.Record(done(request))
	}
	j.Flush()
}

func query(t *testing.T, state string, params rpc.JournalParams) []rpc.Event {
	t.Helper()
	events, err := Query(state, params)
	if err != nil {
		t.Fatal(err)
	}
	return events
}

func ids(events []rpc.Event) (requests []string) {
	for _, event := range events {
		requests = append(requests, event.Request)
	}
	return requests
}

func expect(t *testing.T, state string, want ...string) {
	t.Helper()
	if got := ids(query(t, state, rpc.JournalParams{})); !slices.Equal(got, want) {
		t.Fatalf("the journal holds %q, want %q", got, want)
	}
}

func appendRaw(t *testing.T, state, text string) {
	t.Helper()
	all, _ := segments(folder(state))
	file, err := os.OpenFile(all[len(all)-1].path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteString(text); err != nil {
		t.Fatal(err)
	}
}

func TestAnEventComesBackWholeWithinASecondAndNoTimerIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state, cost := t.TempDir(), 0.25
		event := rpc.Event{
			Type: rpc.EventAttempt, Time: noon, Request: "r", Class: "server", Message: "<b>\n\"é\"", Notes: []string{"n"},
			Usage: &rpc.Usage{Input: 3, Cost: &cost}, Evidence: &rpc.Evidence{Host: "h", Headers: map[string]string{"a": "b"}},
		}
		j := Open(state, nil)
		j.Record(event)
		j.Record(rpc.Event{Type: rpc.EventDone, Demo: true})
		expect(t, state)
		time.Sleep(time.Second / 2)
		synctest.Wait()
		if got := query(t, state, rpc.JournalParams{}); !reflect.DeepEqual(got, []rpc.Event{event}) {
			t.Errorf("got %+v", got)
		}
		if j.timer != nil {
			t.Error("an idle journal has a timer")
		}
	})
}

func TestFilters(t *testing.T) {
	state := t.TempDir()
	j := Open(state, nil)
	odd := "a\"b\\<é>\u2028"
	for _, event := range []rpc.Event{
		{Type: rpc.EventAttempt, Time: noon, Request: "1", Session: "s", Target: "a/m", Class: "auth"},
		{Type: rpc.EventFailover, Time: noon.Add(time.Minute), Request: "11", Session: "s2", Target: "ab/m", Next: "a/m", Class: "quota"},
		// The clock is set back, and text poses as members.
		{Type: rpc.EventDone, Time: noon.Add(-time.Hour), Request: "2", Session: odd, Target: "a/m2", Message: `"class":"auth"`},
		{Type: rpc.EventAttempt, Time: noon.Add(time.Hour).In(time.FixedZone("", -9*3600)), Request: "3", Route: "a",
			Evidence: &rpc.Evidence{Headers: map[string]string{"class": "auth", "target": "a/m"}}},
	} {
		j.Record(event)
	}
	j.Close()
	for _, c := range []struct {
		params rpc.JournalParams
		want   string
	}{
		{rpc.JournalParams{}, "1 11 2 3"},
		{rpc.JournalParams{Limit: 2}, "2 3"},
		{rpc.JournalParams{Request: "1"}, "1"},
		{rpc.JournalParams{Session: "s"}, "1"},
		{rpc.JournalParams{Session: odd}, "2"},
		{rpc.JournalParams{Target: "a/m"}, "1"},
		{rpc.JournalParams{Target: "a"}, "1 2"},
		{rpc.JournalParams{Class: "auth"}, "1"},
		{rpc.JournalParams{Class: AnyClass}, "1 11"},
		{rpc.JournalParams{Types: []rpc.EventType{rpc.EventDone, rpc.EventFailover}}, "11 2"},
		{rpc.JournalParams{Since: noon}, "1 11 3"},
		{rpc.JournalParams{Until: noon}, "1 2"},
		{rpc.JournalParams{Since: noon.Add(time.Second), Until: noon.Add(time.Minute)}, "11"},
		{rpc.JournalParams{Target: "a", Class: "quota"}, ""},
	} {
		if got := strings.Join(ids(query(t, state, c.params)), " "); got != c.want {
			t.Errorf("%+v finds %q, want %q", c.params, got, c.want)
		}
	}
}

func TestDamageCostsOnlyTheDamagedLine(t *testing.T) {
	for name, damage := range map[string]string{
		"torn":      `{"type":"done","request":"to`,
		"zeros":     strings.Repeat("\x00", 5000),
		"endless":   strings.Repeat("x", 3*blockSize+7),
		"not event": "null\n[]\n{}\n\n",
	} {
		t.Run(name, func(t *testing.T) {
			state := t.TempDir()
			write(Open(state, nil), "before")
			appendRaw(t, state, damage)
			expect(t, state, "before")
			write(Open(state, nil), "after")
			expect(t, state, "before", "after")
			forward := newReader(state, rpc.JournalParams{}, func(rpc.Event) error { return nil })
			if _, err := forward.showAfter(nil); err != nil || forward.shown != 2 {
				t.Errorf("reading forward finds %d events (%v)", forward.shown, err)
			}
		})
	}
}

func TestMemoryDoesNotGrowWithTheLimit(t *testing.T) {
	const count, size = 4000, 4 << 10 // 16 MB
	state := t.TempDir()
	j := Open(state, nil)
	for i := range count {
		j.Record(rpc.Event{Type: rpc.EventDone, Attempt: i, Message: strings.Repeat("x", size)})
	}
	j.Close()
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, next := heap(), 10
	shown, err := Each(state, rpc.JournalParams{Limit: count - next}, func(event rpc.Event) error {
		if event.Attempt != next {
			return fmt.Errorf("got event %d, want %d", event.Attempt, next)
		}
		next++
		if next%1000 == 11 && heap()-before > 4*blockSize {
			return fmt.Errorf("%d bytes are held at event %d", heap()-before, next)
		}
		return nil
	})
	if err != nil || shown != count-10 {
		t.Errorf("%d events were shown (%v)", shown, err)
	}
}

func TestARequestIsReadBackOnlyToItsStart(t *testing.T) {
	state := t.TempDir()
	j := Open(state, nil)
	write(j, "r")
	j.Record(rpc.Event{Type: rpc.EventStarted, Request: "r"})
	write(j, "other", "r")
	if got := query(t, state, rpc.JournalParams{Request: "r"}); len(got) != 2 || got[0].Type != rpc.EventStarted {
		t.Errorf("got %+v", got)
	}
}

func TestSizeIsBoundedAndOtherFilesAreLeftAlone(t *testing.T) {
	state := t.TempDir()
	j := Open(state, nil)
	j.store.segmentSize, j.store.totalSize = 1000, 5000
	write(j, "first")
	newer := filepath.Join(folder(state), "events-v2-0000000000000001.jsonl")
	if err := os.WriteFile(newer, []byte(`{"type":"done","request":"v2"}`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var written []string
	for i := range 200 {
		written = append(written, fmt.Sprint(i))
		write(j, written[i])
	}
	all, _ := segments(folder(state))
	var size int64
	for _, s := range all {
		info, _ := os.Stat(s.path)
		size += info.Size()
	}
	kept := ids(query(t, state, rpc.JournalParams{}))
	if size > 5000 || size < 3000 || !slices.Equal(kept, written[200-len(kept):]) {
		t.Errorf("%d bytes hold %q", size, kept)
	}
	if _, err := os.Stat(newer); err != nil {
		t.Errorf("a newer Belay's file: %v", err)
	}
}

func TestAHugeEventIsCutAndItsOriginalIsNot(t *testing.T) {
	state, huge := t.TempDir(), strings.Repeat("\x01", 1<<20)
	event := rpc.Event{
		Type:     rpc.EventAttempt,
		Request:  "r",
		Session:  huge,
		Route:    huge,
		Message:  huge,
		Notes:    []string{huge},
		Evidence: &rpc.Evidence{Body: huge},
	}
	j := Open(state, nil)
	j.Record(event)
	j.Close()
	expect(t, state, "r")
	if event.Evidence.Body != huge || event.Notes[0] != huge {
		t.Error("an event that others read too was changed")
	}
}

func TestTwoDaemonsShareAJournal(t *testing.T) {
	const each = 4000 // several blocks and segments
	state := t.TempDir()
	var writers sync.WaitGroup
	for _, name := range []string{"old", "new"} {
		writers.Go(func() {
			j := Open(state, func(warning string) { t.Error(warning) })
			j.store.segmentSize = 3 * blockSize / 2
			for i := range each {
				j.Record(rpc.Event{Type: rpc.EventDone, Session: name, Attempt: i, Message: strings.Repeat("x", i%200)})
				if i%50 == 0 {
					j.Flush()
				}
			}
			j.Close()
		})
	}
	writers.Wait()
	for _, name := range []string{"old", "new"} {
		events := query(t, state, rpc.JournalParams{Session: name, Limit: 2 * each})
		if len(events) != each || !slices.IsSortedFunc(events, func(a, b rpc.Event) int { return a.Attempt - b.Attempt }) {
			t.Errorf("%s has %d events, want %d in order", name, len(events), each)
		}
	}
}

func TestAnUnwritableDiskWarnsOnceAndRecovers(t *testing.T) {
	state := t.TempDir()
	// A file in the folder's place stops root too, as permissions would not.
	if err := os.WriteFile(folder(state), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	var j *Journal
	var warnings []string
	j = Open(state, func(warning string) {
		warnings = append(warnings, warning)
		j.Record(rpc.Event{Type: rpc.EventNotice, Message: warning})
	})
	write(j, "a")
	write(j, "b")
	os.Remove(folder(state))
	write(j, "c")
	events := query(t, state, rpc.JournalParams{})
	if len(warnings) != 1 || !strings.Contains(warnings[0], folder(state)) {
		t.Errorf("warnings: %q", warnings)
	}
	if len(events) != 2 || !strings.HasPrefix(events[0].Message, "Up to 3 ") || events[1].Request != "c" {
		t.Errorf("after recovery: %+v", events)
	}

	os.RemoveAll(state)
	write(j, "d")
	expect(t, state, "d")
}

func TestAStuckDiskDropsEventsAndSaysHowMany(t *testing.T) {
	state, warned := t.TempDir(), make(chan string, 1)
	j := Open(state, func(warning string) { warned <- warning })
	j.writing.Lock()
	for range queueLimit + 7 {
		j.Record(done("r"))
	}
	j.writing.Unlock()
	j.Close()
	if warning := <-warned; !strings.Contains(warning, " 7 events") {
		t.Error(warning)
	}
	if got := query(t, state, rpc.JournalParams{Types: []rpc.EventType{rpc.EventNotice}}); len(got) != 1 {
		t.Errorf("the gap is marked by %+v", got)
	}
}

func TestFollowShowsEachMatchOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := t.TempDir()
		j := Open(state, nil)
		j.store.segmentSize = 400
		write(j, "too old", "1")
		appendRaw(t, state, `{"type":"done","request":"2","tar`)

		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		shown := make(chan string, 100)
		go func() {
			_ = Follow(ctx, state, rpc.JournalParams{Target: "a", Limit: 1}, func(event rpc.Event) error {
				shown <- event.Request
				return nil
			})
		}()
		next := func(want string) {
			t.Helper()
			time.Sleep(time.Second)
			var got []string
			for synctest.Wait(); len(shown) > 0; {
				got = append(got, <-shown)
			}
			if strings.Join(got, " ") != want {
				t.Fatalf("shown %q, want %q", got, want)
			}
		}
		next("1")
		appendRaw(t, state, `get":"a/m"}`+"\n")
		j.Record(rpc.Event{Type: rpc.EventDone, Request: "other", Target: "b/m"})
		write(j, "3", "4")
		write(j, "5", "6")
		next("2 3 4 5 6")
		os.RemoveAll(folder(state))
		next("")
		write(j, "7", "8")
		next("7 8")
		all, _ := segments(folder(state))
		_ = os.Truncate(all[0].path, 0)
		write(j, "9")
		next("9")
	})
}
