// Package form is a scrolling page of labelled controls, made from plain rows. A row keeps its
// control from one Set to the next, so that typing is never disturbed.
package form

import (
	"fmt"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"muster/ui/format"
	"muster/ui/look"
)

// Kind is what a row has beside its label.
type Kind int

// The kinds. A heading stands between cards, and the other rows in them.
const (
	Plain Kind = iota
	Heading
	Line
	Lines
	Choice
	Progress
)

// Row is one line of a form. Any kind may have buttons.
type Row struct {
	Kind Kind
	// ID is needed by a row with a control or buttons.
	ID, Label, Help string
	// State is a further line, in a colour.
	State string
	Color look.Color

	Value, Hint string
	Options     []look.Option[string]
	// OnChange gets a value once it is picked, entered or left.
	OnChange func(string)
	// OnEnter takes OnChange's place in a line that is only sent by Enter.
	OnEnter func(string)
	Done    float32
	Buttons []Button
}

// Button is an action at the right of a row.
type Button struct {
	Label   string
	Primary bool
	OnTap   func()
}

// Form is the page.
type Form struct {
	*container.Scroll
	content  *fyne.Container
	face     *look.Surface
	rows     []placed
	controls map[string]*control
	height   float32
}

type control struct {
	object fyne.CanvasObject
	row    Row
	// entered is the text last given to OnChange, or last set.
	entered string
}

// placed is a row with its widgets, laid out.
type placed struct {
	Row
	control     fyne.CanvasObject
	buttons     []*look.Button
	box, text   look.Box
	help, state []string
}

// New returns an empty form.
func New() *Form {
	f := &Form{controls: map[string]*control{}}
	f.face = look.NewSurface(0, f.draw)
	f.content = look.Arrange(f.place, func() fyne.Size { return fyne.NewSize(0, f.height) }, f.face)
	f.Scroll = container.NewVScroll(f.content)
	return f
}

// Set shows rows.
func (f *Form) Set(rows []Row) {
	before := f.controls
	f.controls, f.rows, f.content.Objects = map[string]*control{}, nil, []fyne.CanvasObject{f.face}
	keep := func(id string, row Row, create func(*control) fyne.CanvasObject) *control {
		c := before[id]
		if c == nil {
			c = &control{row: row}
			c.row.Value, c.object = "", create(c)
		}
		f.controls[id], f.content.Objects = c, append(f.content.Objects, c.object)
		return c
	}
	for _, row := range rows {
		p := placed{Row: row}
		if row.Kind == Line || row.Kind == Lines || row.Kind == Choice {
			c := keep(row.ID, row, (*control).create)
			c.show(row)
			p.control = c.object
		}
		for _, button := range row.Buttons {
			c := keep(fmt.Sprint(row.ID, button.Label, button.Primary), row, func(*control) fyne.CanvasObject {
				return format.If(button.Primary, look.NewPrimaryButton, look.NewButton)(button.Label, nil)
			})
			c.object.(*look.Button).OnTap = button.OnTap
			p.buttons = append(p.buttons, c.object.(*look.Button))
		}
		f.rows = append(f.rows, p)
	}
	height := f.height
	if look.Relayout(f.content); f.height != height {
		f.Refresh()
	}
	f.face.Refresh()
}

// Text returns what is in a line now.
func (f *Form) Text(id string) string { return f.controls[id].object.(*look.Field).Text }

func (c *control) create() fyne.CanvasObject {
	if c.row.Kind == Choice {
		return look.NewSelect(func(value string) { c.row.OnChange(value) })
	}
	field := format.If(c.row.Kind == Line, look.NewField, look.NewTextArea)(c.row.Hint)
	field.OnBlur = func() {
		if field.Text != c.entered && c.row.OnChange != nil {
			c.entered = field.Text
			c.row.OnChange(field.Text)
		}
	}
	field.OnEscape = func() { field.SetText(c.row.Value); field.OnBlur() }
	field.OnSubmitted = func(text string) {
		if field.OnBlur(); c.row.OnEnter != nil {
			c.row.OnEnter(text)
		}
	}
	return field
}

// show changes a field only when its value has, so that a text which was refused stays to be corrected.
func (c *control) show(row Row) {
	switch object := c.object.(type) {
	case *look.Select[string]:
		object.Value = row.Value
		object.SetOptions(row.Options)
	case *look.Field:
		if row.Value != c.row.Value && object.Text == c.entered {
			object.SetText(row.Value)
			c.entered = object.Text
		}
	}
	c.row = row
}
