// Bench measures Belay beside a bare reverse proxy and other gateways. See docs/performance.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/belay-llm/belay/daemon/internal/tools/bench"
)

func main() {
	bench.PlayRole()
	options := bench.Defaults()
	flag.StringVar(&options.Belay, "belay", "", "measure this `binary`; by default one is built")
	flag.IntVar(&options.Rounds, "rounds", options.Rounds, "how often each figure is measured")
	sections := flag.String("run", "latency", "`sections`, joined by commas: all, "+strings.Join(bench.Sections(), ", "))
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, "usage: bench [flags] [NAME=LAUNCHER ...]\n\n")
		fmt.Fprintln(os.Stderr, "A launcher is started as `LAUNCHER PORT PRIMARY_URL BACKUP_URL`.")
		flag.PrintDefaults()
	}
	flag.Parse()
	options.Sections, options.Peers = strings.Split(*sections, ","), flag.Args()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := bench.Run(ctx, options, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
