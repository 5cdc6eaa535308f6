package history

import (
	"bytes"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/responses"
	"github.com/belay-llm/belay/protocol/sse"
)

const itemBytes = 8 << 20

// Items remembers the output that Responses clients were sent, because some
// send only its ids on the next turn, and only one account could look those up.
type Items struct{ memory }

// Resolve puts the items that it remembers in the place of a call's references.
func (m *Items) Resolve(call *llm.Call) (*llm.Call, error) {
	if call.Protocol != llm.Responses {
		return call, nil
	}
	return responses.Format{}.Resolve(call, m.Recall)
}

// Remember keeps the output of the response that answers a call.
func (m *Items) Remember(call *llm.Call, response []byte) {
	if mayBeReferredTo(call) {
		m.rememberAll(gjson.GetBytes(response, "output"))
	}
}

// Watch has a stream's output remembered before its client hears of the end.
func (m *Items) Watch(call *llm.Call, writer llm.StreamWriter) llm.StreamWriter {
	if !mayBeReferredTo(call) {
		return writer
	}
	return watchedWriter{writer, m}
}

func mayBeReferredTo(call *llm.Call) bool {
	return call.Protocol == llm.Responses && call.Body.Get("store").Raw() != "false"
}

func (m *Items) rememberAll(output gjson.Result) {
	for _, item := range output.Array() {
		m.remember(item.Get("id").Str, item.Raw, itemBytes)
	}
}

type watchedWriter struct {
	llm.StreamWriter
	items *Items
}

func (w watchedWriter) Relay(dst []byte, frame sse.Event) []byte {
	if frame.Name == "response.completed" || frame.Name == "response.incomplete" {
		w.items.rememberAll(gjson.Get(frame.Data, "response.output"))
	}
	return w.StreamWriter.Relay(dst, frame)
}

func (w watchedWriter) Write(dst []byte, event llm.Event) []byte {
	dst = w.StreamWriter.Write(dst, event)
	if event.Kind == llm.Finish {
		lastEvent := dst[bytes.LastIndex(dst, []byte("\ndata: "))+1:]
		w.items.rememberAll(gjson.GetBytes(bytes.TrimPrefix(lastEvent, []byte("data: ")), "response.output"))
	}
	return dst
}
