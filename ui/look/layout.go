package look

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
)

// readingWidth is the widest that a column of text gets.
const readingWidth = 780

// Column returns the middle of a box, with margins, no wider than is good to read.
func Column(box Box) Box {
	return box.Inset(float32(int(max((box.W-readingWidth)/2, min(36, box.W/24)))), 0)
}

// Place puts an object in a box.
func Place(object fyne.CanvasObject, box Box) {
	object.Move(fyne.NewPos(box.X, box.Y))
	object.Resize(fyne.NewSize(box.W, box.H))
}

// PlaceRight puts an object at its least width at the right of a box, and returns what is left of the box.
func PlaceRight(object fyne.CanvasObject, box Box) Box {
	if !object.Visible() {
		return box
	}
	width := object.MinSize().Width
	Place(object, box.From(box.W-width))
	if c, isContainer := object.(*fyne.Container); isContainer {
		Relayout(c)
	}
	box.W -= width + Gap
	return box
}

// Flow lines objects up from the top left of a box, in as many rows as it takes, and returns their height.
func Flow(box Box, objects ...fyne.CanvasObject) float32 {
	rest := box.Row(0, ButtonHeight)
	for _, object := range objects {
		if width := object.MinSize().Width; object.Visible() {
			if width > rest.W && rest.X > box.X {
				rest = box.Row(rest.Y-box.Y+ButtonHeight+6, ButtonHeight)
			}
			Place(object, Box{rest.X, rest.Y, width, rest.H})
			rest = rest.From(width + Gap)
		}
	}
	return rest.Y - box.Y + ButtonHeight
}

// Arrange returns a container that a function lays out. least gives its smallest size, and may be nil.
func Arrange(place func(Box), least func() fyne.Size, objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(arrangement{place, least}, objects...)
}

type arrangement struct {
	place func(Box)
	least func() fyne.Size
}

func (a arrangement) Layout(_ []fyne.CanvasObject, size fyne.Size) {
	a.place(Box{W: size.Width, H: size.Height})
}

func (a arrangement) MinSize([]fyne.CanvasObject) fyne.Size {
	if a.least == nil {
		return fyne.Size{}
	}
	return a.least()
}

// Relayout places a container's objects again without refreshing them all, as Refresh would.
func Relayout(c *fyne.Container) { c.Layout.Layout(c.Objects, c.Size()) }

// Row lines objects up from the left.
func Row(objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(layout.NewCustomPaddedHBoxLayout(Gap), objects...)
}

// SetVisible shows or hides an object, and does nothing if it is so already.
func SetVisible(object fyne.CanvasObject, visible bool) {
	if visible && !object.Visible() {
		object.Show()
	} else if !visible && object.Visible() {
		object.Hide()
	}
}

// Focus gives the keyboard to a widget in the window of another. Fyne knows the window only of
// objects that it has drawn, which the target may not be yet.
func Focus(drawn fyne.CanvasObject, target fyne.Focusable) {
	if c := fyne.CurrentApp().Driver().CanvasForObject(drawn); c != nil {
		c.Focus(target)
	}
}

// PassOn gives a key that a widget has no use for to the window, as if nothing had the keyboard.
func PassOn(from fyne.CanvasObject, event *fyne.KeyEvent) {
	if c := fyne.CurrentApp().Driver().CanvasForObject(from); c != nil && c.OnTypedKey() != nil {
		c.OnTypedKey()(event)
	}
}

// Titled puts a header of its least height above a body.
func Titled(header, body fyne.CanvasObject) *fyne.Container {
	return Arrange(func(box Box) {
		height := header.MinSize().Height
		Place(header, box.Row(0, height))
		Place(body, box.Row(height, max(box.H-height, 0)))
	}, nil, header, body)
}
