// Package projects is the screen on which a project folder is picked.
package projects

import (
	"path/filepath"

	"fyne.io/fyne/v2"

	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

const (
	pathTop, listTop         = 120, 170
	rowHeight, headingHeight = 48, 36
)

// Actions are the picker's callbacks. A path may not be valid.
type Actions struct {
	Open, Create func(path string)
	Browse       func()
}

// Picker offers a typed path, the system's dialog, and folders to click on.
type Picker struct {
	*fyne.Container
	Path *look.Field

	actions Actions
	list    *look.List
	rows    []row
}

type row struct {
	heading, path string
	open          func(string)
}

// New returns a picker with no folders.
func New(actions Actions) *Picker {
	k := &Picker{actions: actions, Path: look.NewField("~/code/my-project")}
	submit := func() {
		if k.Path.Text != "" {
			actions.Open(k.Path.Text)
		}
	}
	k.Path.OnSubmitted = func(string) { submit() }
	buttons := look.Row(look.NewButton(words.T("Open"), submit), look.NewPrimaryButton(words.T("Browse…"), actions.Browse))
	frame := look.NewSurface(0, func(p *look.Painter) {
		p.Text(column(p.Bounds).Row(46, 32), words.T("Pick a project folder"), look.Title)
		p.Text(column(p.Bounds).Row(80, 22), words.T("Type its path, browse for it, or drop it on this window."), look.Body.In(look.Muted))
	})
	k.list = look.NewList(look.Rows{Count: func() int { return len(k.rows) }, Height: k.height, Draw: k.drawRow}, false)
	k.Container = look.Arrange(func(box look.Box) {
		look.Place(frame, box)
		look.Place(k.Path, look.PlaceRight(buttons, column(box).Row(pathTop, look.FieldHeight)))
		look.Place(k.list, column(box).Inset(-10, 0).Row(listTop, box.H-listTop))
	}, nil, frame, k.Path, buttons, k.list)
	return k
}

func column(box look.Box) look.Box { return box.Inset(float32(int(max((box.W-560)/2, 24))), 0) }

// Set lists folders.
func (k *Picker) Set(folders Folders) {
	k.rows = nil
	add := func(heading string, open func(string), paths ...string) {
		for _, path := range paths {
			k.rows, heading = append(k.rows, row{heading, path, open}), ""
		}
	}
	add(words.T("RECENT"), k.actions.Open, folders.Recent...)
	add(words.T("FOUND ON THIS MACHINE"), k.actions.Open, folders.Found...)
	if folders.Fresh != "" {
		add(words.T("OR TRY IT IN A NEW FOLDER"), k.actions.Create, folders.Fresh)
	}
	k.list.Refresh()
}

func (k *Picker) height(index int) float32 {
	if k.rows[index].heading != "" {
		return headingHeight + rowHeight
	}
	return rowHeight
}

func (k *Picker) drawRow(p *look.Painter, index int, box look.Box) {
	r := k.rows[index]
	p.Text(box.Inset(10, 0).Row(10, 22), r.heading, look.Caption)
	box = box.Row(box.H-rowHeight, rowHeight)
	p.Choice(box, false, func() { r.open(r.path) })
	p.Text(box.Inset(10, 0).Row(5, 20), format.OneLine(filepath.Base(r.path)), look.Body)
	p.Text(box.Inset(10, 0).Row(25, 18), look.Note.FitEnd(format.OneLine(format.Path(r.path)), box.W-20), look.Note)
}
