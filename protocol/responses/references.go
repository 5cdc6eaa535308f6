package responses

import (
	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

// maxResolved bounds what references add, since many may name one large item.
const maxResolved = 64 << 20

var errForgotten = wire.Unsupported("an item_reference names an item that Belay does not remember, " +
	"as after a restart; send the items themselves, which the AI SDK does with store: false")

// Resolve puts the items that recall knows in the place of a call's references, so that any provider
// can take it. recall gives an item as the client was sent it, or "". It returns call if that changes nothing.
func (f Format) Resolve(call *llm.Call, recall func(id string) string) (*llm.Call, error) {
	edit, added := rawjson.Edit(call.Body), 0
	for _, item := range call.Body.Get("input").Items() {
		if kindOf(item) != itemReference {
			continue
		}
		if known := recall(idOf(item)); known != "" {
			edit.Replace(item, known)
			added += len(known)
		}
	}
	switch {
	case added == 0:
		return call, nil
	case added > maxResolved:
		return nil, &llm.FieldError{Field: "input", Problem: "refers to more than 64 MiB of items; send a shorter history"}
	}
	return f.Parse(edit.Bytes())
}
