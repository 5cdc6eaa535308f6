package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/display"
	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/protocol/rpc"
)

// chatPrinter is one of chat's output formats.
type chatPrinter interface {
	output(rpc.ProgressValue)
	event(rpc.Event)
	end(rpc.ChatResult, error) error
}

func newChatPrinter(format string) (chatPrinter, error) {
	switch format {
	case "text":
		return &textPrinter{terminal: isTerminal(os.Stdout)}, nil
	case "stream-json":
		return linePrinter{json.NewEncoder(display.JSONWriter{To: os.Stdout})}, nil
	}
	return nil, fmt.Errorf("--output-format is text or stream-json, not %q", format)
}

func chatErrorOf(err error) (data rpc.ChatError) {
	if failed, ok := errors.AsType[*client.Error](err); ok && failed.Reply.Data != nil {
		_ = json.Unmarshal(*failed.Reply.Data, &data) // without it, the message stands alone
	}
	return data
}

type textPrinter struct{ terminal, midLine bool }

func (p *textPrinter) output(value rpc.ProgressValue) {
	text := value.Text
	if p.terminal {
		text = safe.Block(text)
	}
	if text != "" {
		fmt.Print(text)
		p.midLine = !strings.HasSuffix(text, "\n")
	}
}

func (p *textPrinter) event(event rpc.Event) {
	if !isSetback(event) && event.Type != rpc.EventNotice {
		return
	}
	if p.terminal && p.midLine {
		fmt.Fprintln(os.Stderr)
		p.midLine = false
	}
	remark(display.EventLine(event))
}

func (p *textPrinter) end(_ rpc.ChatResult, err error) error {
	if p.midLine {
		fmt.Println()
	}
	if data := chatErrorOf(err); data.Target != "" {
		return fmt.Errorf("%s: %w\n%s", data.Target, err, data.Advice)
	}
	return err
}

// linePrinter writes events as they are, and output as lines of the types text, thinking, toolCall, result and error.
type linePrinter struct{ lines *json.Encoder }

func (p linePrinter) print(line any) {
	_ = p.lines.Encode(line) // a closed pipe ends the process by its signal
}

func (p linePrinter) event(event rpc.Event) { p.print(event) }

func (p linePrinter) output(value rpc.ProgressValue) {
	kind := "text"
	if value.Thinking != "" {
		kind = "thinking"
	} else if value.ToolCall != nil {
		kind = "toolCall"
	}
	p.print(struct {
		Type string `json:"type"`
		rpc.ProgressValue
	}{kind, value})
}

func (p linePrinter) end(result rpc.ChatResult, err error) error {
	if err != nil {
		p.print(struct {
			Type    string `json:"type"`
			Message string `json:"message"`
			rpc.ChatError
		}{"error", err.Error(), chatErrorOf(err)})
		return err
	}
	p.print(struct {
		Type string `json:"type"`
		rpc.ChatResult
	}{"result", result})
	return nil
}
