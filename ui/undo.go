package ui

import (
	"errors"
	"slices"

	"muster/core"
	"muster/store"
	"muster/ui/changes"
	"muster/ui/words"
)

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

// undoOnly is undoLast for where it cannot be seen that it would redo.
func (w *Window) undoOnly() {
	if last := w.lastChange(); last != nil && last.Name == core.UndoName {
		w.refuse(errors.New(words.T("the last changes are undone already. An earlier turn is undone from its own “Files changed”")))
		return
	}
	w.undoLast()
}

// undoLast takes back the latest changes in one click, and shows them if some need a decision.
func (w *Window) undoLast() {
	trace := w.lastChange()
	if trace == nil {
		w.refuse(errors.New(words.T("no turn that has ended in this chat changed a file")))
		return
	}
	traceID, record := trace.ID, w.open
	w.pump.Queue(func() (func(), error) {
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
	if w.open.Node(traceID) == nil { // another chat has been opened meanwhile
		return
	}
	if !w.claim() {
		w.refuse(store.ErrBusy)
		return
	}
	conversation, trace := w.open.Conversation, w.open.Node(traceID).Span
	w.pump.Queue(func() (func(), error) {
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
	w.pump.Queue(func() (func(), error) {
		changed, err := w.engine.Changes(traceID)
		items := changes.Items(conversation.Project, changed, undo)
		return func() {
			if w.open.ID == conversation.ID && err == nil {
				w.showSheet(changesScreen, traceID, items)
			}
		}, err
	})
}
