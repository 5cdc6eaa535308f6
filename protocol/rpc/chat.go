package rpc

import "encoding/json"

// ChatParams is one request to a model.
type ChatParams struct {
	// Token tags this request's $/progress.
	Token json.RawMessage `json:"token,omitempty"`
	// Request is a Chat Completions body. It always streams.
	Request json.RawMessage `json:"request"`
	// Session names the retry budget to spend; by default, a hash of the conversation's opening.
	Session string `json:"session,omitempty"`
}

// ChatResult is a whole answer.
type ChatResult struct {
	Text      string     `json:"text"`
	ToolCalls []ToolCall `json:"toolCalls"`
	// StopReason is stop, tool_calls, length or content_filter.
	StopReason string `json:"stopReason"`
	Usage      Usage  `json:"usage"`
	Target     string `json:"target"`
	Attempts   int    `json:"attempts"`
}

// ToolCall is a whole call of a tool.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the text of a JSON object.
	Arguments string `json:"arguments"`
}

// ChatError is the data of a chat/send that failed.
type ChatError struct {
	Class    string `json:"class"`
	Status   int    `json:"status"`
	Target   string `json:"target,omitempty"`
	Attempts int    `json:"attempts"`
	Advice   string `json:"advice,omitempty"`
}

// CountParams is a text to measure.
type CountParams struct {
	Text string `json:"text"`
}

// CountResult is an estimate.
type CountResult struct {
	Tokens int `json:"tokens"`
}

// DemoParams starts the demo.
type DemoParams struct {
	Token json.RawMessage `json:"token,omitempty"`
}

// DemoResult counts the demo's requests.
type DemoResult struct {
	Requests int `json:"requests"`
	// Intact counts those whose answer arrived whole and only once.
	Intact int `json:"intact"`
}
