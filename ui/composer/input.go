package composer

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/widget"
)

// Input is an entry in which Enter sends and Shift+Enter breaks the line; Fyne's does the reverse.
type Input struct {
	widget.Entry
	onSend    func()
	shiftDown bool
}

func newInput(onSend func()) *Input {
	i := &Input{onSend: onSend}
	i.MultiLine, i.Wrapping = true, fyne.TextWrapWord
	i.ExtendBaseWidget(i)
	return i
}

// CreateRenderer hides the entry's own box and border: the composer draws the frame.
func (i *Input) CreateRenderer() fyne.WidgetRenderer {
	renderer := i.Entry.CreateRenderer()
	for _, object := range renderer.Objects() {
		if box, ok := object.(*canvas.Rectangle); ok {
			box.Hide()
		}
	}
	return renderer
}

// Restore shows a draft, with the cursor where typing would go on.
func (i *Input) Restore(draft string) {
	i.SetText(draft)
	i.Entry.TypedKey(&fyne.KeyEvent{Name: fyne.KeyPageDown})
}

// AcceptsTab lets Tab move on to the buttons.
func (i *Input) AcceptsTab() bool { return false }

// KeyDown implements desktop.Keyable.
func (i *Input) KeyDown(event *fyne.KeyEvent) {
	i.shiftDown = i.shiftDown || isShift(event)
	i.Entry.KeyDown(event)
}

// KeyUp implements desktop.Keyable.
func (i *Input) KeyUp(event *fyne.KeyEvent) {
	i.shiftDown = i.shiftDown && !isShift(event)
	i.Entry.KeyUp(event)
}

// FocusLost forgets Shift, whose release will go elsewhere.
func (i *Input) FocusLost() {
	i.shiftDown = false
	i.Entry.FocusLost()
}

func isShift(event *fyne.KeyEvent) bool {
	return event.Name == desktop.KeyShiftLeft || event.Name == desktop.KeyShiftRight
}

// TypedKey implements fyne.Focusable.
func (i *Input) TypedKey(event *fyne.KeyEvent) {
	shift := i.shiftDown
	// An input method can swallow the press of Shift, so the driver is asked too.
	if driver, ok := fyne.CurrentApp().Driver().(desktop.Driver); ok {
		shift = shift || driver.CurrentKeyModifiers()&fyne.KeyModifierShift != 0
	}
	if !shift && (event.Name == fyne.KeyReturn || event.Name == fyne.KeyEnter) {
		i.onSend()
		return
	}
	i.Entry.TypedKey(event)
}
