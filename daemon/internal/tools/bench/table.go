package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
)

// table is Markdown, with a note below it for each failure of a peer.
type table struct {
	run   *run
	width int
	notes []string
}

func (r *run) table(caption string, columns ...any) *table {
	t := &table{run: r, width: len(columns)}
	fmt.Fprintf(r.out, "\n%s\n\n", caption)
	t.row(columns...)
	fmt.Fprintln(r.out, "|---|"+strings.Repeat("--:|", len(columns)-1))
	return t
}

func (t *table) row(cells ...any) {
	for _, cell := range cells {
		if duration, ok := cell.(time.Duration); ok {
			cell = milliseconds(duration)
		}
		fmt.Fprintf(t.run.out, "| %v ", cell)
	}
	fmt.Fprintln(t.run.out, strings.Repeat("| ", t.width-len(cells))+"|")
}

// excuse notes a peer's failure. Any other is returned.
func (t *table) excuse(g gateway, err error) error {
	if err == nil {
		return nil
	}
	if !g.peer {
		return fmt.Errorf("%s: %w", g.name, err)
	}
	t.notes = append(t.notes, g.name+" failed: "+safe.Line(err.Error()))
	return nil
}

// fill adds a row for each gateway, and ends the table.
func (t *table) fill(gateways []gateway, measure func(gateway) ([]any, error)) error {
	for _, g := range gateways {
		cells, err := measure(g)
		if err := t.excuse(g, err); err != nil {
			return err
		}
		if err != nil {
			cells = []any{"fails"}
		}
		t.row(append([]any{g.name}, cells...)...)
	}
	t.end()
	return nil
}

func (t *table) end() {
	for _, note := range t.notes {
		fmt.Fprintf(t.run.out, "\n%s\n", note)
	}
}

// milliseconds keeps about three digits.
func milliseconds(d time.Duration) string {
	decimals := 0
	switch {
	case d < 10*time.Millisecond:
		decimals = 2
	case d < 100*time.Millisecond:
		decimals = 1
	}
	return strconv.FormatFloat(d.Seconds()*1e3, 'f', decimals, 64)
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
