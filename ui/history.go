package ui

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strings"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/store"
	"muster/store/export"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

// listedChats is how many the sidebar holds. Its search reaches the older ones.
const listedChats = 300

func (w *Window) listChats() {
	project, text := w.project, w.sidebar.Search.Text
	w.listingChats.Run(func(ctx context.Context) (func(), error) {
		conversations, err := w.db.Conversations(ctx, project, text, listedChats)
		return func() { w.conversations = conversations }, err
	})
}

func (w *Window) searchChats() {
	if !w.sidebar.Visible() {
		w.toggleSidebar()
	}
	if w.sidebar.Search.Visible() {
		w.window.Canvas().Focus(w.sidebar.Search)
	}
}

func (w *Window) chatMenu(c core.Conversation) []*fyne.MenuItem {
	return []*fyne.MenuItem{
		fyne.NewMenuItem(words.T("Rename…"), func() { w.rename(c) }),
		fyne.NewMenuItem(words.T("Show its traces"), func() { w.showTraces(store.TraceQuery{ConversationID: c.ID}) }),
		fyne.NewMenuItem(words.T("Export as Markdown…"), func() { w.exportChat(c) }),
		fyne.NewMenuItemSeparator(),
		fyne.NewMenuItem(words.T("Delete…"), func() { w.deleteChat(c) }),
	}
}

func (w *Window) rename(c core.Conversation) {
	look.Question{
		Title: words.T("Rename the chat"), Confirm: words.T("Rename"), Blanks: []look.Blank{{Label: words.T("Title"), Text: c.Title}},
		OnConfirm: func(answers []string) error {
			w.pump.Queue(func() (func(), error) {
				renameErr := w.db.Rename(c.ID, answers[0])
				saved, err := w.db.Conversation(c.ID)
				return func() {
					for _, record := range []*core.Record{w.open, w.running[c.ID]} {
						if record != nil && record.ID == saved.ID {
							record.Title = saved.Title
						}
					}
					w.listChats()
				}, errors.Join(renameErr, err)
			})
			return nil
		},
	}.Ask(w.window.Canvas())
}

func (w *Window) deleteChat(c core.Conversation) {
	if record := w.running[c.ID]; record != nil && record.Running() != nil {
		traceID := record.Running().ID
		w.confirm(words.T("A turn is still running"), words.T("Stop it first, and then delete the chat."), words.T("Stop the turn"), func() { w.engine.Stop(traceID) })
		return
	}
	text := words.F("“%s” goes for good, with its traces and the means to undo its changes. What it spent stays under Costs.", format.OneLine(c.Title))
	w.confirm(words.T("Delete this chat?"), text, words.T("Delete"), func() {
		w.pump.Queue(func() (func(), error) {
			if err := w.db.Delete(c.ID); err != nil {
				return nil, err
			}
			return func() {
				if w.open.ID == c.ID {
					w.open = &core.Record{} // or its draft would be saved again
					w.newChat()
				}
				w.traces.Close()
				w.listChats()
				w.reloadScreen()
			}, nil
		})
	})
}

func (w *Window) exportChat(c core.Conversation) {
	name := strings.Trim(regexp.MustCompile(`[^\pL\pN]+`).ReplaceAllString(strings.ToLower(c.Title), "-"), "-")
	w.saveAs("chat-"+string([]rune(name)[:min(len([]rune(name)), 40)])+".md", func(out io.Writer) error {
		record, err := w.db.Record(c.ID)
		if err != nil {
			return err
		}
		return export.Conversation(out, record)
	})
}

// fork opens a new chat with all that came before a turn, and that turn's message ready to be changed.
func (w *Window) fork(trace *core.Node) {
	from, traceID, message := w.open.Conversation, trace.ID, trace.AllSaid()
	title := words.F("Fork: %s", strings.TrimPrefix(from.Title, words.F("Fork: %s", "")))
	w.pump.Queue(func() (func(), error) {
		id, err := w.db.Fork(from, traceID, title)
		if err != nil {
			return nil, err
		}
		return func() {
			w.listChats()
			w.openThen(id, func() { w.restoreDraft(draftOf(message)); w.back() })
		}, nil
	})
}

// reloadScreen has a screen that shows the history read it again.
func (w *Window) reloadScreen() {
	switch w.screen {
	case tracesScreen:
		w.traces.Reload()
	case costsScreen:
		w.costs.Reload()
	default:
	}
}

func (w *Window) loaded(spanID string) (record *core.Record, live bool) {
	for _, record := range w.running {
		if record.Node(spanID) != nil {
			return record, true
		}
	}
	if w.open.Node(spanID) != nil {
		return w.open, false
	}
	return nil, false
}

func (w *Window) showTraces(q store.TraceQuery) {
	w.traces.Filter(q)
	w.enter(tracesScreen, w.traces.Tree())
}

func (w *Window) showSpan(spanID string) {
	w.traces.Open(spanID)
	w.traces.Reload()
	w.enter(tracesScreen, w.traces.Tree())
}

// showInChat scrolls to a turn or a step of the user's agent, and shows any other span alone.
func (w *Window) showInChat(conversationID, spanID string) {
	w.openThen(conversationID, func() {
		if w.back(); !w.chat.View.ScrollTo(spanID) || w.open.Node(spanID).Kind == core.AgentSpan {
			w.focusOn(spanID)
		}
	})
}

func (w *Window) showReplay(generationID, replayID string) {
	w.replay.Open(generationID, replayID, w.models)
	w.enter(replayScreen, nil)
}

// startReplay is called off the UI thread.
func (w *Window) startReplay(replay core.Replay) (traceID string, err error) {
	read := w.readSetup(replay.Conversation.Project)
	if read.problem != nil {
		return "", read.problem
	}
	replay.Settings = read.settings
	traceID, _, err = w.engine.Replay(replay)
	return traceID, err
}
