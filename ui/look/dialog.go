package look

import (
	"cmp"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"

	"muster/ui/words"
)

// Question is a small dialog over the window. Enter confirms it and Escape cancels.
type Question struct {
	Title, Text, Confirm string
	// Blanks are the fields to fill in, if any.
	Blanks []Blank
	// Risky puts the keyboard on Cancel.
	Risky bool
	// OnConfirm gets the fields' texts. With an error the dialog stays, and shows it.
	OnConfirm func(answers []string) error
	// Problem is shown from the start.
	Problem error
}

// Blank is a field of a question.
type Blank struct {
	Label, Text, Hint string
	Secret            bool
	// Choices make it a row of buttons, of which one is on.
	Choices []string
}

func (b Blank) choices(onEscape func()) (row fyne.CanvasObject, read func() string) {
	buttons := make([]fyne.CanvasObject, len(b.Choices))
	for i, choice := range b.Choices {
		button := NewButton(choice, func() {
			b.Text = choice
			for j, other := range buttons {
				other.(*Button).SetOn(i == j)
			}
		})
		button.SetOn(choice == b.Text)
		button.OnEscape, buttons[i] = onEscape, button
	}
	return Row(buttons...), func() string { return b.Text }
}

const (
	dialogWidth, dialogPadding = 460, 16
	lineHeight, blankHeight    = 19, 62
)

// Ask shows the question.
func (q Question) Ask(canvas fyne.Canvas) {
	var popUp *widget.PopUp
	var inputs []fyne.CanvasObject
	var readers []func() string
	var problem []string
	show := func(err error) { problem = Small.Wrap(words.Message(err.Error()), dialogWidth-2*dialogPadding) }
	if q.Problem != nil {
		show(q.Problem)
	}
	text, before := Small.Wrap(q.Text, dialogWidth-2*dialogPadding), canvas.Focused()
	fieldsTop := 48 + lineHeight*float32(len(text))
	problemTop := fieldsTop + blankHeight*float32(len(q.Blanks))
	face := NewSurface(0, func(p *Painter) {
		box := p.Bounds.Inset(dialogPadding, 0)
		p.Text(box.Row(12, 28), q.Title, Style{Face: Face{Size: 16, Bold: true}})
		p.Lines(box.Row(42, lineHeight), text, Note)
		for i, blank := range q.Blanks {
			p.Text(box.Row(fieldsTop+blankHeight*float32(i), 22), blank.Label, Small)
		}
		p.Lines(box.Row(problemTop, lineHeight), problem, Small.In(Red))
	})
	dismiss := func() {
		if popUp.Hide(); before != nil {
			canvas.Focus(before)
		}
	}
	confirm := NewPrimaryButton(q.Confirm, func() {
		var answers []string
		for _, read := range readers {
			answers = append(answers, read())
		}
		if err := q.OnConfirm(answers); err != nil {
			show(err)
			popUp.Refresh()
		} else {
			dismiss()
		}
	})
	cancel := NewButton(words.T("Cancel"), dismiss)
	cancel.OnEscape, confirm.OnEscape = dismiss, dismiss
	buttons, first := Row(cancel, confirm), (*Field)(nil)
	for _, blank := range q.Blanks {
		if blank.Choices != nil {
			row, read := blank.choices(dismiss)
			inputs, readers = append(inputs, row), append(readers, read)
			continue
		}
		field := NewField(blank.Hint)
		field.Text, field.Password, field.OnEscape, field.OnSubmitted = blank.Text, blank.Secret, dismiss, func(string) { confirm.OnTap() }
		inputs, readers, first = append(inputs, field), append(readers, func() string { return field.Text }), cmp.Or(first, field)
	}
	popUp = widget.NewModalPopUp(Arrange(func(box Box) {
		Place(face, box)
		box = box.Inset(dialogPadding, 0)
		for i, input := range inputs {
			Place(input, box.Row(fieldsTop+blankHeight*float32(i)+22, FieldHeight))
		}
		PlaceRight(buttons, box.Row(box.H-ButtonHeight-12, ButtonHeight))
	}, func() fyne.Size {
		return fyne.NewSize(dialogWidth, problemTop+lineHeight*float32(len(problem))+ButtonHeight+22)
	}, slices.Concat([]fyne.CanvasObject{face}, inputs, []fyne.CanvasObject{buttons})...), canvas)
	popUp.Show()
	switch {
	case first != nil:
		canvas.Focus(first)
		first.SelectAll()
	case q.Risky:
		canvas.Focus(cancel)
	default:
		canvas.Focus(confirm)
	}
}
