package ui

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/lang"

	"muster/core"
	"muster/core/config"
	"muster/core/proc"
	"muster/ui/chat"
	"muster/ui/look"
	"muster/ui/settings"
	"muster/ui/words"
)

// setup is what the files on disk say.
type setup struct {
	// settings hold in the project, and own are the user's alone.
	settings, own       config.Settings
	team                config.Team
	problem, ownProblem error
	overridden          bool
}

// readSetup may be called off the UI thread.
func (w *Window) readSetup(project string) (s setup) {
	s.own, s.ownProblem = config.Load(w.home.SettingsFile())
	s.settings, s.team, s.problem = config.LoadProject(w.home, project, w.db.IsTrusted)
	_, missing := os.Stat(filepath.Join(project, ".muster", "config.toml"))
	s.overridden = project != "" && missing == nil
	return s
}

// reread takes in the settings and definitions as they are now, and lists the models.
func (w *Window) reread() {
	project := w.project
	w.pump.Queue(func() (func(), error) {
		read := w.readSetup(project)
		return func() {
			if project != w.project {
				return
			}
			if w.useSetup(read); read.problem == nil { // broken settings may name another server than the default
				w.checkServers()
			}
			if w.screen == agentsScreen {
				w.drawAgents()
			}
		}, nil
	})
}

func (w *Window) useSetup(read setup) {
	before := w.setup.own
	if read.ownProblem != nil { // the window stays as it looks
		read.own = before
	}
	w.setup = read
	// What the user has just set wins over what they once picked.
	if read.own.Model != before.Model {
		w.preferred.Model = ""
	}
	if read.own.ThinkLevel() != before.ThinkLevel() {
		w.think = nil
	}
	if read.own.Approve != before.Approve {
		w.preferred.Mode = ""
	}
	if was, now := float32(before.Window.TextSize), float32(read.own.Window.TextSize); was != now { // the window would grow with its text
		size := w.window.Canvas().Size()
		defer w.pump.Post(func() { w.window.Resize(fyne.NewSize(size.Width*was/now, size.Height*was/now)) })
	}
	if appear(before.Window, read.own.Window); read.own.Window.Language != before.Window.Language {
		w.rebuild()
	}
}

// systemScale is what the user has asked of every Fyne program.
var systemScale = sync.OnceValue(func() float64 {
	scale, _ := strconv.ParseFloat(os.Getenv("FYNE_SCALE"), 64) // anything else leaves it to Fyne
	return cmp.Or(scale, float64(fyne.CurrentApp().Settings().Scale()), 1)
})

// appear applies what differs. A before that is zero stands for a window that has yet to open.
func appear(before, now config.Window) {
	if before == now {
		return
	}
	if before.Language != now.Language || before == (config.Window{}) {
		words.Use(cmp.Or(now.Language, words.Closest(lang.SystemLocale().String())))
		translateFyne()
	}
	if scale := systemScale(); now.TextSize != cmp.Or(before.TextSize, 100) { // Fyne reads it again with each theme
		_ = proc.SetOwn("FYNE_SCALE", strconv.FormatFloat(scale*float64(now.TextSize)/100, 'f', -1, 32)) // the name is valid
	}
	fyne.CurrentApp().Settings().SetTheme(look.Theme{Choice: now.Theme})
}

// translateFyne covers its text menu and its file dialog. It cannot be told a language, but takes any texts as those of the system's.
func translateFyne() {
	encoded, _ := json.Marshal(map[string]string{ // texts always encode
		"Cut": words.T("Cut"), "Copy": words.T("Copy"), "Paste": words.T("Paste"), "Select all": words.T("Select all"), "Undo": words.T("Undo"), "Redo": words.T("Redo"),
		"Cancel": words.T("Cancel"), "Open": words.T("Open"), "Quit": words.T("Quit"), "File": words.T("File"), "Folder": words.T("Folder"),
		"New Folder": words.T("New folder"), "Create Folder": words.T("New folder"), "Show Hidden Files": words.T("Show hidden files"),
	})
	_ = lang.AddTranslationsForLocale(encoded, lang.SystemLocale()) // they would stay as they are
}

// rebuild makes the panels anew, with what was being written in them.
func (w *Window) rebuild() {
	kept, definition, section := draft{w.composer.Input.Text, w.composer.Attachments()}, w.editor.Draft(), w.settings.Section()
	w.build()
	w.editor.Set(definition)
	w.restoreDraft(kept)
	if w.screen == settingsScreen {
		w.showSettings(section)
	} else {
		w.screen = chatScreen
		w.back()
	}
}

// zoom goes to the next text size in a direction, or with 0 to the normal one.
func (w *Window) zoom(direction int) {
	index, _ := slices.BinarySearch(settings.TextSizes, w.setup.own.Window.TextSize)
	size := settings.TextSizes[min(max(index+direction, 0), len(settings.TextSizes)-1)]
	if direction == 0 {
		size = 100
	}
	w.saveSettings(w.report, config.Edit{Key: []string{"window", "text_size"}, Value: int64(size)})
}

func (w *Window) saveSettings(done func(error), edits ...config.Edit) {
	w.pump.Queue(func() (func(), error) {
		err := config.Save(w.home.SettingsFile(), edits...)
		return func() { done(err) }, nil
	})
	w.reread()
}

func (w *Window) newSettingsScreen() *settings.Screen {
	return settings.New(w.window.Canvas(), settings.Actions{
		Save: w.saveSettings, Test: w.testProvider, GetModels: w.showModels, OpenFile: w.openSettingsFile,
		SetKey: func(provider config.Provider, key string) {
			w.pump.Go(func(context.Context) (func(), error) { return w.reread, provider.SetKey(key) }) // the keyring may ask to be unlocked
		},
		Revoke: func(grant core.Grant) {
			w.pump.Queue(func() (func(), error) { return w.listGrants, w.db.RevokeGrant(grant) })
		},
	})
}

func (w *Window) openSettingsFile() {
	path := w.home.SettingsFile()
	w.pump.Queue(func() (func(), error) {
		if _, err := os.Stat(path); err != nil { // an editor is not started on a file that is missing
			if err := config.Save(path, config.Edit{Key: []string{"model"}, Value: ""}); err != nil {
				return nil, err
			}
		}
		return nil, fyne.CurrentApp().OpenURL(&url.URL{Scheme: "file", Path: filepath.ToSlash(path)})
	})
}

func (w *Window) listGrants() {
	conversation := w.open.Conversation
	w.pump.Queue(func() (func(), error) {
		grants, err := w.db.Grants(conversation.Project, conversation.ID)
		return func() { w.grants = grants }, err
	})
}

func (w *Window) showSettings(section settings.Section) {
	w.listGrants()
	w.reread()
	w.enter(settingsScreen, nil)
	w.settings.Open(section)
}

func (w *Window) settingsState() settings.State {
	return settings.State{
		Settings: w.setup.own, File: w.home.SettingsFile(), Problem: w.setup.ownProblem, Overridden: w.setup.overridden,
		Models: w.models, Listings: w.listings, Servers: w.mcpServers, Grants: w.grants, ExportProblem: w.exportProblem,
	}
}

func (w *Window) fix(remedy chat.Remedy) {
	if remedy == chat.GetModel {
		w.showModels()
		return
	}
	w.showSettings(map[chat.Remedy]settings.Section{
		chat.Providers: settings.Providers, chat.Limits: settings.Limits, chat.Prices: settings.Prices, chat.Subagents: settings.Models,
	}[remedy])
}
