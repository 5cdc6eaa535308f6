package doctor

import "strings"

const longestID = 200

// nearest finds the id that a mistyped one most likely means: the same in
// another case, a few edits away, or lacking a vendor's prefix, a date or a tag.
func nearest(typed string, ids []string) (best string, found bool) {
	typed = strings.ToLower(typed)
	tolerance := max(2, len(bare(typed))/3)
	least := 2*tolerance + 2
	for _, id := range ids {
		if len(id) > longestID {
			continue
		}
		// Edits count double, so that leaving out a prefix only breaks a tie.
		lower := strings.ToLower(id)
		score := min(2*edits(typed, lower), 2*edits(bare(typed), bare(lower))+1)
		if strings.HasPrefix(bare(lower), bare(typed)) {
			score = min(score, 3)
		}
		if score < least || found && score == least && len(id) < len(best) {
			best, least, found = id, score, true
		}
	}
	return best, found
}

func bare(id string) string { return id[strings.LastIndexByte(id, '/')+1:] }

// edits is the Levenshtein distance.
func edits(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
