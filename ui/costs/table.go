package costs

import (
	"cmp"
	"slices"

	"muster/store"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

const (
	costHeight = 34
	// costColumn indexes what columns returns.
	costColumn = 0
)

type column struct {
	name  string
	value func(store.Spend) int64
	text  func(store.Spend) string
}

// columns run from the right to the left.
func columns() []column {
	count := func(name string, write func(int64) string, value func(store.Spend) int64) column {
		return column{name, value, func(s store.Spend) string { return write(value(s)) }}
	}
	return []column{
		{words.T("Cost"), func(s store.Spend) int64 { return int64(s.Cost) }, func(s store.Spend) string { return format.ShortCost(s.Usage) }},
		{words.T("Model time"), func(s store.Spend) int64 { return int64(s.ModelTime) }, func(s store.Spend) string { return format.Duration(s.ModelTime) }},
		count(words.T("Output"), format.Compact, func(s store.Spend) int64 { return s.Output }),
		count(words.T("Cached"), format.Compact, func(s store.Spend) int64 { return s.Cached }),
		count(words.T("Input"), format.Compact, func(s store.Spend) int64 { return s.Input + s.CacheWrite }),
		count(words.T("Requests"), words.Number, func(s store.Spend) int64 { return s.Requests }),
	}
}

func (s *Screen) sort(by int) {
	value := columns()[by].value
	s.sortedBy = by
	slices.SortFunc(s.report.Costs, func(a, b store.Cost) int {
		return cmp.Or(cmp.Compare(value(b.Total), value(a.Total)), cmp.Compare(b.Total.Sum(), a.Total.Sum()), cmp.Compare(a.Key, b.Key))
	})
	s.page.Refresh()
}

func (s *Screen) nameOf(cost store.Cost) string {
	switch s.query.By {
	case "project":
		return format.OneLine(format.Path(cost.Key))
	case "conversation":
		return cmp.Or(format.OneLine(cost.Title), words.T("A deleted conversation"))
	}
	return format.OneLine(cost.Key)
}

// drawTableRow draws a cost, or the table's head (-1) or foot. Together they make one card.
func (s *Screen) drawTableRow(p *look.Painter, index int, box look.Box) {
	costs, inner := s.report.Costs, box.Inset(14, 0)
	if len(costs) == 0 {
		return
	}
	if index == -1 || box.Y <= 0 { // the first row in view draws the card for those below
		top := max(box.Y-costHeight*float32(index+1), -costHeight)
		bottom := min(box.Y+costHeight*float32(len(costs)-index+1)-2, p.Bounds.H+costHeight)
		p.Frame(look.Box{X: box.X, Y: top, W: box.W, H: bottom - top}, look.Card, look.Border, 8)
	}
	width := min(118, float32(int(inner.W*0.12)))
	if index >= 0 {
		p.Fill(inner.Row(0, 1), look.Border, 0)
	}
	switch index {
	case -1:
		for i, column := range columns() {
			style := look.Note
			if i == s.sortedBy {
				style = look.Small
				p.Mark(inner.From(inner.W-style.Width(column.name)-16), look.Unfolded)
			}
			p.Link(inner, column.name, style, func() { s.sort(i) })
			inner.W -= width
		}
		p.Text(inner, map[string]string{"model": words.T("Model"), "agent": words.T("Agent"), "project": words.T("Project"), "conversation": words.T("Conversation")}[s.query.By], look.Note)
	case len(costs):
		p.Text(inner, words.T("Click a row or a day to see its traces."), look.Note)
	default:
		cost := costs[index]
		p.Choice(box.Inset(6, 2), false, func() { s.openTraces(cost.Key, s.query.Period) })
		if cost.Total.Unpriced > 0 {
			p.Tip(format.Cost(cost.Total.Usage))
		}
		style := look.Style{Face: look.Face{Size: 13}}
		for _, column := range columns() {
			inner = p.Column(inner, width, column.text(cost.Total), style)
		}
		p.Text(p.Dot(inner, seriesColors[s.chart.seriesOf(cost.Key)], 10), s.nameOf(cost), style)
	}
}
