package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const token = "bench-local-token-0123456789abcdef"

// gateway is a way to start something that serves the model "coding".
type gateway struct {
	name    string
	peer    bool
	command func(site) (*exec.Cmd, error)
}

// site is where a gateway is to run, and what it is to call.
type site struct{ home, port, primary, backup string }

func launched(name, launcher string) gateway {
	return gateway{name: name, peer: true, command: func(s site) (*exec.Cmd, error) {
		return exec.Command(launcher, s.port, s.primary, s.backup), nil
	}}
}

// role is this program, started again; see PlayRole.
func role(name, self string) gateway {
	return gateway{name: name, command: func(s site) (*exec.Cmd, error) {
		cmd := exec.Command(self, s.port, s.primary)
		cmd.Env = []string{roleVariable + "=" + name}
		return cmd, nil
	}}
}

// belay has default settings but for its providers, its route and the members in more.
func belay(binary, more string) gateway {
	const settings = `{
		"providers": {
			"primary": {"protocol": "openai-chat", "baseUrl": %q, "apiKeyEnv": "KEY"},
			"backup": {"protocol": "openai-chat", "baseUrl": %q, "apiKeyEnv": "KEY"}
		},
		"routes": {"coding": ["primary/primary-model", "backup/backup-model"]},
		%s
	}`
	return gateway{name: "Belay", command: func(s site) (*exec.Cmd, error) {
		cmd := exec.Command(binary, "serve", "--listen", "127.0.0.1:"+s.port)
		cmd.Env = []string{"BELAY_HOME=" + s.home, "KEY=sk-bench-dummy-key"}
		return cmd, os.WriteFile(
			filepath.Join(s.home, "config.json"),
			fmt.Appendf(nil, settings, s.primary, s.backup, more),
			0o600,
		)
	}}
}
