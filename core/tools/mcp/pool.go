// Package mcp offers the tools of MCP servers as Muster's own.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"muster/assets"
	"muster/core/config"
	"muster/core/crash"
	"muster/core/tools"
)

const (
	// patience is how long after its start a server may hold up a turn. A slower one joins a later turn.
	patience = 5 * time.Second
	// startTimeout allows for a server that has to be downloaded first.
	startTimeout = 2 * time.Minute
	// hangUpTimeout bounds the closing of a session that failed to start: after a panic it waits for a call that never ends.
	hangUpTimeout = 2 * time.Second
)

// Pool keeps servers running from turn to turn. The zero value is ready to use.
type Pool struct {
	mu      sync.Mutex
	servers map[[2]string]*server // by project and name
	running sync.WaitGroup
}

// Setup is a project's servers.
type Setup struct {
	Project string
	Servers map[string]config.MCPServer
	// KeyVariables are kept from programs, unless their settings pass them on.
	KeyVariables []string
}

// Status is what a server has to offer, or why it has nothing.
type Status struct {
	Name  string
	Tools []tools.Tool
	Err   error
}

type server struct {
	Status
	settings string
	// waitUntil is zero for one that has failed to start before.
	waitUntil time.Time
	// Status may be read once ready is closed.
	ready, ended chan struct{}
	stop         context.CancelFunc
	// link and session are nil where its start did not get that far.
	link    *link
	session *mcp.ClientSession
}

var errStarting = errors.New("it is still starting. Give it startup_seconds to wait longer")

// Connect starts the servers that are not running, stops those that are no longer wanted, and
// reports on each in the order of their names.
func (p *Pool) Connect(ctx context.Context, setup Setup) (statuses []Status) {
	for _, s := range p.ensure(setup) {
		select {
		case <-s.ready:
		case <-time.After(time.Until(s.waitUntil)):
		case <-ctx.Done():
		}
		if isClosed(s.ready) {
			statuses = append(statuses, s.Status)
		} else {
			statuses = append(statuses, Status{Name: s.Name, Err: errStarting})
		}
	}
	return statuses
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (p *Pool) ensure(setup Setup) (wanted []*server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.servers == nil {
		p.servers = map[[2]string]*server{}
	}
	for key, s := range p.servers {
		if key[0] == setup.Project && s.settings != fmt.Sprint(setup.Servers[s.Name]) {
			s.stop()
			delete(p.servers, key)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(setup.Servers)) {
		key := [2]string{setup.Project, name}
		if setup.Servers[name].Disabled {
			continue
		}
		if earlier := p.servers[key]; earlier == nil || isClosed(earlier.ended) {
			p.servers[key] = p.start(setup, name, earlier != nil && errors.Is(earlier.Err, context.DeadlineExceeded))
		}
		wanted = append(wanted, p.servers[key])
	}
	return wanted
}

func (p *Pool) start(setup Setup, name string, hungBefore bool) *server {
	life, stop := context.WithCancel(context.Background())
	s := &server{Status: Status{Name: name}, settings: fmt.Sprint(setup.Servers[name]), ready: make(chan struct{}), ended: make(chan struct{}), stop: stop}
	if !hungBefore {
		s.waitUntil = time.Now().Add(cmp.Or(time.Duration(setup.Servers[name].StartupSeconds)*time.Second, patience))
	}
	p.running.Go(func() {
		defer close(s.ended)
		defer stop()
		s.Err = s.connect(life, setup)
		close(s.ready)
		_ = s.serve(life) // its calls report that it has gone, and the next turn starts it again
	})
	return s
}

func (s *server) connect(life context.Context, setup Setup) (err error) {
	defer crash.Survive("the MCP client", &err)
	if s.link, err = newLink(setup, setup.Servers[s.Name]); err != nil {
		return err
	}
	// Not a deadline on the context, which some transports keep for the whole session.
	timeout := time.AfterFunc(startTimeout, s.stop)
	defer timeout.Stop()
	s.session, err = mcp.NewClient(&mcp.Implementation{Name: "muster", Version: assets.Version}, nil).Connect(life, s.link.transport, nil)
	if err == nil {
		s.Tools, err = listTools(life, s.Name, s.session, s.link)
	}
	if !timeout.Stop() {
		return fmt.Errorf("it did not start within %s: %w", startTimeout, context.DeadlineExceeded)
	}
	if err != nil {
		return errors.New(cmp.Or(s.link.lastWords(), s.link.redact(err.Error())))
	}
	return nil
}

// serve returns once the server has gone or has been stopped, and leaves none of its processes.
func (s *server) serve(life context.Context) (err error) {
	defer crash.Survive("the MCP client", &err)
	if s.link != nil {
		defer s.link.end()
	}
	if s.session == nil {
		return nil
	}
	closed := make(chan error, 1)
	defer context.AfterFunc(life, func() { closed <- s.hangUp() })()
	if s.Err == nil {
		return s.session.Wait()
	}
	s.stop()
	select {
	case err = <-closed:
	case <-time.After(hangUpTimeout):
	}
	return err
}

func (s *server) hangUp() (err error) {
	defer crash.Survive("the MCP client", &err)
	return s.session.Close()
}

// Close stops every server.
func (p *Pool) Close() {
	p.mu.Lock()
	for _, s := range p.servers {
		s.stop()
	}
	p.mu.Unlock()
	p.running.Wait()
}
