package ui

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/core/config"
	"muster/store"
	"muster/ui/composer"
	"muster/ui/format"
	"muster/ui/models"
	"muster/ui/pump"
	"muster/ui/words"
)

// screen is what fills the middle of the window.
type screen int

const (
	chatScreen screen = iota
	projectScreen
	changesScreen
	helpScreen
	agentsScreen
	editorScreen
	tracesScreen
	replayScreen
	costsScreen
	settingsScreen
	modelsScreen
)

// Window holds what is on screen, and connects the panels to the engine and the store.
type Window struct {
	window fyne.Window
	engine *core.Engine
	db     *store.Store
	home   config.Home
	pump   *pump.Pump

	setup setup
	servers
	// The banner shows the first problem that is set: this one, the setup's, the server's.
	problem error

	project       string
	conversations []core.Conversation
	open          *core.Record
	// wanted is the conversation last asked for, which may still be loading.
	wanted string
	// running holds the records of the turns that this window started, open or not.
	running   map[string]*core.Record
	approvals []core.Approval
	grants    []core.Grant
	// preferred are the pickers' values for a new chat, and think the switch once it has been touched.
	preferred composer.Choices
	think     *bool
	files     []string

	screen  screen
	focusID string
	// inFront is false while the user is in another program.
	inFront    bool
	draftTimer *time.Timer
	// These are what the store has.
	savedDraft      draft
	savedDefinition string
	preloadedAt     map[string]time.Time

	listingChats, reloading, listingFiles, picking *pump.Latest
	upkeep

	panels
	frame
	// getModels outlives a change of language, which makes the panels anew: it may be downloading.
	getModels *models.Screen
}

func newWindow(window fyne.Window, engine *core.Engine, db *store.Store, home config.Home, own config.Settings) *Window {
	w := &Window{
		window: window, engine: engine, db: db, home: home, inFront: true,
		setup: setup{own: own, settings: config.Defaults(), team: config.BuiltIn()}, servers: servers{listings: map[string]core.Listing{}},
		open: &core.Record{}, running: map[string]*core.Record{}, preloadedAt: map[string]time.Time{},
	}
	w.pump = pump.Start(engine.Subscribe(), pump.Hooks{ToUI: fyne.Do, Apply: w.apply, Report: w.report, Refresh: w.refresh})
	w.listingChats, w.reloading, w.listingFiles, w.picking = w.pump.Latest(), w.pump.Latest(), w.pump.Latest(), w.pump.Latest()
	w.getModels = w.newModelsScreen()
	w.sizes = recallSizes(db)
	window.SetPadded(false)
	w.build()
	window.Resize(w.sizes.Window)
	window.SetOnDropped(w.dropped)
	window.SetCloseIntercept(w.quit)
	window.SetOnClosed(w.pump.Cancel)
	window.Canvas().SetOnTypedKey(func(event *fyne.KeyEvent) {
		if event.Name == fyne.KeyEscape {
			w.escape()
		}
	})
	window.Canvas().SetOnTypedRune(func(r rune) { // typing goes to the message, wherever the last click was
		if w.composer.Visible() && window.Canvas().Overlays().Top() == nil {
			window.Canvas().Focus(w.composer.Input)
			w.composer.Input.TypedRune(r)
		}
	})
	lifecycle := fyne.CurrentApp().Lifecycle()
	lifecycle.SetOnEnteredForeground(w.catchUp)
	lifecycle.SetOnExitedForeground(func() { w.inFront = false })
	return w
}

// close stops all work and saves the drafts. The UI thread has ended by now.
func (w *Window) close() {
	w.pump.Stop(func() {
		w.saveDraft()
		w.keepDefinition()
		w.rememberSizes()
	})
	w.engine.Close()
}

// apply is the one place where the engine's events enter the UI thread. With none, it is a clock tick.
func (w *Window) apply(events []core.Event) {
	for _, event := range events {
		if record := w.running[core.ConversationOf(event)]; record != nil {
			record.Apply(event)
		}
		switch event := event.(type) {
		case core.Conversation:
			w.listChats()
			w.reloadScreen()
		case core.Span:
			if event.Kind == core.TraceSpan && event.Status != core.Running {
				w.traceEnded(event)
			} else if event.FirstToken > 0 && w.serverProblem != nil { // the server is back
				w.serverProblem = nil
				w.reread()
			}
		case core.Approval:
			if w.approvals = append(w.approvals, event); len(w.approvals) == 1 && !w.inFront {
				w.notify(event.ConversationID, words.T("Waiting for your approval"))
			}
		case core.Settled:
			w.approvals = slices.DeleteFunc(w.approvals, func(a core.Approval) bool { return a.ID == event.ApprovalID })
		}
	}
	// Another process's turn sends no events here.
	if w.open.Running() != nil && w.reloading.Due(time.Second) {
		w.reload()
	}
	w.refresh()
}

func (w *Window) traceEnded(trace core.Span) {
	w.reloadScreen()
	w.keepUp()
	if trace.Replays != "" {
		w.reload() // for its cost
		return
	}
	inSight := w.inFront && trace.ConversationID == w.open.ID && (w.screen == chatScreen || w.screen == changesScreen)
	if trace.Status != core.Cancelled && !inSight {
		w.notify(trace.ConversationID, format.Status(trace.Status))
	}
	delete(w.running, trace.ConversationID)
	if errors.Is(w.problem, errWait) {
		w.problem = nil
	}
	if trace.Status == core.Failed || w.serverProblem != nil {
		w.reread()
	}
}

// notify tells the user of a running chat through the system. Its title goes where no markup is read.
func (w *Window) notify(conversationID, text string) {
	if record := w.running[conversationID]; record != nil {
		go fyne.CurrentApp().SendNotification(fyne.NewNotification(format.OneLine(record.Title), text)) // it waits for the desktop
	}
}

// choices are those of the open conversation, with the defaults filled in.
func (w *Window) choices() composer.Choices {
	automatic, _ := core.ChooseModel(w.models) // the banner says so if there is none
	return composer.Choices{
		Agent: cmp.Or(w.open.Agent, w.preferred.Agent, config.DefaultAgent),
		Model: cmp.Or(w.open.Model, w.preferred.Model, w.setup.settings.Model, automatic),
		Mode:  cmp.Or(w.open.Mode, w.preferred.Mode, w.setup.settings.Approve),
		Think: *cmp.Or(w.think, new(w.setup.settings.ThinkLevel() != "false")),
	}
}

// report shows an error, if there is one, in the banner.
func (w *Window) report(err error) { w.problem = cmp.Or(err, w.problem) }

// refuse is report for an action that goes no further.
func (w *Window) refuse(err error) {
	w.report(err)
	w.refresh()
}
