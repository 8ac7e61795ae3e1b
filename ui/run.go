// Package ui is Muster's window. It turns clicks into engine commands, and events into what its
// panels show. All its state belongs to the UI thread.
package ui

import (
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
)

// Run opens the window, on a project if one is given, and returns when it is closed.
func Run(project string) error {
	if err := checkDisplay(); err != nil {
		return err
	}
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
	application.Settings().SetTheme(look.Theme{})
	window := application.NewWindow("Muster")

	home, err := config.FindHome()
	if err != nil {
		return explain(window, err)
	}
	db, err := store.Open(home.Database())
	if err != nil {
		return explain(window, err)
	}
	engine := core.New(core.Options{Store: db, Home: home})
	w := newWindow(window, engine, db, home, fyne.Do)
	w.start(project)
	application.Lifecycle().SetOnEnteredForeground(w.catchUp)
	window.SetOnClosed(w.pump.cancel)
	window.Resize(fyne.NewSize(1360, 820))
	window.ShowAndRun()
	w.close()
	return db.Close()
}

// explain shows why Muster cannot start: whoever double-clicked it has no terminal to read.
func explain(window fyne.Window, err error) error {
	message := &widget.Label{Text: format.Sentence(err.Error()) + ".", Wrapping: fyne.TextWrapWord, Selectable: true}
	window.SetContent(container.NewBorder(nil, container.NewCenter(look.NewButton("Quit", window.Close)), nil, nil, message))
	window.Resize(fyne.NewSize(560, 180))
	window.ShowAndRun()
	return err
}
