package launch

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/belay-llm/belay/daemon/internal/config/agents"
	"github.com/belay-llm/belay/daemon/internal/display"
	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/protocol/rpc"
)

// prepareToWait lets the agent be held for hours, and has it leave the terminal's title to Belay.
func (p *Plan) prepareToWait(agent agent) {
	p.Env.Unset(agents.ClaudeIdleVariable) // the user's own may be shorter than the wait
	p.Env.Set("CLAUDE_CODE_DISABLE_TERMINAL_TITLE", "1")
	p.Env.Set("OPENCODE_DISABLE_TERMINAL_TITLE", "1")
	if agent.name() == codex.name() {
		p.Command = slices.Insert(p.Command, p.argsAt, "-c", "tui.terminal_title=[]")
	}
}

// waitTitle gives the end of a long wait in the terminal's title, which spoils no agent's screen.
type waitTitle struct {
	// request is the one whose wait is shown, or "".
	request string
}

// The terminal keeps a stack of titles. One that knows no such sequence ignores it.
const (
	pushTitle = "\x1b[22;2t"
	popTitle  = "\x1b[23;2t"
	setTitle  = "\x1b]2;%s\a"
	notify    = "\x1b]9;%s\a"
)

func (t *waitTitle) follow(terminal io.Writer, event rpc.Event) {
	if event.Type != rpc.EventWaiting || event.Until.IsZero() {
		if event.Request == t.request && event.Type != rpc.EventNotice {
			t.clear(terminal)
		}
		return
	}
	// A title stays for hours, so it has no "in 3 h".
	layout := "15:04"
	if time.Until(event.Until) > 20*time.Hour {
		layout = "Mon 15:04"
	}
	text := fmt.Sprintf(setTitle, safe.Line("Belay waits until "+event.Until.Local().Format(layout)+" for "+event.Target))
	if t.request == "" {
		text = pushTitle + text + fmt.Sprintf(notify, "Belay: "+display.EventLine(event))
	}
	t.request = event.Request
	fmt.Fprint(terminal, text) // in one write, which the agent's own cannot split
}

func (t *waitTitle) clear(terminal io.Writer) {
	if t.request != "" {
		fmt.Fprint(terminal, fmt.Sprintf(setTitle, "")+popTitle)
		t.request = ""
	}
}
