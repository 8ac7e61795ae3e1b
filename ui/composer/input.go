package composer

import (
	"strings"
	"unicode/utf8"

	"muster/ui/look"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/widget"
)

// Input is an entry in which Enter sends and Shift+Enter breaks the line; Fyne's does the reverse.
type Input struct {
	widget.Entry
	composer  *Composer
	shiftDown bool
	// quiet is set while the text is changed in several steps.
	quiet bool
}

func newInput(c *Composer) *Input {
	i := &Input{composer: c}
	i.MultiLine, i.Wrapping, i.OnChanged = true, fyne.TextWrapWord, func(string) { i.changed() }
	i.ExtendBaseWidget(i)
	return i
}

func (i *Input) changed() {
	if !i.quiet {
		i.composer.complete()
		i.composer.actions.Edited()
	}
}

// quietly tells of a change once it is whole.
func (i *Input) quietly(change func()) {
	i.quiet = true
	change()
	i.quiet = false
	i.changed()
}

// fixedClipboard pastes a text without touching the user's clipboard.
type fixedClipboard string

func (c fixedClipboard) Content() string { return string(c) }
func (fixedClipboard) SetContent(string) {}

// Insert types a text at the cursor.
func (i *Input) Insert(text string) {
	i.Entry.TypedShortcut(&fyne.ShortcutPaste{Clipboard: fixedClipboard(text)})
}

// TypedShortcut attaches a pasted image or long text.
func (i *Input) TypedShortcut(shortcut fyne.Shortcut) {
	paste, isPaste := shortcut.(*fyne.ShortcutPaste)
	if !isPaste {
		i.Entry.TypedShortcut(shortcut)
		return
	}
	switch text := paste.Clipboard.Content(); {
	case text == "" || !utf8.ValidString(text): // some programs hand over an image whatever is asked for
		i.composer.actions.PasteImage()
	case IsLong(text):
		i.composer.Attach(fromText("", text))
	default:
		i.Insert(strings.ReplaceAll(text, "\r\n", "\n"))
	}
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
	i.quietly(func() {
		i.SetText(draft)
		i.Entry.TypedKey(&fyne.KeyEvent{Name: fyne.KeyPageDown})
	})
}

// AcceptsTab lets Tab move on to the buttons, unless it may have been meant to complete a word.
func (i *Input) AcceptsTab() bool {
	return i.composer.SuggestionsHeight() > 0 || strings.HasPrefix(i.composer.completion.word, "@")
}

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
	switch {
	case !shift && i.composer.takeKey(event.Name), event.Name == fyne.KeyTab:
	case !shift && (event.Name == fyne.KeyReturn || event.Name == fyne.KeyEnter):
		i.composer.actions.Send()
	case event.Name == fyne.KeyEscape:
		look.PassOn(i, event)
	default:
		i.Entry.TypedKey(event)
	}
}
