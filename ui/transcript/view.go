// Package transcript is a scrolling, selectable view of Markdown, code and diffs. Fyne's own
// rich text alters what it is given and slows down with length; this lays out an item only when
// it comes into view, and draws only the lines on screen.
package transcript

import (
	"cmp"
	"slices"
	"strings"

	"fyne.io/fyne/v2"

	"muster/ui/look"
)

const (
	// guessedHeight stands in, on the scroll bar, for an item that has not been laid out.
	guessedHeight = 48
	// maxPages bounds the layouts that are kept while scrolling through a long chat.
	maxPages = 2000
)

// Item is one entry. It is laid out again when its revision or the view's width changes.
type Item struct {
	Key      string
	Revision int
	// Text, if set, is what it is made from. That spares a search the layout of most items.
	Text  string
	Build func(*Page)
	// glue, if set, is what a copy has between this and the item before.
	glue *string
}

// View shows items, and follows their end until the user scrolls away from it.
type View struct {
	look.Surface
	// Frame returns the part of the view that holds text.
	Frame func(look.Box) look.Box

	post  func(func())
	items []Item
	pages map[string]*Page
	// The scroll position is an item and an offset into it, so heights off screen are never needed.
	top       int
	offset    float32
	following bool
	column    look.Box
	bar       look.ScrollBar
	selection selection
	sought    string
}

// New returns an empty view. post must run a function on the UI thread.
func New(post func(func())) *View {
	v := &View{Frame: look.Column, post: post, pages: map[string]*Page{}}
	v.Extend(v, v.draw)
	return v
}

// Load replaces the content with other content, seen from its start or its end.
func (v *View) Load(items []Item, fromEnd bool) {
	clear(v.pages)
	v.top, v.offset, v.following, v.selection, v.sought = 0, 0, fromEnd, selection{}, ""
	v.Update(items)
}

// Replace is Update for items that may all have changed, whatever their revisions say.
func (v *View) Replace(items []Item) {
	clear(v.pages)
	v.Update(items)
}

// Update replaces the content with a later state of itself.
func (v *View) Update(items []Item) {
	v.items = items
	v.Refresh()
}

// Follow goes to the end and stays there.
func (v *View) Follow() { v.following = true }

// Hold stops following, so that an item which the user opens stays where it is.
func (v *View) Hold() { v.following = false }

// Height lays out all the items for a view of the given width, and returns their height.
func (v *View) Height(width float32) (height float32) {
	v.setColumn(look.Box{W: width})
	for i := range v.items {
		height += v.page(i).height
	}
	return height
}

func (v *View) setColumn(bounds look.Box) {
	column := v.Frame(bounds)
	if column.W != v.column.W {
		v.selection = selection{} // it counts lines, and they are about to change
	}
	v.column = column
}

func (v *View) page(index int) *Page {
	item := v.items[index]
	p := v.pages[item.Key]
	if p == nil {
		p = &Page{view: v, colours: map[snippet]*colouring{}, thumbnails: map[uint64]*thumbnail{}, stale: true}
		v.pages[item.Key] = p
	}
	switch p.index = index; {
	case p.width != v.column.W:
		p.frozen = frozen{}
	case p.revision == item.Revision && !p.stale:
		return p
	}
	p.width, p.revision, p.stale = v.column.W, item.Revision, false
	// The arrays are kept, because Stream takes their frozen part back.
	p.left, p.right, p.height, p.gap, p.lines, p.panels = 0, p.width, 0, false, p.lines[:0], p.panels[:0]
	item.Build(p)
	return p
}

// settle brings the scroll position into range.
func (v *View) settle(height float32) {
	if v.following || v.top >= len(v.items) {
		v.top = len(v.items) - 1
		v.offset = v.page(v.top).height
	}
	for v.top < len(v.items)-1 && v.offset >= v.page(v.top).height {
		v.offset -= v.page(v.top).height
		v.top++
	}
	v.rewind()
	below := -v.offset
	for i := v.top; i < len(v.items) && below <= height; i++ {
		below += v.page(i).height
	}
	if below <= height {
		v.offset -= height - below
		v.following = v.following || v.top > 0 || v.offset > 0
		v.rewind()
	}
}

// rewind turns a negative offset into one within an earlier item.
func (v *View) rewind() {
	for v.offset < 0 && v.top > 0 {
		v.top--
		v.offset += v.page(v.top).height
	}
	v.offset = max(v.offset, 0)
}

func (v *View) draw(p *look.Painter) {
	if v.setColumn(p.Bounds); len(v.items) == 0 {
		return
	}
	if len(v.pages) > maxPages {
		clear(v.pages)
	}
	v.settle(p.Bounds.H)
	y := -v.offset
	for i := v.top; i < len(v.items) && y < p.Bounds.H; i++ {
		v.drawPage(p, i, y)
		y += v.page(i).height
	}
	above, total := v.offset+guessedHeight*float32(v.top), guessedHeight*float32(len(v.items))
	for key, page := range v.pages { // there are far fewer of these than of items
		if page.index < len(v.items) && v.items[page.index].Key == key {
			if total += page.height - guessedHeight; page.index < v.top {
				above += page.height - guessedHeight
			}
		}
	}
	v.bar.Draw(p, above, total)
}

func (v *View) roughHeight(index int) float32 {
	if page := v.pages[v.items[index].Key]; page != nil {
		return page.height
	}
	return guessedHeight
}

func (v *View) drawPage(p *look.Painter, index int, y float32) {
	page := v.page(index)
	for _, panel := range page.panels {
		// Cut to the view, as a very tall shape is slow to draw.
		top, bottom := max(y+panel.Y, -20), min(y+panel.Y+panel.H, p.Bounds.H+20)
		if top < bottom {
			p.Frame(look.Box{X: v.column.X + panel.X, Y: top, W: panel.W, H: bottom - top}, panel.fill, panel.border, panel.radius)
		}
	}
	for number := page.lineAt(-y); number < len(page.lines) && y+page.lines[number].y < p.Bounds.H; number++ {
		line := page.lines[number]
		box := look.Box{X: v.column.X, Y: y + line.y, W: v.column.W, H: line.height}
		if line.decorate != nil {
			line.decorate(p, box)
		}
		for _, run := range line.runs {
			if run.Chip {
				p.Fill(run.box(box).Inset(-chipPadding, 2), look.Chosen, 4)
			}
		}
		tint := func(from, to int, color look.Color) {
			if first := line.runs[0]; first.Color == look.Clear { // a row draws its own text, and only it knows where
				p.Fill(box.From(first.x), color, 0)
				return
			}
			p.Fill(look.Box{X: box.X + line.xAt(from), Y: box.Y, W: min(line.xAt(to), box.W) - line.xAt(from), H: box.H}, color, 0)
		}
		if v.sought != "" {
			for _, start := range indexes(line.text(), v.sought) {
				tint(start, start+len(v.sought), look.Found)
			}
		}
		if from, to := v.selection.within(index, number, line); from < to {
			tint(from, to, look.Selection)
		}
		for _, run := range line.runs {
			run.draw(p, run.box(box))
		}
	}
}

func (r run) box(line look.Box) look.Box {
	return look.Box{X: line.X + r.x, Y: line.Y, W: r.width, H: line.H}
}

func (r run) draw(p *look.Painter, box look.Box) {
	if r.Color == look.Clear || strings.TrimSpace(r.Text) == "" {
		return
	}
	p.Run(box, r.Text, r.Style)
	if r.Struck {
		p.Fill(box.Row(box.H/2, 1), r.Color, 0)
	}
	if r.OnTap != nil && p.Spot(box, r.OnTap) {
		p.Fill(box.Row(box.H-3, 1), r.Color, 0)
	}
}

// lineAt returns the first line that ends below y.
func (p *Page) lineAt(y float32) int {
	number, _ := slices.BinarySearchFunc(p.lines, y, func(l line, y float32) int { return cmp.Compare(l.y+l.height, y) })
	return number
}

func (v *View) scrollBy(distance float32) {
	v.offset, v.following = v.offset+distance, v.following && distance >= 0
	v.Refresh()
}

// Scrolled implements fyne.Scrollable, which also makes Fyne clip the view.
func (v *View) Scrolled(event *fyne.ScrollEvent) { v.scrollBy(-event.Scrolled.DY * look.WheelSpeed) }

// jumpTo scrolls to a position on the scroll bar, without laying out what lies between.
func (v *View) jumpTo(position float32) {
	for v.top = 0; v.top < len(v.items)-1 && position >= v.roughHeight(v.top); v.top++ {
		position -= v.roughHeight(v.top)
	}
	v.offset, v.following = position, false
	v.Refresh()
}

// TypedKey implements fyne.Focusable.
func (v *View) TypedKey(event *fyne.KeyEvent) {
	screen := v.Size().Height * 0.9
	switch event.Name {
	case fyne.KeyEscape:
		look.PassOn(v, event)
	case fyne.KeyHome:
		v.jumpTo(0)
	case fyne.KeyEnd:
		v.Follow()
		v.Refresh()
	default:
		v.scrollBy(map[fyne.KeyName]float32{fyne.KeyUp: -40, fyne.KeyDown: 40, fyne.KeyPageUp: -screen, fyne.KeyPageDown: screen}[event.Name])
	}
}

// TypedRune implements fyne.Focusable.
func (v *View) TypedRune(r rune) {
	if c := fyne.CurrentApp().Driver().CanvasForObject(v); c != nil && c.OnTypedRune() != nil {
		c.OnTypedRune()(r)
	}
}

// FocusGained implements fyne.Focusable.
func (v *View) FocusGained() {}

// FocusLost implements fyne.Focusable.
func (v *View) FocusLost() {}
