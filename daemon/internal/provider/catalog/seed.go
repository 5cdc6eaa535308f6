package catalog

import (
	_ "embed" // for the seed
	"iter"
	"strconv"
	"strings"

	"github.com/belay-llm/belay/protocol/rpc"
)

//go:generate go -C generate run . ../seed.tsv

// seed has a "[preset]" line over each preset's rows. It is searched where it
// lies, so it costs no time at start-up and no heap.
//
//go:embed seed.tsv
var seed string

// The columns of a row. A dash is unknown.
const (
	columnID = iota
	columnWindow
	columnDefaultOutput
	columnImages
	columnInput
	columnOutput
	columnCacheRead
	columnCacheWrite
)

func rows(presetName string) iter.Seq[string] {
	_, section, _ := strings.Cut(seed, "\n["+presetName+"]")
	section, _, _ = strings.Cut(section, "\n[")
	// A checkout on Windows may have changed the line ends, which parseRow trims.
	return strings.Lines(strings.TrimSpace(section))
}

// seeded finds a model's row by its id, else by its id without a date or a region.
func seeded(presetName, id string) (Model, bool) {
	wanted, alias := undated(id), ""
	for row := range rows(presetName) {
		rowID, _, _ := strings.Cut(row, "\t")
		if rowID == id {
			return parseRow(row), true
		}
		if rowID == wanted || alias == "" && strings.Contains(rowID, wanted) && undated(rowID) == wanted {
			alias = row
		}
	}
	if alias == "" {
		return Model{}, false
	}
	return parseRow(alias), true
}

func parseRow(row string) Model {
	cells := strings.Split(strings.TrimSpace(row), "\t")
	model := Model{NoImages: cells[columnImages] == "text"}
	model.ContextWindow, _ = strconv.Atoi(cells[columnWindow])
	model.Rules.DefaultOutput, _ = strconv.Atoi(cells[columnDefaultOutput])
	if input, output := dollars(cells[columnInput]), dollars(cells[columnOutput]); input != nil && output != nil {
		model.Price = &rpc.Price{
			Input: *input, Output: *output,
			CacheRead: dollars(cells[columnCacheRead]), CacheWrite: dollars(cells[columnCacheWrite]),
		}
	}
	return model
}

func dollars(cell string) *float64 {
	value, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		return nil
	}
	return &value
}
