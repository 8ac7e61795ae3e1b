package look

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
)

// Divider is a line between two panels, which can be dragged.
type Divider struct {
	Surface
	upright bool
	onDrag  func(to float32)
}

// NewDivider returns one that tells where in its parent it is dragged to.
func NewDivider(upright bool, onDrag func(to float32)) *Divider {
	d := &Divider{upright: upright, onDrag: onDrag}
	d.Extend(d, func(p *Painter) {
		color := Border
		if p.Spot(p.Bounds, nil) {
			color = Accent
		}
		if upright {
			p.Fill(Box{X: dividerReach, W: 1, H: p.Bounds.H}, color, 0)
		} else {
			p.Fill(p.Bounds.Row(dividerReach, 1), color, 0)
		}
	})
	return d
}

// dividerReach is how far beside its line a divider can be grabbed.
const dividerReach = 3

// PlaceAt puts the line at an offset, across a box.
func (d *Divider) PlaceAt(offset float32, across Box) {
	if d.upright {
		across.X, across.W = offset-dividerReach, 2*dividerReach+1
	} else {
		across.Y, across.H = offset-dividerReach, 2*dividerReach+1
	}
	Place(d, across)
}

// Dragged implements fyne.Draggable.
func (d *Divider) Dragged(event *fyne.DragEvent) {
	at := d.Position().Add(event.Position)
	if d.upright {
		d.onDrag(float32(int(at.X)))
	} else {
		d.onDrag(float32(int(at.Y)))
	}
}

// DragEnd implements fyne.Draggable.
func (d *Divider) DragEnd() {}

// Cursor implements desktop.Cursorable.
func (d *Divider) Cursor() desktop.Cursor {
	if d.upright {
		return desktop.HResizeCursor
	}
	return desktop.VResizeCursor
}
