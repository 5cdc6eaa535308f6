package daemon

import (
	"context"

	"github.com/belay-llm/belay/daemon/internal/health/team"
	"github.com/belay-llm/belay/protocol/rpc"
)

func (d *Daemon) redisAccess() team.Access {
	return team.Access{Keys: d.keys, Env: d.options.Env, Roots: d.upstream.Roots}
}

func (d *Daemon) followTeam() { d.team.Follow(d.settings.Current) }

func (d *Daemon) checks() []func(context.Context) rpc.Check {
	return d.redisAccess().Checks(d.settings.Current())
}
