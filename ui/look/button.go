package look

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"
)

// ButtonHeight is the height of buttons and pickers.
const ButtonHeight = 28

// Button is a compact button that the keyboard can reach.
type Button struct {
	Surface
	OnTap func()

	label            string
	primary, arrow   bool
	focused, blocked bool
}

// NewButton returns an outlined button.
func NewButton(label string, onTap func()) *Button {
	b := &Button{OnTap: onTap}
	b.Extend(b, b.drawButton)
	b.SetLabel(label)
	return b
}

// NewPrimaryButton returns a filled button, for the expected action.
func NewPrimaryButton(label string, onTap func()) *Button {
	b := NewButton(label, onTap)
	b.primary = true
	return b
}

// NewPicker returns a button that opens a menu above itself.
func NewPicker(items func() []*fyne.MenuItem) *Button {
	b := NewButton("", nil)
	b.arrow = true
	b.OnTap = func() {
		driver := fyne.CurrentApp().Driver()
		menu := widget.NewPopUpMenu(fyne.NewMenu("", items()...), driver.CanvasForObject(b))
		menu.ShowAtPosition(driver.AbsolutePositionForObject(b).SubtractXY(0, menu.MinSize().Height+4))
	}
	return b
}

// SetLabel changes the text, and with it the width.
func (b *Button) SetLabel(label string) {
	if label == b.label {
		return
	}
	b.label, b.Min = label, fyne.NewSize(float32(int(Small.Width(label)))+26, ButtonHeight)
	if b.arrow {
		b.Min.Width += 12
	}
	b.Refresh()
}

// SetEnabled dims a button and makes it ignore clicks, or undoes that.
func (b *Button) SetEnabled(enabled bool) {
	if b.blocked == enabled {
		b.blocked = !enabled
		b.Refresh()
	}
}

func (b *Button) drawButton(p *Painter) {
	box := p.Bounds.Row(float32(int(p.Bounds.H-ButtonHeight)/2), ButtonHeight)
	fill, border, style := Card, Border, Small
	switch {
	case b.blocked:
		style.Color = Muted
	case b.primary:
		fill, border, style = Accent, Accent, Small.Strong().In(OnAccent)
	}
	if b.focused {
		border = Ink
	}
	p.Frame(box, fill, border, 6)
	if !b.blocked && p.Spot(box, b.OnTap) {
		p.Fill(box, Hover, 6)
	}
	if b.arrow {
		p.Mark(box.From(box.W-20), Unfolded)
		box.W -= 12
	}
	p.Run(box.From((box.W-style.Width(b.label))/2), b.label, style)
}

// FocusGained implements fyne.Focusable.
func (b *Button) FocusGained() { b.focused = true; b.Refresh() }

// FocusLost implements fyne.Focusable.
func (b *Button) FocusLost() { b.focused = false; b.Refresh() }

// TypedRune implements fyne.Focusable.
func (b *Button) TypedRune(rune) {}

// TypedKey implements fyne.Focusable.
func (b *Button) TypedKey(event *fyne.KeyEvent) {
	if !b.blocked && (event.Name == fyne.KeySpace || event.Name == fyne.KeyReturn || event.Name == fyne.KeyEnter) {
		b.OnTap()
	}
}
