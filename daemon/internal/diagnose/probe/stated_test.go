package probe

import (
	"encoding/json"
	"testing"

	"github.com/tidwall/gjson"
)

func TestWhatAnEntryStates(t *testing.T) {
	for _, c := range [][2]string{
		{
			`{"max_input_tokens": 1000000, "max_tokens": 128000, "capabilities": {"image_input": {"supported": true}}}`,
			`{"contextWindow":1000000,"maxOutputTokens":128000,"images":true}`,
		},
		{
			`{"context_length": 8192, "architecture": {"input_modalities": ["text"]}, "supported_parameters": ["tool_choice"],
			  "pricing": {"prompt": "0.000003", "completion": "0.000015", "input_cache_read": "0.0000003"}}`,
			`{"contextWindow":8192,"tools":false,"images":false,"price":{"input":3,"output":15,"cacheRead":0.3}}`,
		},
		{`{"context_window": 8192, "max_tokens": 8192}`, `{"contextWindow":8192}`},
		{`{"max_tokens": 4096, "supported_parameters": [], "capabilities": {"vision": "no"}}`, `{}`},
		{`{"context_length": -1, "max_model_len": 1e30, "pricing": {"prompt": "-1", "completion": "-1"}}`, `{}`},
	} {
		if got, _ := json.Marshal(stated(gjson.Parse(c[0]))); string(got) != c[1] {
			t.Errorf("%s gave %s", c[0], got)
		}
	}
}
