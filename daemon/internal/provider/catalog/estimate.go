package catalog

import (
	"slices"
)

// nearestEarlier finds the row that stands in for a model that has none: the latest of its line
// that is no newer. For a new line it takes the family's most alike, latest and then dearest,
// since a spend cap had better bite early. It returns "" for a name that is like no row's.
func nearestEarlier(presetNames, id string) (nearest row) {
	wanted := parseName(id)
	var best []float64
	for r := range rows(presetNames) {
		if !r.mayBeOf(wanted.family) {
			continue
		}
		other, price := parseName(r.id()), r.price(columnPrice)
		if price == nil || !other.mayPrecede(wanted) {
			continue
		}
		// Of two snapshots that rank alike, the first in the seed has no date.
		rank := []float64{other.likeness(wanted), other.version, price.Output}
		if slices.Compare(rank, best) > 0 {
			nearest, best = r, rank
		}
	}
	return nearest
}

func (n name) mayPrecede(later name) bool {
	if later.isAlias() {
		return n.sameLine(later) || n.family == later.family && makers[n.family] != ""
	}
	return n.family == later.family && n.version > 0 && n.version <= later.version
}

// likeness counts the words that two names share. A name of the same line beats any other.
func (n name) likeness(other name) (shared float64) {
	if n.sameLine(other) {
		return float64(len(other.words) + 1)
	}
	for _, word := range other.words {
		if slices.Contains(n.words, word) {
			shared++
		}
	}
	return shared
}
