package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
)

// A few definitions that each use the next one twice would expand without
// practical end, so references are followed only within these limits.
const (
	maxReferences = 1024
	maxNesting    = 16
	maxInlined    = 256 << 10
)

// references follows $ref within one schema.
type references struct {
	root              rawjson.Value
	open              []string
	followed, inlined int
}

// follow visits the target of schema's $ref, unless it has none, leads outside
// the schema, is recursive or is over the limits.
func (r *references) follow(schema rawjson.Value, visit func(target rawjson.Value)) {
	pointer, local := strings.CutPrefix(schema.Get("$ref").Str(), "#/")
	if !local || slices.Contains(r.open, pointer) ||
		len(r.open) == maxNesting || r.followed == maxReferences || r.inlined > maxInlined {
		return
	}
	target := r.root
	for step := range strings.SplitSeq(pointer, "/") {
		if index, err := strconv.Atoi(step); err == nil && target.Kind() == rawjson.Array {
			target = target.At(index)
		} else {
			target = target.Get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	r.followed++
	r.inlined += len(target.Raw())
	r.open = append(r.open, pointer)
	visit(target)
	r.open = r.open[:len(r.open)-1]
}
