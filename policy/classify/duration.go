package classify

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// maxWait is where a stated wait saturates, so that no sum with one overflows.
const maxWait = 366 * 24 * time.Hour

// A bare number from here up is a time in Unix seconds or milliseconds, not a length.
const (
	epochSeconds      = 1e9
	epochMilliseconds = 1e12
)

var units = map[string]time.Duration{}

func init() {
	for length, names := range map[time.Duration]string{
		time.Nanosecond:    "ns",
		time.Microsecond:   "us µs",
		time.Millisecond:   "ms msec millis millisecond milliseconds 毫秒",
		time.Second:        "s sec secs second seconds segundo segundos seconde secondes sekunde sekunden сек секунд секунды 秒 秒钟 초",
		time.Minute:        "m min mins minute minutes minuto minutos minuten мин минут минуты 分 分钟 분",
		time.Hour:          "h hr hrs hour hours hora horas heure heures stunde stunden 小时 時間",
		24 * time.Hour:     "d day days 天",
		7 * 24 * time.Hour: "week weeks",
	} {
		for name := range strings.FieldsSeq(names) {
			units[name] = length
		}
	}
}

// waitOf reads a value of any form: a number of units, an epoch time, "6m0s" or a date.
func waitOf(value string, unit time.Duration, now time.Time) time.Duration {
	value = strings.TrimSpace(value)
	if when, ok := leadingTime(value, nil); ok {
		return until(when, now)
	}
	if length, _ := leadingDuration(strings.ToLower(value)); length > 0 {
		return length
	}
	number, rest := leadingNumber(value)
	if rest != "" && !strings.ContainsRune(",;}]\"'\\ \n", rune(rest[0])) {
		return 0
	}
	switch {
	case number >= epochMilliseconds:
		return scaled(number-float64(now.UnixMilli()), time.Millisecond)
	case number >= epochSeconds && unit == time.Second:
		return scaled(number*1000-float64(now.UnixMilli()), time.Millisecond)
	}
	return scaled(number, unit)
}

func scaled(number float64, unit time.Duration) time.Duration {
	return time.Duration(math.Round(min(max(number*float64(unit), 0), float64(maxWait))))
}

func until(when, now time.Time) time.Duration { return min(max(when.Sub(now), 0), maxWait) }

// leadingNumber reads digits with an optional fraction. Without any, rest is text.
func leadingNumber(text string) (number float64, rest string) {
	rest = strings.TrimLeft(text, "0123456789")
	if len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]) {
		rest = strings.TrimLeft(rest[1:], "0123456789")
	}
	// Out of range it is infinite, which saturates like any other large number.
	number, _ = strconv.ParseFloat(text[:len(text)-len(rest)], 64)
	return number, rest
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// leadingDuration reads lower-case text such as "644ms", "8h44m7s" or "1 hour and 5 minutes".
func leadingDuration(text string) (total time.Duration, rest string) {
	rest = text
	for smallest := maxWait; ; {
		next := strings.TrimPrefix(strings.TrimLeft(rest, " ,"), "and ")
		number, afterNumber := leadingNumber(next)
		unit, afterUnit := leadingUnit(strings.TrimPrefix(afterNumber, " "))
		if afterNumber == next || unit == 0 || unit >= smallest {
			return total, rest
		}
		total, rest, smallest = min(total+scaled(number, unit), maxWait), strings.TrimPrefix(afterUnit, "(s)"), unit
	}
}

// leadingUnit is the longest unit that text begins with, unless it is only the start of a word.
func leadingUnit(text string) (time.Duration, string) {
	for n := min(len(text), len("секунды")); n > 0; n-- {
		if unit := units[text[:n]]; unit > 0 && (n == len(text) || text[n] < 'a' || text[n] > 'z') {
			return unit, text[n:]
		}
	}
	return 0, text
}

// leadingTime reads an HTTP date, or an ISO one with "T", a space or "at" before
// its time. One that names no zone is in assumed, or is not read if that is nil.
func leadingTime(text string, assumed *time.Location) (time.Time, bool) {
	if len(text) < len("2006-01-02 15:04") {
		return time.Time{}, false
	}
	text = strings.ToUpper(text[:min(len(text), 48)])
	if !isDigit(text[0]) {
		if end := strings.Index(text, " GMT"); end > 0 {
			text = text[:end+len(" GMT")]
		}
		when, err := http.ParseTime(text)
		return when, err == nil
	}
	if len(text) < len("2006-01-02 15:04") || text[4] != '-' {
		return time.Time{}, false
	}
	date, clock := text[:len(time.DateOnly)], strings.TrimLeft(text[len(time.DateOnly):], " AT")
	zone := strings.TrimLeft(clock, "0123456789:.")
	clock = strings.TrimRight(clock[:len(clock)-len(zone)], ".")
	if len(clock) == len("15:04") {
		clock += ":00"
	}
	location := leadingZone(strings.TrimLeft(zone, " ("), assumed)
	if location == nil {
		return time.Time{}, false
	}
	when, err := time.ParseInLocation(time.DateTime, date+" "+clock, location)
	return when, err == nil
}

func leadingZone(text string, assumed *time.Location) *time.Location {
	offset := strings.TrimPrefix(strings.TrimPrefix(text, "UTC"), "GMT")
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if len(offset) >= len(layout) {
			if when, err := time.Parse(layout, offset[:len(layout)]); err == nil {
				_, seconds := when.Zone()
				return time.FixedZone("", seconds)
			}
		}
	}
	switch {
	case strings.HasPrefix(offset, "+8"):
		return chinaTime
	case offset != text || strings.HasPrefix(text, "Z"):
		return time.UTC
	}
	return assumed
}

var chinaTime = time.FixedZone("", 8*60*60)
