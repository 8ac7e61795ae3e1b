// Package ui is Muster's window. It turns clicks into engine commands, and events into what its
// panels show. All its state belongs to the UI thread.
package ui

import (
	"runtime/debug"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/app"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"muster/assets"
	"muster/core"
	"muster/core/config"
	"muster/store"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

// Run opens the window, on a project if one is given, and returns when it is closed.
func Run(project string) error { return run(project, func(*Window) {}) }

// run calls opened just before the window shows.
func run(project string, opened func(*Window)) error {
	if err := checkDisplay(); err != nil {
		return err
	}
	debug.SetGCPercent(50)                 // most of the heap is fonts, which cost little to mark and would be allowed for twice over
	window := newApp().NewWindow("Muster") // the desktop entry knows the window by this first title
	home, err := config.FindHome()
	own, _ := config.Load(home.SettingsFile()) // the banner will say what is wrong with them
	appear(config.Window{}, own.Window)
	if err != nil {
		return explain(window, err)
	}
	db, err := store.Open(home.Database())
	if err != nil {
		return explain(window, err)
	}
	w := newWindow(window, core.New(core.Options{Store: db, Home: home}), db, home, own)
	w.start(project)
	opened(w)
	window.ShowAndRun()
	w.close()
	return db.Close()
}

func newApp() fyne.App {
	// Without metadata, Fyne looks for FyneApp.toml in the working folder, which may be the user's project.
	metadata := fyne.AppMetadata{
		Name: "Muster", Version: assets.Version,
		Icon: fyne.NewStaticResource("icon.png", assets.Icon), Migrations: map[string]bool{"fyneDo": true},
	}
	app.SetMetadata(metadata)
	// The id comes afterwards, or Fyne would keep a preferences file that two windows trip over.
	application := app.NewWithID("")
	metadata.ID = "app.muster.Muster"
	app.SetMetadata(metadata)
	return application
}

// explain shows why Muster cannot start: whoever double-clicked it has no terminal to read.
func explain(window fyne.Window, err error) error {
	message := &widget.Label{Text: format.Explanation(err.Error()), Wrapping: fyne.TextWrapWord, Selectable: true}
	window.SetContent(container.NewBorder(nil, container.NewCenter(look.NewButton(words.T("Quit"), window.Close)), nil, nil, message))
	window.Resize(fyne.NewSize(560, 180))
	window.ShowAndRun()
	return err
}
