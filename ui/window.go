package ui

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/tools/mcp"
	"muster/store"
	"muster/ui/agents"
	"muster/ui/chat"
	"muster/ui/composer"
	"muster/ui/projects"
	"muster/ui/sidebar"
	"muster/ui/subagents"
	"muster/ui/tracetree"
	"muster/ui/transcript"
)

// screen is what fills the middle of the window.
type screen int

const (
	chatScreen screen = iota
	projectScreen
	// sheetScreen is a page over the chat, such as a turn's changes.
	sheetScreen
	editorScreen
)

// Window holds what is on screen, and connects the panels to the engine and the store.
type Window struct {
	window fyne.Window
	engine *core.Engine
	db     *store.Store
	home   config.Home
	pump   *pump

	setup      setup
	models     []llm.Model
	listings   map[string]core.Listing
	mcpServers []mcp.Status
	// serverChecks numbers the checks, so that only the latest counts.
	serverChecks int
	// The banner shows the first problem that is set: this one, the setup's, the server's.
	problem, serverProblem error

	project       string
	conversations []core.Conversation
	open          *core.Record
	// wanted is the conversation last asked for, which may still be loading.
	wanted string
	// running holds the records of the turns that this window started, open or not.
	running   map[string]*core.Record
	approvals []core.Approval
	// preferred are the pickers' values for a new chat.
	preferred composer.Choices

	screen                   screen
	sheetTitle, sheetSubject string
	focusID                  string
	draftTimer               *time.Timer
	reloadedAt               time.Time
	preloadedAt              map[string]time.Time

	frame
	sidebar   *sidebar.Sidebar
	picker    *projects.Picker
	chat      *chat.Chat
	sheet     *transcript.View
	editor    *agents.Editor
	card      *chat.ApprovalCard
	composer  *composer.Composer
	subagents *subagents.Panel
	tree      *tracetree.Tree
}

// newWindow builds the panels. post must run a function on the UI thread, later.
func newWindow(window fyne.Window, engine *core.Engine, db *store.Store, home config.Home, post func(func())) *Window {
	w := &Window{
		window: window, engine: engine, db: db, home: home,
		setup: setup{settings: config.Defaults(), team: config.BuiltIn()}, open: &core.Record{}, running: map[string]*core.Record{}, preloadedAt: map[string]time.Time{},
		listings: map[string]core.Listing{},
	}
	w.pump = startPump(engine.Subscribe(), post, w.apply)
	w.sidebar = sidebar.New(sidebar.Actions{
		PickProject: w.pickProject, NewChat: w.newChat, Open: w.openConversation, ShowGrants: w.showGrants, ShowAgents: w.showAgents, ShowProviders: w.showProviders,
	})
	w.picker = projects.New(window, w.openProject)
	w.chat = chat.New(w.pump.post, chat.Actions{Open: w.focusOn, Retry: w.retry, Review: w.showChanges})
	w.sheet = transcript.New(w.pump.post)
	w.editor = agents.NewEditor(w.saveDefinition, w.closeEditor)
	w.card = chat.NewApprovalCard(w.pump.post, w.answer)
	w.composer = composer.New(composer.Actions{
		Send: w.send, Stop: w.stopTurn, Edited: w.edited, Choose: w.choose, RefreshModels: w.reread, UseWorkflow: w.useWorkflow,
	})
	w.subagents = subagents.New(subagents.Actions{Open: w.focusOn, Stop: w.stop, Retry: w.retry})
	w.tree = tracetree.New(w.focusOn)
	window.SetPadded(false)
	window.SetContent(w.assemble())
	window.SetOnDropped(func(_ fyne.Position, dropped []fyne.URI) {
		if w.screen == projectScreen && len(dropped) > 0 {
			w.openProject(dropped[0].Path())
		}
	})
	return w
}

// close stops all work and saves the drafts. The UI thread has ended by now.
func (w *Window) close() {
	w.pump.stop(func() {
		w.saveDraft()
		w.keepDefinition()
	})
	w.engine.Close()
}

// apply is the one place where the engine's events enter the UI thread. With none, it is a clock tick.
func (w *Window) apply(events []core.Event) {
	for _, event := range events {
		id := core.ConversationOf(event)
		if record := w.running[id]; record != nil {
			record.Apply(event)
		}
		switch event := event.(type) {
		case core.Conversation:
			if event.Project == w.project {
				others := slices.DeleteFunc(w.conversations, func(c core.Conversation) bool { return c.ID == id })
				w.conversations = slices.Insert(others, 0, event)
			}
		case core.Span:
			if event.Kind == core.TraceSpan && event.Status != core.Running {
				w.turnEnded(event)
			}
		case core.Approval:
			w.approvals = append(w.approvals, event)
		case core.Settled:
			w.approvals = slices.DeleteFunc(w.approvals, func(a core.Approval) bool { return a.ID == event.ApprovalID })
		}
	}
	// Another process's turn sends no events here.
	if w.open.Running() != nil && time.Since(w.reloadedAt) > time.Second {
		w.reload()
	}
	w.refresh()
}

func (w *Window) turnEnded(trace core.Span) {
	delete(w.running, trace.ConversationID)
	if errors.Is(w.problem, errWait) {
		w.problem = nil
	}
	if trace.Status == core.Failed || w.serverProblem != nil {
		w.reread()
	}
}

// choices are those of the open conversation, with the defaults filled in.
func (w *Window) choices() composer.Choices {
	automatic, _ := core.ChooseModel(w.models) // the banner says so if there is none
	return composer.Choices{
		Agent: cmp.Or(w.open.Agent, w.preferred.Agent, config.DefaultAgent),
		Model: cmp.Or(w.open.Model, w.preferred.Model, w.setup.settings.Model, automatic),
		Mode:  cmp.Or(w.open.Mode, w.preferred.Mode, w.setup.settings.Approve),
	}
}

// report shows an error, if there is one, in the banner.
func (w *Window) report(err error) { w.problem = cmp.Or(err, w.problem) }

// background runs slow work off the UI thread, in the order asked. The function that it returns,
// or its error, then comes back to the UI thread.
func (w *Window) background(work func() (then func(), err error)) {
	w.pump.queue(func() {
		then, err := work()
		w.pump.post(func() {
			if w.report(err); then != nil {
				then()
			}
			w.refresh()
		})
	})
}
