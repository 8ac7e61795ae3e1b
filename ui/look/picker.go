package look

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"
)

// NewPicker returns a button that opens a menu.
func NewPicker(items func() []*fyne.MenuItem) *Button {
	b := &Button{}
	b.becomePicker(b, items)
	return b
}

// becomePicker sets up a button that is the given widget, or part of it.
func (b *Button) becomePicker(self fyne.Widget, items func() []*fyne.MenuItem) {
	b.Extend(self, b.drawButton)
	b.arrow, b.OnTap = true, func() { ShowMenu(self, Box{W: b.Size().Width, H: b.Size().Height}, items()...) }
}

// ShowMenu opens a menu below a part of a widget, or above it if that is in the window's lower half.
func ShowMenu(owner fyne.CanvasObject, part Box, items ...*fyne.MenuItem) {
	driver := fyne.CurrentApp().Driver()
	canvas := driver.CanvasForObject(owner)
	if canvas == nil { // it has not been drawn yet
		return
	}
	menu := widget.NewPopUpMenu(fyne.NewMenu("", items...), canvas)
	at := driver.AbsolutePositionForObject(owner).AddXY(part.X, part.Y+part.H+4)
	if height := menu.MinSize().Height; at.Y > canvas.Size().Height/2 {
		at.Y = max(at.Y-part.H-height-8, 0)
	}
	menu.ShowAtPosition(at)
}

// Option is a value with its name in a menu.
type Option[T comparable] struct {
	Label string
	Value T
}

// Select is a picker that holds one of its options.
type Select[T comparable] struct {
	Button
	Value   T
	options []Option[T]
}

// NewSelect returns one that holds its first option.
func NewSelect[T comparable](onPick func(T), options ...Option[T]) *Select[T] {
	s := &Select[T]{}
	s.becomePicker(s, func() (items []*fyne.MenuItem) {
		for _, option := range s.options {
			items = append(items, &fyne.MenuItem{Label: Body.FitEnd(option.Label, 420), Checked: option.Value == s.Value, Action: func() {
				s.Set(option.Value)
				onPick(option.Value)
			}})
		}
		return items
	})
	if len(options) > 0 {
		s.Value = options[0].Value
	}
	s.SetOptions(options)
	return s
}

// SetOptions changes what can be picked.
func (s *Select[T]) SetOptions(options []Option[T]) {
	s.options = options
	s.Set(s.Value)
}

// Set changes the value, which is shown as it is if it is not among the options.
func (s *Select[T]) Set(value T) {
	const widest = 200
	s.Value = value
	label, _ := any(value).(string)
	for _, option := range s.options {
		if option.Value == value {
			label = option.Label
		}
	}
	s.SetLabel(Small.Fit(label, widest))
}

// Options names each value by itself, after the empty one if that is given a label.
func Options(none string, values ...string) (options []Option[string]) {
	if none != "" {
		options = append(options, Option[string]{Label: none})
	}
	for _, value := range values {
		options = append(options, Option[string]{value, value})
	}
	return options
}
