package ui

import (
	"errors"
	"time"

	"muster/core"
	"muster/core/config"
	"muster/store"
	"muster/ui/grants"
	"muster/ui/transcript"
)

const (
	recentProjects = 12
	modelKey       = "model"
)

func openKey(project string) string { return "open:" + project }

// start opens the given project, else the last one, else the picker.
func (w *Window) start(project string) {
	w.refresh()
	w.background(func() (func(), error) {
		model, modelErr := w.db.Recall(modelKey)
		recent, err := w.db.RecentProjects(1)
		read := w.readSetup("")
		return func() {
			if w.setup = read; read.settings.Model == "" {
				w.preferred.Model = model
			}
			switch {
			case project != "":
				w.openProject(project)
			case len(recent) > 0:
				w.openProject(recent[0])
			default:
				w.pickProject()
			}
		}, errors.Join(modelErr, err)
	})
	w.reread()
	w.restoreDefinition()
}

// catchUp takes in what changed while the user was in another window.
func (w *Window) catchUp() {
	w.reread()
	w.reload()
}

// reload reads the open conversation again, unless events keep it current.
func (w *Window) reload() {
	open, project := w.open, w.project
	if project == "" || w.running[open.ID] != nil {
		return
	}
	w.reloadedAt = time.Now()
	w.background(func() (func(), error) {
		conversations, err := w.db.Conversations(w.pump.ctx, project, "", 200)
		record, recordErr := w.db.Record(open.ID)
		return func() {
			if w.open != open || w.running[open.ID] != nil || err != nil {
				return
			}
			if w.conversations = conversations; recordErr == nil {
				record.Agent, record.Model, record.Mode = open.Agent, open.Model, open.Mode
				w.open = record
			}
		}, err
	})
}

func (w *Window) pickProject() {
	if w.screen == projectScreen && w.project != "" {
		w.back()
		return
	}
	w.background(func() (func(), error) {
		recent, err := w.db.RecentProjects(recentProjects)
		return func() {
			w.picker.SetRecent(recent)
			w.screen = projectScreen
			w.refresh()
			w.window.Canvas().Focus(w.picker.Path)
		}, err
	})
}

func (w *Window) openProject(path string) {
	w.background(func() (func(), error) {
		project, err := config.ResolveProject(path)
		if err != nil {
			return func() {
				if w.screen != projectScreen {
					w.pickProject()
				}
			}, err
		}
		conversations, listErr := w.db.Conversations(w.pump.ctx, project, "", 200)
		last, err := w.db.Recall(openKey(project))
		return func() {
			if project != w.project {
				w.preferred.Mode, w.preferred.Agent = "", "" // what suits one project says nothing about another
			}
			w.problem, w.project, w.conversations = nil, project, conversations
			w.picker.Path.SetText("")
			w.reread()
			if last == "" {
				w.newChat()
			} else {
				w.openConversation(last)
			}
		}, errors.Join(listErr, err, w.db.NoteProject(project))
	})
}

func (w *Window) newChat() { w.openConversation(core.NewID()) }

// openConversation shows a stored conversation, or an empty one if the id is new.
func (w *Window) openConversation(id string) {
	w.wanted = id
	project, live := w.project, w.running[id]
	w.background(func() (func(), error) {
		record, err, key := live, error(nil), id
		if live == nil {
			record, err = w.db.Record(id)
		}
		if errors.Is(err, store.ErrNotFound) {
			record, err, key = &core.Record{Conversation: core.Conversation{ID: id, Project: project}}, nil, project
		}
		if err != nil {
			return nil, err
		}
		draft, err := w.db.Recall(store.DraftKey(key))
		return func() {
			if w.wanted == id {
				w.show(record, draft)
			}
		}, errors.Join(err, w.db.Remember(openKey(project), id))
	})
}

func (w *Window) show(record *core.Record, draft string) {
	// The draft on screen is newer than the stored one, and must not be replaced by it.
	if owner := draftOwner(record); owner != draftOwner(w.open) {
		w.saveDraft()
		defer w.composer.Input.Restore(draft)
	}
	if live := w.running[record.ID]; live != nil {
		record = live
	}
	w.open = record
	w.back()
}

// back returns to the chat.
func (w *Window) back() {
	w.screen, w.focusID = chatScreen, ""
	w.refresh()
	w.window.Canvas().Focus(w.composer.Input)
}

// focusOn shows one span in place of the chat.
func (w *Window) focusOn(spanID string) {
	w.screen, w.focusID = chatScreen, spanID
	w.refresh()
	w.window.Canvas().Focus(w.composer.Input)
}

// showSheet keeps the scroll position when it is given the subject that is on screen.
func (w *Window) showSheet(title, subject string, items []transcript.Item) {
	if w.screen == sheetScreen && w.sheetTitle == title && w.sheetSubject == subject {
		w.sheet.Replace(items)
		return
	}
	w.screen, w.sheetTitle, w.sheetSubject, w.focusID = sheetScreen, title, subject, ""
	w.sheet.Load(items, false)
}

func (w *Window) showGrants() {
	conversation, rules := w.open.Conversation, w.setup.settings.Permissions
	revoke := func(grant core.Grant) {
		w.background(func() (func(), error) { return w.showGrants, w.db.RevokeGrant(grant) })
	}
	w.background(func() (func(), error) {
		granted, err := w.db.Grants(conversation.Project, conversation.ID)
		return func() {
			w.showSheet("Standing grants", "", grants.Items(granted, rules, w.home.SettingsFile(), revoke))
		}, err
	})
}
