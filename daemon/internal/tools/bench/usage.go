package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// usage is what a process and its descendants have taken. It is read from /proc, so it is zero but on Linux.
type usage struct {
	cpu            time.Duration
	resident, peak kilobytes
}

type kilobytes int

func (k kilobytes) String() string {
	if k == 0 {
		return "n/a"
	}
	return fmt.Sprintf("%.1f", float64(k)*1024/1e6)
}

func (p *process) usage() (total usage) {
	for _, pid := range family(p.cmd.Process.Pid) {
		for _, schedule := range eachThread(pid, "schedstat") {
			total.cpu += time.Duration(leadingNumber(schedule))
		}
		status := fmt.Sprintf("/proc/%d/status", pid)
		total.resident += kilobytes(leadingNumber(field(status, "VmRSS")))
		total.peak += kilobytes(leadingNumber(field(status, "VmHWM")))
	}
	return total
}

func family(pid int) []int {
	members := []int{pid}
	for _, children := range eachThread(pid, "children") {
		for child := range strings.FieldsSeq(children) {
			if pid := leadingNumber(child); pid > 0 {
				members = append(members, family(pid)...)
			}
		}
	}
	return members
}

func eachThread(pid int, file string) (contents []string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", pid, file)) // the pattern is well formed
	for _, path := range paths {
		if content, err := os.ReadFile(path); err == nil {
			contents = append(contents, string(content))
		}
	}
	return contents
}

// field is the value of a file's first line of "name: value", or "".
func field(path, name string) string {
	content, _ := os.ReadFile(path) // a missing file has no fields
	for line := range strings.Lines(string(content)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func leadingNumber(text string) int {
	digits, _, _ := strings.Cut(text, " ")
	number, _ := strconv.Atoi(digits) // 0 stands for unknown
	return number
}

func processorName() string { return cmp.Or(field("/proc/cpuinfo", "model name"), "Unknown processor") }
