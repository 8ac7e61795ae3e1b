package ui

import (
	"errors"
	"slices"
	"strings"
	"time"

	"muster/core"
	"muster/core/config"
	"muster/store"
	"muster/ui/changes"
	"muster/ui/composer"
	"muster/ui/look"
)

const (
	// draftDelay is how long after the last keystroke a draft is saved.
	draftDelay      = 500 * time.Millisecond
	preloadInterval = time.Minute
)

func draftKey(owner string) string { return "draft:" + owner }

// draftOwner gives all the unsent chats of a project one draft, so that New chat cannot strand it.
func draftOwner(record *core.Record) string {
	if len(record.Traces) == 0 {
		return record.Project
	}
	return record.ID
}

func (w *Window) edited() {
	if w.draftTimer != nil {
		w.draftTimer.Stop()
	}
	w.draftTimer = time.AfterFunc(draftDelay, func() { w.pump.post(w.saveDraft) })
	look.Relayout(w.middle)
	w.preload()
}

// preload has the model loaded by the time that the user has finished typing.
func (w *Window) preload() {
	model, settings := w.choices().Model, w.settings
	if model == "" || w.composer.Input.Text == "" || w.settingsProblem != nil || time.Since(w.preloadedAt[model]) < preloadInterval {
		return
	}
	w.preloadedAt[model] = time.Now()
	w.pump.running.Go(func() { w.engine.Preload(w.pump.ctx, settings, model) })
}

func (w *Window) saveDraft() {
	if owner, text := draftOwner(w.open), w.composer.Input.Text; owner != "" {
		w.background(func() (func(), error) { return nil, w.db.Remember(draftKey(owner), text) })
	}
}

func (w *Window) choose(choices composer.Choices) {
	before := w.choices()
	if choices.Agent != before.Agent {
		w.open.Agent, w.preferred.Agent = choices.Agent, choices.Agent
	}
	if choices.Model != before.Model {
		w.open.Model, w.preferred.Model = choices.Model, choices.Model
		w.background(func() (func(), error) { return nil, w.db.Remember(modelKey, choices.Model) })
	}
	if choices.Mode != before.Mode {
		w.open.Mode, w.preferred.Mode = choices.Mode, choices.Mode
	}
	conversation := w.open.Conversation
	w.background(func() (func(), error) {
		w.engine.SetMode(conversation.ID, choices.Mode)
		return nil, w.db.SaveChoices(conversation)
	})
	w.refresh()
	w.window.Canvas().Focus(w.composer.Input)
}

func (w *Window) send() {
	if prompt := w.composer.Input.Text; strings.TrimSpace(prompt) != "" {
		w.startTurn(prompt)
	}
}

// claim has events reach the open record from now on. It fails if a turn is running there.
func (w *Window) claim() bool {
	if w.running[w.open.ID] != nil {
		return false
	}
	w.running[w.open.ID], w.problem = w.open, nil
	return true
}

// startTurn leaves the prompt in the composer until the engine has taken it.
func (w *Window) startTurn(prompt string) {
	if !w.claim() {
		return
	}
	record, choices, owner := w.open, w.choices(), draftOwner(w.open)
	turn := core.Turn{ConversationID: record.ID, Project: record.Project, Prompt: strings.TrimRight(prompt, " \n"), Agent: choices.Agent}
	w.background(func() (func(), error) {
		settings, settingsProblem := config.Load(w.home.SettingsFile())
		if settingsProblem != nil {
			return func() { delete(w.running, record.ID); w.settingsProblem = settingsProblem }, nil //nolint:nilerr // it has a banner of its own
		}
		turn.Settings = settings
		turn.Settings.Model, turn.Settings.Approve = choices.Model, choices.Mode
		_, err := w.engine.Start(turn)
		if err != nil {
			return func() { delete(w.running, record.ID) }, err
		}
		if prompt != "" {
			err = w.db.Remember(draftKey(owner), "")
		}
		return func() {
			if w.settings, w.settingsProblem = settings, nil; w.open == record {
				w.composer.Input.SetText(strings.TrimPrefix(w.composer.Input.Text, prompt))
				w.chat.View.Follow()
				w.back()
			}
		}, err
	})
}

func (w *Window) stopTurn() {
	if trace := w.open.Running(); trace != nil {
		w.stop(trace.ID)
	}
	w.window.Canvas().Focus(w.composer.Input)
}

func (w *Window) stop(spanID string) {
	if !w.engine.Stop(spanID) && w.running[w.open.ID] == nil {
		w.report(errors.New("another Muster process is running this turn. Stop it there"))
		w.refresh()
	}
}

func (w *Window) answer(approvalID string, choice core.Choice, message string) {
	w.background(func() (func(), error) { return nil, w.engine.Answer(approvalID, choice, message) })
	w.window.Canvas().Focus(w.composer.Input)
}

// lastChange returns the open conversation's latest trace if it has ended and changed files.
func (w *Window) lastChange() *core.Node {
	for _, trace := range slices.Backward(w.open.Traces) {
		if trace.Status == core.Running {
			return nil
		}
		if trace.Changed > 0 {
			return trace
		}
	}
	return nil
}

// undoLast takes back the latest changes in one click, and shows them if some need a decision.
func (w *Window) undoLast() {
	trace := w.lastChange()
	if trace == nil {
		return
	}
	traceID, record := trace.ID, w.open
	w.background(func() (func(), error) {
		changed, err := w.engine.Changes(traceID)
		sure := core.WithStanding(changed, core.Undoable)
		return func() {
			switch {
			case w.open.ID != record.ID || err != nil:
			case len(sure) == 0 || len(core.WithStanding(changed, core.ChangedByOthers)) > 0:
				w.showChanges(traceID)
			case len(sure) < len(changed):
				w.undo(traceID, sure, func() { w.showChanges(traceID) })
			default:
				w.undo(traceID, sure, w.back)
			}
		}, err
	})
}

func (w *Window) undo(traceID string, picked []core.ChangedFile, then func()) {
	if !w.claim() {
		w.report(store.ErrBusy)
		w.refresh()
		return
	}
	conversation, trace := w.open.Conversation, w.open.Node(traceID).Span
	w.background(func() (func(), error) {
		result, err := w.engine.Undo(conversation, trace, picked)
		if err != nil {
			return func() { delete(w.running, conversation.ID) }, err
		}
		if result.Problem != "" {
			err = errors.New(result.Problem)
		}
		return then, err
	})
}

func (w *Window) showChanges(traceID string) {
	conversation := w.open.Conversation
	undo := func(picked []core.ChangedFile) { w.undo(traceID, picked, func() { w.showChanges(traceID) }) }
	w.background(func() (func(), error) {
		changed, err := w.engine.Changes(traceID)
		items := changes.Items(conversation.Project, changed, undo)
		return func() {
			if w.open.ID == conversation.ID && err == nil {
				w.showSheet("Changes", traceID, items)
			}
		}, err
	})
}
