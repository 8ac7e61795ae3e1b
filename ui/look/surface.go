package look

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/widget"
)

var nowhere = fyne.NewPos(-1e6, -1e6)

// Surface is a widget that a function draws anew on each Refresh. Fyne walks every object in
// every frame, so drawing only what is in view keeps a frame's cost independent of the content.
type Surface struct {
	widget.BaseWidget
	// Min is the least size that a layout gives it.
	Min     fyne.Size
	draw    func(*Painter)
	painter Painter
	self    fyne.Widget
}

// NewSurface returns a surface of a least height.
func NewSurface(height float32, draw func(*Painter)) *Surface {
	s := &Surface{Min: fyne.NewSize(0, height)}
	s.Extend(s, draw)
	return s
}

// Extend sets up a surface that is embedded in the given widget.
func (s *Surface) Extend(self fyne.Widget, draw func(*Painter)) {
	s.self, s.draw, s.painter.pointer = self, draw, nowhere
	s.ExtendBaseWidget(self)
}

// CreateRenderer implements fyne.Widget.
func (s *Surface) CreateRenderer() fyne.WidgetRenderer { return surfaceRenderer{s} }

// Tapped implements fyne.Tappable.
func (s *Surface) Tapped(event *fyne.PointEvent) {
	HideTip()
	if onTap := s.painter.spotAt(event.Position).onTap; onTap != nil {
		onTap()
	}
}

// MouseIn implements desktop.Hoverable.
func (s *Surface) MouseIn(event *desktop.MouseEvent) { s.hover(event.Position) }

// MouseMoved implements desktop.Hoverable.
func (s *Surface) MouseMoved(event *desktop.MouseEvent) { s.hover(event.Position) }

// MouseOut implements desktop.Hoverable.
func (s *Surface) MouseOut() { s.hover(nowhere) }

func (s *Surface) hover(at fyne.Position) {
	p := &s.painter
	moved := p.spotAt(p.pointer).Box != p.spotAt(at).Box
	if p.pointer = at; moved {
		s.Refresh()
		showTip(s.self, p.spotAt(at))
	}
}

// Cursor implements desktop.Cursorable.
func (s *Surface) Cursor() desktop.Cursor {
	if s.painter.spotAt(s.painter.pointer).onTap != nil {
		return desktop.PointerCursor
	}
	return desktop.DefaultCursor
}

type surfaceRenderer struct{ *Surface }

func (r surfaceRenderer) Layout(size fyne.Size) {
	if r.painter.begin(size); size.Width > 0 && size.Height > 0 {
		r.draw(&r.painter)
	}
}

func (r surfaceRenderer) Refresh() {
	r.Layout(r.Size())
	canvas.Refresh(r.self)
}

func (r surfaceRenderer) MinSize() fyne.Size           { return r.Min }
func (r surfaceRenderer) Objects() []fyne.CanvasObject { return r.painter.objects }
func (r surfaceRenderer) Destroy()                     {}
