package anthropic_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/belay-llm/belay/protocol/internal/wiretest"
	"github.com/belay-llm/belay/protocol/sse"
)

type object = map[string]any

// client accumulates a stream, and rejects whatever one of Anthropic's SDKs would reject or misread.
type client struct {
	seen    wiretest.Seen
	message object
	blocks  []object
	inputs  map[int]string // by the index of each open block
	stopped bool
}

func accumulate(frames []sse.Event) (wiretest.Seen, error) {
	c := client{inputs: map[int]string{}, blocks: []object{}}
	for _, frame := range frames {
		if err := c.read(frame); err != nil {
			return c.seen, fmt.Errorf("%w at %s", err, frame.Data)
		}
	}
	if !c.stopped {
		return c.seen, errors.New("no message_stop")
	}
	c.message["content"] = c.blocks
	c.seen.Message, _ = json.Marshal(c.message)
	return c.seen, nil
}

func (c *client) read(frame sse.Event) error {
	event, err := wiretest.Decode(frame.Data)
	if err != nil || frame.Name == "" || c.stopped {
		return errors.New("an event is nameless, not JSON or late")
	}
	switch frame.Name {
	case "message_start":
		message := wiretest.Field(event, "message")
		if c.message != nil || wiretest.Field(message, "usage") == nil || message["content"] == nil {
			return errors.New("a second or incomplete start")
		}
		c.message = message
	case "content_block_start", "content_block_delta", "content_block_stop":
		return c.readBlock(frame.Name, event)
	case "message_delta":
		delta, usage := wiretest.Field(event, "delta"), wiretest.Field(event, "usage")
		if c.message == nil || len(c.inputs) > 0 || delta["stop_reason"] == nil || usage["output_tokens"] == nil {
			return errors.New("an early or incomplete message_delta")
		}
		c.message["stop_reason"], c.message["stop_sequence"] = delta["stop_reason"], delta["stop_sequence"]
		maps.Copy(wiretest.Field(c.message, "usage"), usage)
	case "message_stop":
		c.stopped = c.message["stop_reason"] != nil
	}
	return nil
}

func (c *client) readBlock(name string, event object) error {
	index := wiretest.Index(event, "index")
	if name == "content_block_start" {
		if c.message == nil || index != len(c.blocks) {
			return errors.New("a block is out of order")
		}
		c.blocks, c.inputs[index] = append(c.blocks, wiretest.Field(event, "content_block")), ""
		return nil
	}
	input, open := c.inputs[index]
	if !open {
		return errors.New("the block is not open")
	}
	block, delta := c.blocks[index], wiretest.Field(event, "delta")
	if name == "content_block_stop" {
		delete(c.inputs, index)
		if input != "" {
			block["input"], _ = wiretest.Decode(input)
		}
		if block["type"] == "tool_use" {
			c.seen.Calls = append(c.seen.Calls, fmt.Sprint(block["name"])+input)
		}
		return nil
	}
	switch delta["type"] {
	case "text_delta", "thinking_delta":
		kind := block["type"].(string)
		before, begun := block[kind].(string)
		more, sound := delta[kind].(string)
		if !begun || !sound || delta["type"] != kind+"_delta" {
			return errors.New("a delta does not suit its block")
		}
		block[kind] = before + more
		if kind == "text" {
			c.seen.Shown += more
		}
	case "signature_delta":
		block["signature"] = delta["signature"]
	case "input_json_delta":
		c.inputs[index] += delta["partial_json"].(string)
	}
	return nil
}
