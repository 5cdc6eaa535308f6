package cli

import (
	"testing"
	"time"
)

func TestParseMoment(t *testing.T) {
	now := time.Date(2026, 12, 10, 15, 0, 0, 0, time.FixedZone("", 2*3600))
	for text, want := range map[string]string{
		"90s":                         "12-10 14:58:30",
		"2h ago":                      "12-10 13:00:00",
		"-15m":                        "12-10 14:45:00",
		"7d":                          "12-03 15:00:00",
		"1d 12h":                      "12-09 03:00:00",
		"9:30":                        "12-10 09:30:00",
		"Yesterday":                   "12-09 00:00:00",
		"2026-12-01":                  "12-01 00:00:00",
		"2026-12-01 14:30":            "12-01 14:30:00",
		"2026-12-01T14:30:05-05:00":   "12-01 21:30:05",
		"2026-12-01 14:30:05.250 UTC": "12-01 16:30:05",
	} {
		first, _, err := parseMoment(text, now)
		if got := first.In(now.Location()).Format("01-02 15:04:05"); err != nil || got != want {
			t.Errorf("%q is %s (%v), want %s", text, got, err, want)
		}
	}
	if _, last, _ := parseMoment("2026-12-01", now); last.Format(time.DateTime) != "2026-12-01 23:59:59" {
		t.Errorf("a day ends at %v", last)
	}
	for _, text := range []string{"5", "soon", "d", "1.5d", "25:00", "2026-13-01", "--5m", "999999999d"} {
		if _, _, err := parseMoment(text, now); err == nil {
			t.Errorf("%q was taken for a time", text)
		}
	}
}
