// Package tracetree is the collapsible tree of a conversation's traces, running or past.
package tracetree

import (
	"fyne.io/fyne/v2"

	"muster/core"
	"muster/ui/format"
	"muster/ui/look"
)

const (
	headerHeight = 40
	rowHeight    = 24
	indent       = 14
	tokensWidth  = 48
	timeWidth    = 62
)

// Tree has a root for each turn. Only open nodes become rows, and only rows in view are drawn.
type Tree struct {
	*fyne.Container

	onOpen  func(spanID string)
	header  *look.Surface
	list    *look.List
	record  *core.Record
	focusID string
	rows    []row
	// chosen holds what the user has opened (true) or closed, by span.
	chosen map[string]bool
}

type row struct {
	*core.Node
	depth int
}

// New returns an empty tree. onOpen is told of the row that is clicked.
func New(onOpen func(spanID string)) *Tree {
	t := &Tree{onOpen: onOpen, chosen: map[string]bool{}, record: &core.Record{}}
	t.header = look.NewSurface(headerHeight, t.drawHeader)
	t.list = look.NewList(look.Rows{
		Count:  func() int { return len(t.rows) },
		Height: func(int) float32 { return rowHeight },
		Draw:   t.drawRow,
		Empty:  "Each request and tool call will be listed here.",
	}, true)
	t.Container = look.Titled(t.header, t.list)
	return t
}

// Set shows the record as it is now. The focused span's row is marked.
func (t *Tree) Set(record *core.Record, focusID string) {
	if record.ID != t.record.ID {
		t.list.Rewind()
		clear(t.chosen)
	}
	t.record, t.focusID, t.rows = record, focusID, t.rows[:0]
	for _, trace := range record.Traces {
		t.flatten(trace, 0)
	}
	t.header.Refresh()
	t.list.Refresh()
}

func (t *Tree) flatten(node *core.Node, depth int) {
	t.rows = append(t.rows, row{node, depth})
	if t.isOpen(node) {
		for _, child := range node.Children {
			t.flatten(child, depth+1)
		}
	}
}

// isOpen starts from the latest turn being open throughout, and earlier ones closed.
func (t *Tree) isOpen(node *core.Node) bool {
	if open, chosen := t.chosen[node.ID]; chosen {
		return open
	}
	return node.Parent != nil || node == t.record.Traces[len(t.record.Traces)-1]
}

func (t *Tree) choose(open bool, nodes ...*core.Node) {
	for _, node := range nodes {
		t.chosen[node.ID] = open
	}
	t.list.Hold()
	t.Set(t.record, t.focusID)
}

func (t *Tree) drawHeader(p *look.Painter) {
	box := p.Text(p.Bounds.Inset(14, 0).Row(4, headerHeight-4), "Trace", look.Heading)
	if len(t.rows) == 0 {
		return
	}
	if len(t.rows) > len(t.record.Traces) {
		p.Link(box, "Collapse all", look.Note, func() { t.choose(false, t.record.Traces...) })
		return
	}
	p.Link(box, "Expand all", look.Note, func() {
		clear(t.chosen)
		t.choose(true, t.record.Traces...)
	})
}

func colorOf(node *core.Node) look.Color {
	switch mark := look.MarkOf(node); {
	case mark != look.Tick && mark != look.Spinner:
		return mark.Color()
	case node.Kind == core.GenerationSpan:
		return look.Violet
	case node.Kind == core.ToolSpan && node.Subagent() == nil:
		return look.Green
	}
	return look.Accent
}

func (t *Tree) drawRow(p *look.Painter, index int, box look.Box) {
	r := t.rows[index]
	shown := r.Node
	if child := r.Subagent(); child != nil {
		shown = child
	}
	p.Choice(box.Inset(8, 0), r.ID == t.focusID, func() { t.onOpen(shown.ID) })
	box = box.Inset(14, 0)
	if r.Total.Sum() > 0 {
		p.TextRight(box, format.TokenCount(r.Total), look.Note)
	}
	box.W -= tokensWidth
	elapsed := map[core.Phase]string{core.Asking: "waiting", core.Queued: "queued"}[r.Phase]
	if worked := r.Duration(); elapsed == "" {
		if r.Kind == core.ToolSpan { // how long the user took is not the tool's time
			worked -= r.Waited
		}
		elapsed = format.Duration(worked)
	}
	p.TextRight(box, elapsed, look.Note)
	box.W -= timeWidth

	box = box.From(indent * float32(r.depth))
	if open := t.isOpen(r.Node); len(r.Children) > 0 {
		p.Spot(look.Box{X: box.X - 6, Y: box.Y, W: 22, H: box.H}, func() { t.choose(!open, r.Node) })
		p.Mark(box.From(-2), look.Fold(open))
	}
	box = p.Dot(box.From(14), colorOf(r.Node), 9).From(-2)
	box = p.Text(box, format.Label(r.Span), look.Small).From(6)
	if r.Kind != core.AgentSpan {
		p.Text(box, format.OneLine(r.Title), look.Note)
	}
}
