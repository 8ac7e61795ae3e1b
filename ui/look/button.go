package look

import (
	"cmp"

	"fyne.io/fyne/v2"
)

// ButtonHeight is the height of buttons and pickers.
const ButtonHeight = 28

// Button is a compact button that the keyboard can reach.
type Button struct {
	Surface
	OnTap func()
	// OnEscape may be nil, and Tip empty.
	OnEscape func()
	Tip      string

	icon               Mark
	label              string
	primary, arrow, on bool
	focused, blocked   bool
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

// NewIconButton returns a square button with a sign, and a tooltip that says what it does.
func NewIconButton(icon Mark, tip string, onTap func()) *Button {
	b := NewButton("", onTap)
	b.icon, b.Tip, b.Min = icon, tip, fyne.NewSquareSize(ButtonHeight)
	return b
}

// SetOn shows a button that is a switch as on or off.
func (b *Button) SetOn(on bool) {
	if b.on != on {
		b.on = on
		b.Refresh()
	}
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
	case b.on:
		fill, border, style = Chosen, Accent, Small.In(Accent)
	case b.icon != NoMark:
		fill, border = Clear, Clear
	case b.primary:
		fill, border, style = Accent, Accent, Small.Strong().In(OnAccent)
	}
	if b.focused {
		fill, border = cmp.Or(map[Color]Color{Clear: Card}[fill], fill), Ink
	}
	p.Frame(box, fill, border, 6)
	if !b.blocked && p.Spot(box, b.OnTap) {
		p.Fill(box, Hover, 6)
	}
	if !b.blocked {
		p.Tip(b.Tip)
	}
	if p.Mark(box.From(box.W/2-6), b.icon); b.arrow {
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
	switch {
	case !b.blocked && (event.Name == fyne.KeySpace || event.Name == fyne.KeyReturn || event.Name == fyne.KeyEnter):
		b.OnTap()
	case event.Name == fyne.KeyEscape && b.OnEscape != nil:
		b.OnEscape()
	default:
		PassOn(b, event)
	}
}
