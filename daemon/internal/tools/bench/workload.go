package bench

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	chatPath, messagesPath = "/v1/chat/completions", "/v1/messages"

	smallLimit  = 2000
	agentSize   = 400_000
	agentChunks = 500
	callLimit   = 2 * time.Minute
)

// workload is a request, and how many words must come back.
type workload struct {
	path  string
	body  []byte
	words int
}

type object = map[string]any

func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func smallCall(model string) workload {
	return workload{
		chatPath,
		encode(object{"model": model, "messages": []object{{"role": "user", "content": "Name this branch."}}}),
		1,
	}
}

// agentTurn is a streamed request of about size bytes, with a tool call and its 4 KB result at each step.
func agentTurn(path string, size, chunks int) workload {
	file := strings.Repeat("\tfor _, café := range menu[\"<open>\"] {\n\t\ttotal += café.n\n\t}\n", 48)
	schema := object{"type": "object", "properties": object{"path": object{"type": "string"}}}
	request := object{"model": "coding", "stream": true}
	step := func(id string) []object {
		call := object{"id": id, "type": "function", "function": object{"name": "open", "arguments": `{"path":"menu.go"}`}}
		return []object{
			{"role": "assistant", "content": "Next file.", "tool_calls": []object{call}},
			{"role": "tool", "tool_call_id": id, "content": file},
		}
	}
	request["tools"] = []object{
		{"type": "function", "function": object{"name": "open", "description": "Opens a file.", "parameters": schema}},
	}
	if path == messagesPath {
		step = func(id string) []object {
			use := object{"type": "tool_use", "id": id, "name": "open", "input": object{"path": "menu.go"}}
			return []object{
				{"role": "assistant", "content": []object{{"type": "text", "text": "Next file."}, use}},
				{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": file}}},
			}
		}
		request["max_tokens"], request["tools"] = 8192, []object{
			{"name": "open", "description": "Opens a file.", "input_schema": schema},
		}
	}
	messages := []object{{"role": "user", "content": "Find why the totals are wrong."}}
	for i := range max(1, size/len(encode(step("call_00000")))) {
		messages = append(messages, step(fmt.Sprintf("call_%05d", i))...)
	}
	request["messages"] = messages
	return workload{path, encode(request), chunks}
}

// answer is how a call went.
type answer struct {
	first, whole time.Duration
	status       int
	words        int
	// last is the last line that was not blank.
	last []byte
}

func newClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DisableCompression: true}, Timeout: callLimit}
}

// call fails unless every word arrives exactly once.
func (p *process) call(ctx context.Context, w workload) (answer, error) {
	a, err := p.send(ctx, w)
	if err == nil && (a.status != http.StatusOK || a.words != w.words) {
		err = fmt.Errorf("status %d, %d of %d words, ending in %.200s", a.status, a.words, w.words, a.last)
	}
	return a, err
}

func (p *process) send(ctx context.Context, w workload) (a answer, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.origin+w.path, bytes.NewReader(w.body))
	if err != nil {
		return a, err
	}
	request.Header = p.header.Clone()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+token)
	began := time.Now()
	response, err := p.client.Do(request)
	if err != nil {
		return a, err
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		line := lines.Bytes()
		if len(line) > 0 {
			a.last = append(a.last[:0], line...)
		}
		if a.words += bytes.Count(line, []byte(word)); a.words > 0 && a.first == 0 {
			a.first = time.Since(began)
		}
	}
	a.status, a.whole = response.StatusCode, time.Since(began)
	return a, lines.Err()
}
