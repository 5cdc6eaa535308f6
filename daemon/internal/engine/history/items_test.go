package history

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/responses"
)

func TestItemsAreKeptWithinTheirBoundAndOnlyIfTheClientMayReferToThem(t *testing.T) {
	var items Items
	answer := func(fields, id string) {
		call, _ := responses.Format{}.Parse([]byte(`{"model":"m","input":"Hi"` + fields + "}"))
		items.Remember(call, fmt.Appendf(nil, `{"output":[{"id":%q,"text":%q}]}`, id, strings.Repeat("a", itemBytes/10)))
	}
	for i := range 12 {
		answer("", fmt.Sprint(i))
	}
	answer(`,"store":false`, "private")
	for id, kept := range map[string]bool{"0": false, "2": false, "3": true, "11": true, "private": false} {
		if got := items.Recall(id) != ""; got != kept {
			t.Errorf("item %s is kept: %v", id, got)
		}
	}
}
