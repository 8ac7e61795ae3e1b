package ui

import (
	"cmp"
	"context"
	"errors"
	"os"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/core/config"
	"muster/store"
	"muster/ui/look"
	"muster/ui/projects"
	"muster/ui/sidebar"
	"muster/ui/transcript"
)

const (
	recentProjects = 12
	modelKey       = "model"
	thinkKey       = "think"
)

func openKey(project string) string { return "open:" + project }

// start opens the given project, else the last one, else the picker.
func (w *Window) start(project string) {
	w.refresh()
	w.pump.Queue(func() (func(), error) {
		model, modelErr := w.db.Recall(modelKey)
		think, thinkErr := w.db.Recall(thinkKey)
		recent, err := w.db.RecentProjects(1)
		read := w.readSetup("")
		return func() {
			if w.useSetup(read); read.settings.Model == "" {
				w.preferred.Model = model
			}
			if think != "" && read.settings.Think == nil {
				w.think = new(think == "true")
			}
			if project = cmp.Or(append([]string{project}, recent...)...); project != "" {
				w.openProject(project)
			} else {
				w.pickProject()
				w.reread()
			}
		}, errors.Join(modelErr, thinkErr, err)
	})
	w.restoreDefinition()
	w.scheduleUpkeep(firstUpkeep)
}

// catchUp takes in what changed while the user was in another window.
func (w *Window) catchUp() {
	if !w.inFront {
		w.inFront = true
		w.reread()
		w.listChats()
		w.reload()
		w.reloadScreen()
	}
}

// reload reads the open conversation again, unless events keep it current.
func (w *Window) reload() {
	open := w.open
	if open.Updated.IsZero() || w.running[open.ID] != nil {
		return
	}
	w.reloading.Run(func(context.Context) (func(), error) {
		record, err := w.db.Record(open.ID)
		if errors.Is(err, store.ErrNotFound) { // another window has deleted it
			record, err = &core.Record{Conversation: core.Conversation{ID: core.NewID(), Project: open.Project}}, nil
		}
		return func() {
			if w.open == open && w.running[open.ID] == nil {
				record.Agent, record.Model, record.Mode = open.Agent, open.Model, open.Mode
				if w.open = record; record.ID != open.ID && w.screen == changesScreen {
					w.back()
				}
			}
		}, err
	})
}

// enter changes the screen, and gives the keyboard to a widget of it, or with nil to none.
func (w *Window) enter(screen screen, focus fyne.Focusable) {
	w.window.Canvas().Unfocus()
	if screen != w.screen && screen != projectScreen { // it was about the screen that is left, unless a folder would not open
		w.problem = nil
	}
	look.HideTip()
	w.screen = screen
	if w.refresh(); focus != nil {
		w.window.Canvas().Focus(focus)
	}
}

func (w *Window) goTo(place sidebar.Place) {
	switch place {
	case sidebar.Traces:
		w.traces.Reload()
		w.enter(tracesScreen, w.traces.Search())
	case sidebar.Costs:
		w.costs.Reload()
		w.enter(costsScreen, nil)
	case sidebar.Agents:
		w.showAgents()
	default:
		w.back()
	}
}

// escape goes one step back.
func (w *Window) escape() {
	switch {
	case w.find.Visible():
		w.find.Field.OnEscape()
	case w.screen == replayScreen:
		w.goTo(sidebar.Traces)
	case w.isAside():
		w.back()
	}
}

// back returns to the chat.
func (w *Window) back() { w.focusOn("") }

// focusOn shows one span in place of the chat, or with "" the chat.
func (w *Window) focusOn(spanID string) {
	if w.focusID = spanID; w.open.ID == "" {
		w.pickProject()
		return
	}
	w.enter(chatScreen, w.composer.Input)
}

// showSheet keeps the scroll position when it is given the topic that is on screen.
func (w *Window) showSheet(screen screen, topic string, items []transcript.Item) {
	if w.screen == screen && w.sheetTopic == topic {
		w.sheet.Replace(items)
		return
	}
	w.window.Canvas().Unfocus()
	w.screen, w.sheetTopic, w.focusID = screen, topic, ""
	w.sheet.Load(items, false)
}

func (w *Window) startFinding() {
	switch {
	case w.screen == tracesScreen:
		w.window.Canvas().Focus(w.traces.Search())
	case w.open.ID != "":
		w.find.Show()
		w.enter(chatScreen, w.find.Field)
		w.find.Field.SelectAll()
	}
}

func (w *Window) pickProject() {
	if w.screen == projectScreen && w.open.ID != "" {
		w.back()
		return
	}
	w.enter(projectScreen, w.picker.Path)
	w.pump.Go(func(context.Context) (func(), error) {
		recent, err := w.db.RecentProjects(recentProjects)
		folders := projects.Suggest(recent)
		return func() { w.picker.Set(folders) }, err
	})
}

func (w *Window) createProject(path string) {
	w.pump.Queue(func() (func(), error) { return nil, os.MkdirAll(path, 0o755) })
	w.openProject(path)
}

func (w *Window) openProject(path string) {
	w.pump.Queue(func() (func(), error) {
		project, err := config.ResolveProject(path)
		if err != nil {
			return func() {
				if w.reread(); w.screen != projectScreen {
					w.pickProject()
				}
			}, err
		}
		last, err := w.db.Recall(openKey(project))
		return func() {
			w.problem = nil
			w.picker.Path.SetText("")
			w.useProject(project)
			w.openConversation(cmp.Or(last, core.NewID()))
		}, errors.Join(err, w.db.NoteProject(project))
	})
}

func (w *Window) useProject(project string) {
	if project != w.project {
		w.preferred.Mode, w.preferred.Agent = "", "" // what suits one project says nothing about another
		w.project, w.conversations, w.files = project, nil, nil
		w.sidebar.Search.SetText("")
	}
	w.listChats()
	w.reread()
}

func (w *Window) newChat() {
	if w.project != "" {
		w.openConversation(core.NewID())
	}
}

func (w *Window) openConversation(id string) { w.openThen(id, w.back) }

// openThen shows a stored conversation, in whichever project it is, or an empty one if the id is new.
func (w *Window) openThen(id string, then func()) {
	w.wanted = id
	project, live := w.project, w.running[id]
	if live != nil {
		project = live.Project
	}
	w.pump.Queue(func() (func(), error) {
		record, owner := live, id
		if live == nil {
			var err error
			if record, err = w.db.Record(id); errors.Is(err, store.ErrNotFound) {
				record, owner = &core.Record{Conversation: core.Conversation{ID: id, Project: project}}, project
			} else if err != nil {
				return nil, err
			}
			project = record.Project
		}
		kept, err := recallDraft(w.db, owner)
		return func() {
			if w.wanted == id {
				w.show(record, kept)
				then()
			}
		}, errors.Join(err, w.db.Remember(openKey(project), id))
	})
}

func (w *Window) show(record *core.Record, kept draft) {
	if record.Project != w.project {
		w.useProject(record.Project)
	}
	// The draft on screen is newer than the stored one, and must not be replaced by it.
	if owner := draftOwner(record); owner != draftOwner(w.open) {
		w.saveDraft()
		w.savedDraft = kept
		defer w.restoreDraft(kept)
	}
	w.open, w.focusID = cmp.Or(w.running[record.ID], record), ""
}
