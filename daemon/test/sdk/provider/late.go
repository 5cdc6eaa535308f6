package main

import (
	"io"
	"net/http"

	"github.com/belay-llm/belay/daemon/internal/provider/formats"
	"github.com/belay-llm/belay/protocol/llm"
)

// late drives the gateway's own writer as the gateway does once a stream has
// had no output for 275 s, which no test can wait for. The model "fails" ends in an error.
func late(protocol llm.Protocol) http.HandlerFunc {
	format := formats.Inbound(protocol)
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		call, err := format.Parse(body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		writer := format.NewWriter(call)
		stream := writer.KeepAlive(writer.KeepAlive(nil))
		if call.Model == "fails" {
			stream = writer.Fail(
				stream,
				&llm.Failure{Class: llm.ClassTimeout, Status: http.StatusGatewayTimeout, Message: "It timed out."},
			)
		} else {
			for _, event := range []llm.Event{{Kind: llm.Start, ID: "late"}, {Kind: llm.Text, Text: "At last."}, {Kind: llm.Finish}} {
				stream = writer.Write(stream, event)
			}
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write(stream)
	}
}
