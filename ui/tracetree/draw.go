package tracetree

import (
	"cmp"
	"time"

	"muster/core"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

const (
	headerHeight                      = 38
	indent                            = 14
	timeWidth, tokensWidth, costWidth = 66, 52, 62
)

func (t *Tree) rowHeight() float32 {
	if t.wide {
		return 28
	}
	return 24
}

// split parts a wide row into its text and its share of the waterfall.
func split(box look.Box) (text, bars look.Box) {
	width := float32(int(min(box.W*0.4, max(box.W-420, 64))))
	text, bars = box, box.From(box.W-width)
	text.W -= width + 12
	return text, bars
}

func (t *Tree) drawHeader(p *look.Painter) {
	box := p.Bounds.Inset(14, 0).Row(4, headerHeight-4)
	if !t.wide {
		box = p.Text(box, words.T("Trace"), look.Heading)
	}
	switch {
	case len(t.rows) == 0:
	case t.wide:
		text, bars := split(box)
		p.Text(p.TextRight(bars, format.Duration(t.roots[0].Duration()), look.Note), "0 s", look.Note)
		text = p.Column(p.Column(p.Column(text, costWidth, words.T("Cost"), look.Note), tokensWidth, words.T("Tokens"), look.Note), timeWidth, words.T("Time"), look.Note)
		text = p.Word(text, words.T("Expand all"), look.Note, func() { t.foldAll(false) })
		p.Word(text, words.T("Collapse all"), look.Note, func() { t.foldAll(true) })
	default:
		box = p.Link(box, words.T("Open"), look.Small.In(look.Accent), func() { t.actions.Open(cmp.Or(t.cursor, t.roots[len(t.roots)-1].ID)) })
		box.W -= look.Gap
		if anyOpen := len(t.rows) > len(t.roots); anyOpen {
			p.Link(box, words.T("Collapse all"), look.Note, func() { t.foldAll(true) })
		} else {
			p.Link(box, words.T("Expand all"), look.Note, func() { t.foldAll(false) })
		}
	}
}

func colorOf(node *core.Node) look.Color {
	if mark := look.StatusMark(node.Status); mark != look.Tick && mark != look.Spinner {
		return map[look.Mark]look.Color{look.Cross: look.Red, look.Dash: look.Muted}[mark]
	}
	return cmp.Or(map[core.Kind]look.Color{core.GenerationSpan: look.Violet, core.ToolSpan: look.Green}[node.Kind], look.Accent)
}

func (t *Tree) drawRow(p *look.Painter, index int, box look.Box) {
	r := t.rows[index]
	t.List.Row(p, box.Inset(8, 0), r.ID == t.cursor, func() { t.cursor = r.ID; t.actions.Pick(r.ID) })
	box = box.Inset(14, 0)
	tokens, cost := "", ""
	if r.Total.Sum() > 0 {
		tokens, cost = format.TokenCount(r.Total), format.ShortCost(r.Total)
	}
	if t.wide {
		var bars look.Box
		box, bars = split(box)
		t.drawBar(p, bars, r.Node)
		box = p.Column(box, costWidth, cost, look.Note)
	}
	box = p.Column(p.Column(box, tokensWidth, tokens, look.Note), timeWidth, elapsed(r.Node), look.Note)

	box = box.From(indent * float32(r.depth))
	if len(r.Children) > 0 {
		open := t.isOpen(r)
		p.Spot(look.Box{X: box.X - 6, Y: box.Y, W: 22, H: box.H}, func() { t.fold(r, !open) })
		p.Mark(box.From(-2), look.Fold(open))
	}
	color := colorOf(r.Node)
	if r.Phase == core.Asking {
		color = look.Amber
	}
	box = p.Dot(box.From(14), color, 9).From(-2)
	p.Text(p.Text(box, format.Label(r.Span), look.Small).From(6), format.Title(r.Span), look.Note)
}

func elapsed(node *core.Node) string {
	switch {
	case node.Phase == core.Asking:
		return words.T("waiting")
	case node.Phase == core.Queued:
		return words.T("queued")
	case node.Kind == core.ToolSpan: // how long the user took is not the tool's time
		return format.Duration(node.Duration() - node.Waited)
	}
	return format.Duration(node.Duration())
}

// wait returns when a span waited, before its work: in the queue, or for a tool call, on the user.
func wait(node *core.Node) (from, to time.Time) {
	switch {
	case node.Kind == core.GenerationSpan:
		return node.Started.Add(-node.Waited), node.Started
	case node.Kind == core.AgentSpan && len(node.Children) > 0:
		return node.Started, node.Started.Add(node.Children[0].Waited)
	case node.Kind == core.AgentSpan || node.Kind == core.ToolSpan && node.Phase == core.Asking:
		return node.Started, node.Started.Add(node.Duration())
	}
	return node.Started, node.Started.Add(node.Waited)
}

func (t *Tree) drawBar(p *look.Painter, box look.Box, node *core.Node) {
	root := t.roots[0]
	part := func(from, to time.Time, height float32) look.Box {
		x := func(at time.Time) float32 {
			return box.X + box.W*float32(min(max(at.Sub(root.Started).Seconds()/max(root.Duration(), 1).Seconds(), 0), 1))
		}
		return look.Box{X: x(from), Y: box.Y + (box.H-height)/2, W: x(to) - x(from), H: height}
	}
	from, to := wait(node)
	if waited := part(from, to, 10); waited.W >= 1 {
		drawWait(p, waited, node.Kind == core.ToolSpan)
	}
	if end := node.Started.Add(node.Duration()); node.Phase != core.Asking && node.Phase != core.Queued || len(node.Children) > 0 {
		work := part(to, end, 10)
		work.W = max(work.W, 3)
		p.Fill(work, colorOf(node), 2)
	}
}

// drawWait differs from work in shape as well as in colour: a thin line for the queue, a hollow bar for the user.
func drawWait(p *look.Painter, box look.Box, onUser bool) {
	if onUser {
		box.W = max(box.W, 3)
		p.Frame(box, look.Page, look.Amber, 2)
	} else {
		p.Fill(box.Row(4, 2), look.Muted, 0)
	}
}

// Legend explains the waits at the right of a box, and returns what is left of it.
func Legend(p *look.Painter, box look.Box) look.Box {
	for i, name := range []string{words.T("your approval"), words.T("queued")} {
		box = p.TextRight(box, name, look.Caption)
		drawWait(p, look.Box{X: box.X + box.W - 14, Y: box.Y + (box.H-10)/2, W: 16, H: 10}, i == 0)
		box.W -= 26
	}
	return box
}
