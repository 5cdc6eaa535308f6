package journal

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/protocol/rpc"
)

// Clients and providers choose these texts, so one event could otherwise push all others out.
const (
	nameLimit = 512
	textLimit = 16 << 10
	noteLimit = 32
)

// encode makes a line of each event, after one that admits to any lost before.
func encode(events []rpc.Event, lost int) []byte {
	lines := bytes.NewBuffer(make([]byte, 0, 320*len(events)))
	encoder := newEncoder(lines)
	if lost > 0 {
		_ = encoder.Encode(rpc.Event{ // cannot fail where the next event does not
			Type: rpc.EventNotice, Topic: rpc.TopicStorage, Time: events[0].Time.UTC(),
			Message: fmt.Sprintf("Up to %d earlier events could not be recorded.", lost),
		})
	}
	for i := range events {
		trim(&events[i])
		_ = encoder.Encode(&events[i]) // an event that JSON cannot hold writes nothing
	}
	return lines.Bytes()
}

func newEncoder(into *bytes.Buffer) *json.Encoder {
	encoder := json.NewEncoder(into)
	encoder.SetEscapeHTML(false)
	return encoder
}

// trim bounds an event, without changing anything that it shares with other readers.
func trim(event *rpc.Event) {
	event.Time = event.Time.UTC()
	for _, name := range []*string{&event.Session, &event.Route, &event.Target, &event.Next, &event.Client, &event.ProviderRequestID} {
		*name = safe.Truncate(*name, nameLimit)
	}
	event.Message = safe.Truncate(event.Message, textLimit)
	if len(event.Notes) > 0 {
		notes := make([]string, min(len(event.Notes), noteLimit))
		for i := range notes {
			notes[i] = safe.Truncate(event.Notes[i], nameLimit)
		}
		event.Notes = notes
	}
	if event.Evidence != nil {
		evidence := *event.Evidence
		evidence.Code = safe.Truncate(evidence.Code, nameLimit)
		evidence.Body = safe.Truncate(evidence.Body, textLimit)
		event.Evidence = &evidence
	}
}
