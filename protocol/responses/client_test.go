package responses_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/wiretest"
	"github.com/belay-llm/belay/protocol/sse"
)

type object = map[string]any

// client accumulates a stream, and rejects whatever one of OpenAI's SDKs or Codex would reject or misread.
type client struct {
	seen     wiretest.Seen
	id       any
	sequence int
	items    []*clientItem
	taken    map[string]bool
}

type clientItem struct {
	id, kind string
	done     bool
	// parts holds the type of each part, by the name of its index.
	parts map[string][]any
}

func accumulate(frames []sse.Event) (wiretest.Seen, error) {
	c := client{sequence: -1, taken: map[string]bool{}}
	for _, frame := range frames {
		if err := c.read(frame); err != nil {
			return c.seen, fmt.Errorf("%w at %s", err, frame.Data)
		}
	}
	if c.seen.Message == nil {
		return c.seen, errors.New("no final event")
	}
	return c.seen, nil
}

func (c *client) read(frame sse.Event) error {
	event, err := wiretest.Decode(frame.Data)
	if err != nil || frame.Name == "" || c.seen.Message != nil || (c.id == nil) != (frame.Name == "response.created") {
		return errors.New("an event is nameless, not JSON or out of order")
	}
	if n := wiretest.Index(event, "sequence_number"); n >= 0 {
		if n <= c.sequence {
			return errors.New("the sequence goes back")
		}
		c.sequence = n
	}
	switch name := strings.TrimPrefix(frame.Name, "response."); name {
	case "created", "in_progress", "completed", "incomplete":
		return c.readSnapshot(name, wiretest.Field(event, "response"))
	case "output_item.added":
		return c.add(event)
	case "output_item.done",
		"content_part.added",
		"content_part.done",
		"reasoning_summary_part.added",
		"reasoning_summary_part.done",
		"output_text.delta",
		"output_text.done",
		"refusal.delta",
		"refusal.done",
		"reasoning_text.delta",
		"reasoning_text.done",
		"reasoning_summary_text.delta",
		"reasoning_summary_text.done",
		"function_call_arguments.delta",
		"custom_tool_call_input.delta":
		return c.readItem(name, event)
	}
	return nil
}

func (c *client) readSnapshot(name string, response object) error {
	if name == "created" {
		c.id = response["id"]
	}
	output, listed := response["output"].([]any)
	if id, _ := response["id"].(string); id == "" || id != c.id || !listed || len(output) != len(c.items) {
		return errors.New("a snapshot has another id or output")
	}
	if name == "created" || name == "in_progress" {
		return nil
	}
	for _, item := range c.items {
		if !item.done {
			return errors.New("an item was never done")
		}
	}
	if wiretest.Field(response, "usage")["total_tokens"] == nil {
		return errors.New("no usage")
	}
	c.seen.Message, _ = json.Marshal(response)
	return nil
}

func (c *client) add(event object) error {
	item := wiretest.Field(event, "item")
	id, _ := item["id"].(string)
	kind, _ := item["type"].(string)
	if wiretest.Index(event, "output_index") != len(c.items) || id == "" || c.taken[id] {
		return errors.New("an item is out of order or has no id of its own")
	}
	c.items, c.taken[id] = append(c.items, &clientItem{id: id, kind: kind, parts: map[string][]any{}}), true
	return nil
}

func (c *client) readItem(name string, event object) error {
	index := wiretest.Index(event, "output_index")
	if index < 0 || index >= len(c.items) || c.items[index].done {
		return errors.New("the item is not open")
	}
	item, final := c.items[index], wiretest.Field(event, "item")
	item.done = name == "output_item.done"
	if item.done {
		if final["id"] != item.id || final["type"] != item.kind {
			return errors.New("the item changed")
		}
		input := cmp.Or(final["arguments"], final["input"])
		if item.kind == "function_call" || item.kind == "custom_tool_call" {
			c.seen.Calls = append(c.seen.Calls, fmt.Sprintf("%v%v", final["name"], input))
		}
		return nil
	}
	if event["item_id"] != item.id {
		return errors.New("the item's id changed")
	}
	if strings.Contains(name, "_call_") {
		return nil
	}
	return c.readPart(item, name, event)
}

func (c *client) readPart(item *clientItem, name string, event object) error {
	key, kind := "content_index", strings.TrimPrefix(strings.Split(name, ".")[0], "reasoning_summary_")
	if strings.Contains(name, "summary") {
		key, kind = "summary_index", "summary_"+kind
	}
	index, parts := wiretest.Index(event, key), item.parts[key]
	part := wiretest.Field(event, "part")
	if strings.HasSuffix(kind, "_part") && key == "content_index" &&
		!slices.Contains([]any{"output_text", "refusal", "reasoning_text"}, part["type"]) {
		return nil
	}
	switch {
	case strings.HasSuffix(name, ".added") && index == len(parts):
		item.parts[key] = append(parts, part["type"])
	case strings.HasSuffix(name, ".added") || index < 0 || index >= len(parts):
		return errors.New("a part is out of order")
	case !strings.HasSuffix(kind, "_part") && parts[index] != kind:
		return errors.New("a delta does not suit its part")
	case name == "output_text.delta" || name == "refusal.delta":
		c.seen.Shown += event["delta"].(string)
	}
	return nil
}
