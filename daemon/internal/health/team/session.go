package team

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/health"
	"github.com/belay-llm/belay/policy"
)

const (
	// steady is how long a link must hold before the user is warned of its end again.
	steady = 30 * time.Second
	// eagerRetry is the wait between attempts to connect while the daemon is in use.
	eagerRetry = time.Second
)

var reconnecting = policy.Backoff{Base: 100 * time.Millisecond, Max: 30 * time.Second, Factor: 2, Jitter: 0.5}

// session is this daemon's membership of the team on one server. It outlives any link.
type session struct {
	local    *health.Local
	options  Options
	address  string
	member   string
	settings atomic.Pointer[config.Snapshot]

	ctx context.Context
	end context.CancelFunc
	// tried is closed when the first attempt to connect is over, or has been waited for long enough.
	tried  <-chan struct{}
	wanted chan struct{}

	// updating keeps what is passed on to local in order. It is taken before mu, which is never held while calling local.
	updating sync.Mutex
	detached bool

	mu       sync.Mutex
	link     *link
	problem  string
	accounts map[string]*account
	leases   int
	sweptAt  time.Time
}

func startSession(local *health.Local, options Options, settings *config.Snapshot) *session {
	s := &session{
		local: local, options: options, address: settings.Settings.Team.RedisURL, member: newMember(),
		wanted: make(chan struct{}, 1), problem: "Belay is still connecting.", accounts: map[string]*account{},
	}
	s.ctx, s.end = context.WithCancel(context.Background())
	// A CI job's first request comes before the link does, and must not jump the team's limits.
	first, tried := context.WithTimeout(s.ctx, 2*options.Timing.Deadline)
	s.tried = first.Done()
	s.follow(settings)
	go s.run(tried)
	return s
}

func (s *session) follow(settings *config.Snapshot) {
	s.settings.Store(settings)
	s.want()
	go s.joinAccounts(settings)
}

// joinAccounts joins the accounts of the routes, so that their health, figures and spend are known before they are called.
func (s *session) joinAccounts(settings *config.Snapshot) {
	for _, route := range settings.Routes() {
		for _, target := range route.Targets {
			provider := target.Provider
			credentials, err := provider.Lookup(s.ctx, s.options.Keys, s.options.Env)
			if err != nil || credentials.Key.Empty() {
				continue
			}
			s.mu.Lock()
			s.queue(&health.Claim{
				Subject:  health.Subject{Target: target.Name, Key: credentials.Key.Fingerprint(), Revision: provider.Revision},
				Provider: provider.Name, Origin: provider.Origin, Model: target.Model.ID,
			}, time.Now())
			s.mu.Unlock()
		}
	}
	s.exchangeAll(request{Survey: true})
}

// want hastens the next attempt to connect.
func (s *session) want() { signal(s.wanted) }

// signal wakes whoever waits on a channel with room for one, now or next.
func signal(waiter chan struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

func (s *session) run(tried func()) {
	told := false
	for failures := 0; s.ctx.Err() == nil; failures++ {
		l, problem := s.connect()
		// A connection that was only dropped is worth one more attempt before the user hears of it.
		urgent := true
		if l != nil {
			began := time.Now()
			err := s.serve(l, tried)
			problem, urgent = l.trouble(), errors.Is(err, errSilent) || errors.Is(err, errSlow)
			if time.Since(began) > steady {
				told, failures = false, 0
			}
		}
		if s.ctx.Err() != nil {
			break
		}
		message := s.suspend(problem)
		tried()
		if urgent && !told {
			told = true
			s.options.Warn(message + " Requests go on with this machine's own limits, and sharing resumes by itself.")
		}
		s.pause(reconnecting.Delay(failures, 0, rand.Float64()))
	}
	tried()
}

// connect returns a link through which the server knows of every running call.
func (s *session) connect() (*link, *trouble) {
	l, problem := s.options.connect(s.ctx, s.settings.Load(), s.member, s.options.Timing.Deadline)
	if l != nil {
		s.each(func(a *account) { a.sync(l, true) })
	}
	return l, problem
}

// serve shares through a link until it ends.
func (s *session) serve(l *link, tried func()) error {
	s.mu.Lock()
	s.link = l
	for _, a := range s.accounts {
		a.restore()
	}
	s.mu.Unlock()
	tried()
	s.options.OnChange()
	return l.listen(func(item *notice) { s.receive(l, item) })
}

func (s *session) suspend(problem *trouble) string {
	message := problem.sentence(s.settings.Load())
	s.mu.Lock()
	wasLinked := s.link != nil
	s.link, s.problem = nil, message
	s.mu.Unlock()
	if wasLinked {
		s.adoptShared()
		s.options.OnChange()
	}
	return message
}

func (s *session) pause(wait time.Duration) {
	over, cancel := context.WithTimeout(s.ctx, wait)
	defer cancel()
	select {
	case <-over.Done():
	case <-time.After(eagerRetry):
		select {
		case <-over.Done():
		case <-s.wanted:
		}
	}
}

// current is the link, or nil while there is none that works.
func (s *session) current() *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.working()
}

func (s *session) working() *link {
	if s.link == nil || s.link.ctx.Err() != nil {
		return nil
	}
	return s.link
}

// each does something for all accounts at once, so that it takes one deadline at most.
func (s *session) each(do func(*account)) {
	s.mu.Lock()
	accounts := slices.Collect(maps.Values(s.accounts))
	s.mu.Unlock()
	var all sync.WaitGroup
	for _, a := range accounts {
		all.Go(func() { do(a) })
	}
	all.Wait()
}

// exchangeAll makes a round for every account, if there is a link. A fault ends the link, and run sees to that.
func (s *session) exchangeAll(template request) {
	if l := s.current(); l != nil {
		s.each(func(a *account) { _, _ = a.exchange(l, new(template)) })
	}
}

func (s *session) close() {
	s.exchangeAll(request{}) // leases that stay behind expire
	s.end()
}
