// Package projects is the screen on which a project folder is picked.
package projects

import (
	"path/filepath"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/dialog"
	"fyne.io/fyne/v2/widget"

	"muster/ui/format"
	"muster/ui/look"
)

const (
	pathTop   = 130
	recentTop = 220
	rowHeight = 48
)

// Picker offers a typed path, a folder dialog and the recent folders.
type Picker struct {
	*fyne.Container
	Path *widget.Entry

	list   *look.List
	frame  *look.Surface
	recent []string
}

// New returns a picker that calls open with a path, which may not be valid.
func New(window fyne.Window, open func(path string)) *Picker {
	k := &Picker{Path: widget.NewEntry()}
	k.Path.PlaceHolder = "~/code/my-project"
	submit := func() {
		if k.Path.Text != "" {
			open(k.Path.Text)
		}
	}
	k.Path.OnSubmitted = func(string) { submit() }
	buttons := look.Row(look.NewPrimaryButton("Open", submit), look.NewButton("Browse…", func() { browse(window, open) }))
	k.frame = look.NewSurface(0, k.draw)
	k.list = look.NewList(look.Rows{
		Count:  func() int { return len(k.recent) },
		Height: func(int) float32 { return rowHeight },
		Draw: func(p *look.Painter, row int, box look.Box) {
			path := k.recent[row]
			p.Choice(box, false, func() { open(path) })
			p.Text(box.Inset(10, 0).Row(5, 20), format.OneLine(filepath.Base(path)), look.Body)
			p.Text(box.Inset(10, 0).Row(25, 18), look.Note.FitEnd(format.OneLine(format.Path(path)), box.W-20), look.Note)
		},
	}, false)
	k.Container = look.Arrange(func(box look.Box) {
		look.Place(k.frame, box)
		field, width := column(box).Row(pathTop, 36), buttons.MinSize().Width
		look.Place(buttons, field.From(field.W-width))
		field.W -= width + look.Gap
		look.Place(k.Path, field)
		look.Place(k.list, column(box).Inset(-10, 0).Row(recentTop, box.H-recentTop))
	}, nil, k.frame, k.Path, buttons, k.list)
	return k
}

func column(box look.Box) look.Box { return box.Inset(float32(int(max((box.W-560)/2, 24))), 0) }

// SetRecent lists folders, the latest first.
func (k *Picker) SetRecent(paths []string) {
	k.recent = paths
	k.frame.Refresh()
	k.list.Refresh()
}

func (k *Picker) draw(p *look.Painter) {
	box := column(p.Bounds)
	p.Text(box.Row(56, 32), "Pick a project folder", look.Style{Face: look.Face{Size: 22, Bold: true}})
	p.Text(box.Row(90, 22), "Type its path, browse for it, or drop it on this window.", look.Body.In(look.Muted))
	if len(k.recent) > 0 {
		p.Text(box.Row(recentTop-28, 22), "RECENT", look.Style{Face: look.Face{Size: 11}, Color: look.Muted})
	}
}

func browse(window fyne.Window, open func(string)) {
	picker := dialog.NewFolderOpen(func(folder fyne.ListableURI, err error) {
		if err != nil {
			dialog.ShowError(err, window)
		} else if folder != nil {
			open(folder.Path())
		}
	}, window)
	picker.Show()
	picker.Resize(window.Canvas().Size().Subtract(fyne.NewSquareSize(160)))
}
