// Belay makes coding agents' provider calls, so that a turn outlives a provider's failures.
package main

import (
	"os"

	"github.com/belay-llm/belay/daemon/internal/cli"
)

func main() { os.Exit(cli.Run(os.Args[1:])) }
