package core

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"muster/core/config"
	"muster/core/permit"
	"muster/core/tools"
)

// turn is what all the agents of one trace share.
type turn struct {
	engine       *Engine
	conversation Conversation
	settings     config.Settings
	team         config.Team
	root         *liveSpan
	workplace    *workplace
	// mcpTools are fixed for the turn, so that its requests only grow.
	mcpTools []tools.Tool
	inbox    *inbox
	// handoffs is touched only by the agent that has the conversation.
	handoffs int
	thread   *thread
	budget   budget
	// answered has the names of the providers that have done so.
	answered sync.Map

	mu            sync.Mutex
	currentPolicy permit.Policy
	// subagentsBefore is how many earlier turns started, and subagents how many this one has.
	subagentsBefore, subagents int
}

func newTurn(e *Engine, history History, settings config.Settings, root Span) *turn {
	conversation := history.Conversation
	place := e.workplaces.enter(conversation.ID)
	t := &turn{
		engine: e, conversation: conversation, settings: settings, workplace: place,
		root:            &liveSpan{id: root.ID, emit: e.emit, span: root},
		budget:          budget{limits: settings.Limits, asking: make(chan struct{}, 1)},
		subagentsBefore: history.Subagents,
		currentPolicy: permit.Policy{
			Mode:         settings.Approve,
			Project:      conversation.Project,
			PathRules:    [][]permit.PathRule{permit.NewPathRules(conversation.Project, settings.Permissions.Paths)},
			CommandRules: settings.Permissions.AllowCommands,
			TempDir:      place.tempDir,
			HasSandbox:   permit.HasSandbox,
		},
	}
	t.thread, t.inbox = t.newThread(MainThread), &inbox{under: t.root}
	for _, dir := range []string{e.options.Home.ConfigDir, e.options.Home.DataDir} {
		if path, err := permit.Resolve("", dir); err == nil {
			t.currentPolicy.OwnDirs = append(t.currentPolicy.OwnDirs, path.Real)
		}
	}
	t.currentPolicy.Grants = t.grants
	return t
}

func (t *turn) grants() (grants []permit.Grant) {
	stored, _ := t.engine.options.Store.Grants(t.conversation.Project, t.conversation.ID) // without them, the call asks
	for _, grant := range stored {
		grants = append(grants, grant.Grant)
	}
	return grants
}

func (t *turn) policy() permit.Policy {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.currentPolicy
}

// policyOf adds the path rules of an agent and of those above it, or it could have a subagent read what it may not.
func (t *turn) policyOf(roles ...config.Agent) permit.Policy {
	policy := t.policy()
	for _, role := range roles {
		policy.PathRules = append(slices.Clip(policy.PathRules), permit.NewPathRules(policy.Project, role.Permissions.Paths))
	}
	return policy
}

// notice tells the user, once a turn, of something that does not stop it.
func (t *turn) notice(text string) {
	t.root.update(func(s *Span) {
		if !strings.Contains(s.Notices, text) {
			s.Notices = strings.TrimSpace(s.Notices + "\n" + text)
		}
	})
}

// save returns once all that has happened would survive a crash. Nothing is spent or changed
// before that, so the record never lags behind a server's bill or the files.
func (t *turn) save() error {
	if err := t.engine.options.Store.Flush(); err != nil {
		return fmt.Errorf("the turn cannot be saved: %w", err)
	}
	return nil
}

// checkProject keeps an agent from working in a void, and a write from making the folder anew.
func (t *turn) checkProject() error {
	if info, err := os.Stat(t.conversation.Project); err != nil || !info.IsDir() {
		return fmt.Errorf("the project folder %s is gone. Put it back, then go on", t.conversation.Project)
	}
	return nil
}

// finish ends the trace. Views hear of that only once it is saved, so they may then read the store.
func (t *turn) finish(answer string, err error) Result {
	e := t.engine
	e.mu.Lock()
	delete(e.turns, t.root.id)
	e.mu.Unlock()
	e.workplaces.leave(t.workplace)

	t.root.mu.Lock()
	defer t.root.mu.Unlock()
	root := &t.root.span
	root.finish(err)
	e.options.Store.Save(*root)
	if err := t.save(); err != nil {
		root.finish(err)
		e.options.Store.Save(*root) // as the views have it, for when saving works again
	}
	e.publish(*root)
	return Result{
		ConversationID: root.ConversationID, TraceID: root.ID, Status: root.Status,
		Answer: answer, Total: t.budget.total(), Problem: root.Problem,
	}
}

// causeOr prefers why a context ended to the error that its ending produced.
func causeOr(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// headline is the start of a text on one line, which serves as a title with no model call.
func headline(text string) string {
	const tokens = 25
	line := strings.Join(strings.Fields(tools.Head(strings.TrimSpace(text), 4*tokens)), " ")
	if short := tools.Head(line, tokens); short != line {
		return strings.TrimSpace(short) + "…"
	}
	return line
}
