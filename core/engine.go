// Package core is Muster's engine: commands go in, and one ordered stream of events comes out.
//
// An Engine's methods may be called from any goroutine. It never waits for a reader of its
// events, and holds no lock while a person decides.
package core

import (
	"context"
	"errors"
	"sync"
	"time"

	"muster/core/config"
	"muster/core/crash"
	"muster/core/llm"
	"muster/core/permit"
	"muster/core/tools/mcp"
)

// Options are what an engine is made from.
type Options struct {
	Store Store
	Home  config.Home
	// Unattended rejects at once whatever would ask.
	Unattended bool
	// Connect replaces the real model servers, in tests.
	Connect func(config.Provider) llm.Provider
}

// Engine runs turns, any number at once.
type Engine struct {
	options    Options
	servers    servers
	mcp        mcp.Pool
	approvals  approvals
	workplaces workplaces
	running    sync.WaitGroup
	ctx        context.Context
	stopAll    context.CancelCauseFunc

	publishing sync.Mutex
	mailboxes  []*Mailbox

	mu       sync.Mutex
	turns    map[string]*turn    // by trace
	controls map[string]controls // by span
}

// New returns an engine that has contacted nothing yet.
func New(options Options) *Engine {
	e := &Engine{
		options:  options,
		turns:    map[string]*turn{},
		controls: map[string]controls{},
	}
	e.servers = servers{connect: options.Connect, home: options.Home}
	e.approvals.engine = e
	e.ctx, e.stopAll = context.WithCancelCause(context.Background())
	return e
}

// Subscribe returns a mailbox that receives every event from now on.
func (e *Engine) Subscribe() *Mailbox {
	e.publishing.Lock()
	defer e.publishing.Unlock()
	mailbox := NewMailbox()
	e.mailboxes = append(e.mailboxes, mailbox)
	return mailbox
}

func (e *Engine) emit(event Event) {
	e.options.Store.Save(event)
	e.publish(event)
}

// publish tells the views and not the store.
func (e *Engine) publish(event Event) {
	e.publishing.Lock()
	defer e.publishing.Unlock()
	for _, mailbox := range e.mailboxes {
		mailbox.Put(event)
	}
}

// Result is how a turn ended.
type Result struct {
	ConversationID string `json:"conversation_id"`
	TraceID        string `json:"trace_id"`
	Status         Status `json:"status"`
	Answer         string `json:"answer"`
	Total          Usage  `json:"total"`
	Problem        string `json:"problem,omitempty"`
}

// Start begins a turn, whose result the channel will deliver. After an error, nothing was saved.
func (e *Engine) Start(request Turn) (<-chan Result, error) {
	project, err := config.ResolveProject(request.Project)
	if err != nil {
		return nil, err
	}
	o, err := request.understand()
	if err == nil {
		err = o.takeUpAgain(e.options.Store)
	}
	if err != nil {
		return nil, err
	}
	root := o.root()
	conversation := Conversation{
		ID: request.ConversationID, Project: project, Title: root.Title,
		Agent: o.role.Name, Model: request.Settings.Model, Mode: request.Settings.Approve,
	}
	t, err := e.begin(conversation, request.Settings, root)
	if err != nil {
		return nil, err
	}
	t.team = request.Team
	return t.launch(func(ctx context.Context) (string, error) { return t.carryOut(ctx, o) }), nil
}

// launch does a trace's work where Stop can reach it, and finishes the trace.
func (t *turn) launch(work func(context.Context) (string, error)) <-chan Result {
	ctx, release := t.engine.control(t.engine.ctx, t.root.id, t.inbox)
	result := make(chan Result, 1)
	t.engine.running.Go(func() {
		defer release()
		result <- t.finish(func() (_ string, err error) {
			defer crash.Survive("the turn", &err)
			return work(ctx)
		}())
	})
	return result
}

// begin opens a trace in a conversation. The caller must finish it.
func (e *Engine) begin(conversation Conversation, settings config.Settings, root Span) (*turn, error) {
	if e.ctx.Err() != nil {
		return nil, errors.New("Muster is shutting down")
	}
	conversation.Updated = time.Now()
	root.ID = NewID()
	root.TraceID, root.ConversationID, root.Kind, root.Status, root.Started = root.ID, conversation.ID, TraceSpan, Running, conversation.Updated
	root.Export = settings.Export.URL != ""
	history, err := e.options.Store.Begin(conversation, root)
	if err != nil {
		return nil, err
	}
	t := newTurn(e, history, settings, root)
	e.mu.Lock()
	e.turns[root.ID] = t
	e.mu.Unlock()
	e.publish(history.Conversation)
	e.publish(root)
	t.thread.resume(history, root.ID)
	return t, nil
}

// controls are the user's hold on a running trace or subagent.
type controls struct {
	stop  context.CancelCauseFunc
	inbox *inbox
}

// control lets Stop and Tell reach a span, until release is called.
func (e *Engine) control(parent context.Context, spanID string, messages *inbox) (ctx context.Context, release func()) {
	ctx, stop := context.WithCancelCause(parent)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.controls[spanID] = controls{stop, messages}
	return ctx, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.controls, spanID)
		stop(nil)
	}
}

// Stop ends a trace or one subagent, and reports whether this engine was running it.
func (e *Engine) Stop(spanID string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	span, running := e.controls[spanID]
	if running {
		span.stop(errStopped)
	}
	return running
}

// ConnectMCP starts a project's MCP servers, if they are not running, and reports on each.
func (e *Engine) ConnectMCP(ctx context.Context, project string, settings config.Settings, team config.Team) []mcp.Status {
	return e.mcp.Connect(ctx, mcp.Setup{Project: project, Servers: team.MCP, KeyVariables: settings.KeyVariables()})
}

// StopAll ends every turn and refuses new ones.
func (e *Engine) StopAll() { e.stopAll(errStopped) }

// SetMode changes the approval mode of a conversation's running turn, if it has one.
func (e *Engine) SetMode(conversationID string, mode permit.Mode) {
	e.mu.Lock()
	for _, t := range e.turns {
		if t.conversation.ID == conversationID {
			t.mu.Lock()
			t.currentPolicy.Mode = mode
			t.mu.Unlock()
		}
	}
	e.mu.Unlock()
	e.approvals.reconsider()
}

// Close stops all turns, waits until they are saved, and stops any server that the engine started.
func (e *Engine) Close() {
	e.StopAll()
	e.running.Wait()
	e.servers.close()
	e.mcp.Close()
	e.workplaces.keep(0)
}
