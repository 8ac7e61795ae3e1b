package chat

import (
	"fyne.io/fyne/v2"

	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/transcript"
	"muster/ui/words"
)

// FindBar searches a view, from its end backwards.
type FindBar struct {
	*fyne.Container
	Field *look.Field

	view   *transcript.View
	result string
	label  *look.Surface
}

// NewFindBar returns a hidden bar. closed is called when it has hidden itself again.
func NewFindBar(view *transcript.View, closed func()) *FindBar {
	f := &FindBar{view: view, Field: look.NewField(words.T("Find in this chat"))}
	f.Field.OnChanged, f.Field.OnSubmitted = func(string) { f.Step(-1) }, func(string) { f.Step(-1) }
	f.Field.OnEscape = func() {
		f.Hide()
		view.Find("", 1)
		closed()
	}
	f.label = look.NewSurface(0, func(p *look.Painter) { p.TextRight(p.Bounds, f.result, look.Note) })
	buttons := look.Row(look.NewIconButton(look.Raised, words.T("Earlier match"), func() { f.Step(-1) }),
		look.NewIconButton(look.Unfolded, words.T("Later match"), func() { f.Step(1) }), look.NewIconButton(look.Close, words.T("Close"), f.Field.OnEscape))
	f.Container = look.Arrange(func(box look.Box) {
		const labelWidth = 90
		box = look.PlaceRight(buttons, box)
		look.Place(f.label, box.From(box.W-labelWidth))
		box.W -= labelWidth
		look.Place(f.Field, box)
	}, nil, f.Field, f.label, buttons)
	f.Hide()
	return f
}

// Step goes to the next match in a direction, 1 or -1.
func (f *FindBar) Step(direction int) {
	switch nth, count := f.view.Find(f.Field.Text, direction); {
	case f.Field.Text == "":
		f.result = ""
	case count == 0:
		f.result = words.T("No match")
	default:
		f.result = words.F("%d of %d", nth, count) + format.If(count >= transcript.MaxMatches, "+", "")
	}
	f.label.Refresh()
}
