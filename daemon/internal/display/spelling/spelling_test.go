package spelling

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	choices := []string{"retry", "baseUrl", "gpt-5-mini", "gpt-5", "qwen/Qwen3-Coder", "claude-haiku-4-5-20251001"}
	for typed, want := range map[string]string{
		"retyr": "retry", "base_url": "baseUrl", "GPT5": "gpt-5", "gpt-5-mnii": "gpt-5-mini",
		"qwen3-coder": "qwen/Qwen3-Coder", "claude-haiku": "claude-haiku-4-5-20251001", "myRetryRules": "retry",
		"ｂａｓｅＵｒｌ": "baseUrl", "настройки": "",
		"": "", "--": "", "zzz": "", "rexxy": "", strings.Repeat("retry", 100): "",
	} {
		if got, found := Nearest(typed, choices); got != want || found != (want != "") {
			t.Errorf("%.20q gave %q, not %q", typed, got, want)
		}
	}
}
