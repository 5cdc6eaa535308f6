package launch

import "errors"

// anyProgram gets the variables that the vendors' SDKs read. It may be a script
// that starts an agent, so it also gets those of the agents that need no arguments.
var anyProgram = agent{connect: func(p *Plan) error {
	err := errors.Join(connectCline(p), connectClaudeCode(p), connectOpenCode(p))
	p.Env.Set("OPENAI_BASE_URL", p.gateway.URL+"/v1")
	p.Env.Set("OPENAI_API_BASE", p.gateway.URL+"/v1")
	p.Env.Set("OPENAI_API_KEY", p.gateway.Token)
	p.Env.Set("ANTHROPIC_API_BASE", p.gateway.URL)
	p.Env.Set("ANTHROPIC_API_KEY", p.gateway.Token)
	return err
}}
