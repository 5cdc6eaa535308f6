package rpcserver

import (
	"context"

	"github.com/belay-llm/belay/daemon/internal/diagnose/report"
	"github.com/belay-llm/belay/daemon/internal/records/journal"
	"github.com/belay-llm/belay/protocol/rpc"
)

// mostEvents keeps one query from loading the whole journal into the daemon.
const mostEvents = 20_000

func (s *Server) serveRecords() {
	handle(s, rpc.JournalQuery, func(_ context.Context, _ *peer, params rpc.JournalParams) ([]rpc.Event, error) {
		params.Limit = min(params.Limit, mostEvents)
		s.Journal.Flush()
		return journal.Query(s.Paths.State, params)
	})

	handle(s, rpc.UsageGet, func(_ context.Context, _ *peer, params rpc.UsageParams) (rpc.UsageReport, error) {
		totals := s.Usage.Report(params)
		totals.Team = s.Status().Team
		return totals, nil
	})

	handle(s, rpc.ReportGet, func(ctx context.Context, p *peer, params rpc.ReportParams) (rpc.ReportResult, error) {
		s.Journal.Flush()
		return report.Reporter{State: s.Paths.State, Settings: s.Settings.Current(), Prober: s.prober(p)}.Write(ctx, params)
	})
}
