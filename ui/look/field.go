package look

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"
)

// FieldHeight is the height of a field of one line.
const FieldHeight = 32

// Field is an entry that tells when it is left.
type Field struct {
	widget.Entry
	// Each may be nil.
	OnEscape, OnBlur func()
}

// NewField returns an empty field.
func NewField(hint string) *Field {
	f := &Field{}
	f.PlaceHolder, f.Wrapping = hint, fyne.TextWrap(fyne.TextTruncateClip)
	f.ExtendBaseWidget(f)
	return f
}

// NewTextArea returns a field of several lines.
func NewTextArea(hint string) *Field {
	f := NewField(hint)
	f.MultiLine, f.Wrapping = true, fyne.TextWrapWord
	return f
}

// AcceptsTab lets Tab move on to the next widget.
func (f *Field) AcceptsTab() bool { return false }

// TypedKey implements fyne.Focusable.
func (f *Field) TypedKey(event *fyne.KeyEvent) {
	switch {
	case event.Name != fyne.KeyEscape:
		f.Entry.TypedKey(event)
	case f.OnEscape != nil:
		f.OnEscape()
	default:
		PassOn(f, event)
	}
}

// FocusLost implements fyne.Focusable.
func (f *Field) FocusLost() {
	if f.Entry.FocusLost(); f.OnBlur != nil {
		f.OnBlur()
	}
}

// SelectAll makes the next key replace the text.
func (f *Field) SelectAll() { f.TypedShortcut(&fyne.ShortcutSelectAll{}) }
