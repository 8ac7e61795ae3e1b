package costs

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"muster/core"
	"muster/store"
	"muster/ui/filters"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

// The keys with the most tokens have a colour each, and the rest share the last.
var seriesColors = [...]look.Color{look.Accent, look.Violet, look.Green, look.Amber, look.Muted}

type stack [len(seriesColors)]core.Usage

// bar is a day, or a few where there is no room for each.
type bar struct {
	store.Period
	stack
}

type chart struct {
	dollars bool
	series  []store.Cost
	days    []bar
}

func (c *chart) set(report store.Report, period store.Period) {
	c.series = slices.SortedFunc(slices.Values(report.Costs), func(a, b store.Cost) int { return cmp.Compare(b.Total.Sum(), a.Total.Sum()) })
	c.series, c.days = c.series[:min(len(c.series), len(seriesColors)-1)], nil
	if len(report.Days) == 0 {
		return
	}
	// A period that is bounded is shown whole, with its idle days, unless most of it is idle years.
	const mostIdleDays = 400
	first, last := report.Days[0].Since, report.Days[len(report.Days)-1].Until
	if !period.Since.IsZero() && period.Since.AddDate(0, 0, mostIdleDays).After(first) {
		first = period.Since
	}
	if !period.Until.IsZero() && period.Until.AddDate(0, 0, -mostIdleDays).Before(last) {
		last = period.Until
	}
	spent := report.Days
	for day := store.DaysFrom(first, 0, 1); day.Since.Before(last); day = store.DaysFrom(first, len(c.days), 1) {
		b := bar{Period: day}
		if len(spent) > 0 && spent[0].Since.Equal(day.Since) {
			for _, cost := range spent[0].Costs {
				b.stack[c.seriesOf(cost.Key)] = b.stack[c.seriesOf(cost.Key)].Plus(cost.Total.Usage)
			}
			spent = spent[1:]
		}
		c.days = append(c.days, b)
	}
}

func (c *chart) seriesOf(key string) int {
	if index := slices.IndexFunc(c.series, func(cost store.Cost) bool { return cost.Key == key }); index >= 0 {
		return index
	}
	return len(seriesColors) - 1
}

func (c *chart) value(usage core.Usage) float64 {
	if c.dollars {
		return float64(usage.Cost)
	}
	return float64(usage.Sum())
}

func (c *chart) label(value float64) string {
	if c.dollars {
		return format.Dollars(core.Money(value))
	}
	return strings.Replace(format.Compact(int64(value)), ".0", "", 1)
}

func (s stack) total() (total core.Usage) {
	for _, usage := range s {
		total = total.Plus(usage)
	}
	return total
}

// bars joins so many days into each.
func (c *chart) bars(days int) (bars []bar) {
	for group := range slices.Chunk(c.days, days) {
		joined := bar{Period: store.Period{Since: group[0].Since, Until: group[len(group)-1].Until}}
		for _, day := range group {
			for i, usage := range day.stack {
				joined.stack[i] = joined.stack[i].Plus(usage)
			}
		}
		bars = append(bars, joined)
	}
	return bars
}

// roundUp returns the next of 1, 2, 3, 4, 6, 8 or 10 times a power of ten, all of which halve well.
func roundUp(value float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(value)))
	steps := []float64{1, 2, 3, 4, 6, 8, 10, 20}
	return power * steps[slices.IndexFunc(steps, func(step float64) bool { return step*power >= value })]
}

func (s *Screen) drawChart(p *look.Painter, card look.Box) {
	const leastBar, axisWidth = 5, 54
	c := &s.chart
	p.Frame(card, look.Card, look.Border, 8)
	head, plot := card.Inset(14, 0).Row(14, 28), card.Inset(14, 0).From(axisWidth).Row(62, card.H-98)
	days := int(float32(len(c.days))*leastBar/max(plot.W, 1)) + 1
	for i, name := range []string{words.T("Dollars"), words.T("Tokens")} {
		button := head.From(head.W - float32(int(look.Small.Width(name))) - 24)
		p.Frame(button, format.If(c.dollars == (i == 0), look.Chosen, look.Card), look.Border, 6)
		p.Choice(button, false, func() { c.dollars = i == 0; s.page.Refresh() })
		p.Centred(button, name, look.Small)
		head.W -= button.W + look.Gap
	}
	unit := format.If(c.dollars, words.T("Dollars"), words.T("Tokens"))
	p.Text(head, format.If(days == 1, words.F("%s per day", unit), words.F("%s per %d days", unit, days)), look.Heading)
	if len(c.days) == 0 {
		p.Empty(card, words.T("No requests in this period"), words.T("Each request's tokens, time and cost will be added up here."))
		return
	}
	bars, top := c.bars(days), format.If(c.dollars, 1e6, 2)
	for _, b := range bars {
		top = max(top, c.value(b.total()))
	}
	top = roundUp(top)
	for half := range 3 {
		y := float32(int(plot.Y + plot.H*float32(2-half)/2))
		p.Fill(look.Box{X: plot.X, Y: y, W: plot.W, H: 1}, look.Border, 0)
		p.TextRight(look.Box{X: plot.X - axisWidth, Y: y - 9, W: axisWidth - look.Gap, H: 18}, c.label(top*float64(half)/2), look.Note)
	}
	s.drawBars(p, plot, bars, top)
}

func (s *Screen) drawBars(p *look.Painter, plot look.Box, bars []bar, top float64) {
	const widestBar, labelWidth = 56, 110
	slot, hovered := plot.W/float32(len(bars)), -1
	every := int(labelWidth/slot) + 1
	for i, b := range bars {
		column := look.Box{X: plot.X + slot*float32(i), Y: plot.Y, W: slot, H: plot.H}
		if p.Spot(column, func() { s.openTraces("", b.Period) }) {
			hovered = i
			p.Fill(column, look.Hover, 0)
		}
		piece, below := column.Inset(max(slot*0.12, (slot-widestBar)/2), 0), 0.0
		y := func() float32 { return plot.Y + plot.H - float32(math.Ceil(float64(plot.H)*below/top)) } // on whole pixels, or there are seams
		for series, usage := range b.stack {
			bottom := y()
			if below += s.chart.value(usage); y() < bottom {
				p.Fill(look.Box{X: piece.X, Y: y(), W: piece.W, H: bottom - y()}, seriesColors[series], 0)
			}
		}
		if label := (look.Box{X: column.X + (slot-labelWidth)/2, Y: plot.Y + plot.H + 6, W: labelWidth, H: 18}); i%every == 0 && label.X+labelWidth*0.75 < plot.X+plot.W+10 {
			p.Centred(label, format.Day(b.Since, format.If(len(s.chart.days) < 360, b.Since, time.Now())), look.Note)
		}
	}
	if hovered >= 0 {
		s.drawValues(p, plot, plot.X+slot*float32(hovered), slot, bars[hovered])
	}
}

// drawValues spells out a bar, beside it.
func (s *Screen) drawValues(p *look.Painter, plot look.Box, x, slot float32, b bar) {
	const width, line = 280, 20
	var series []int
	for i, usage := range b.stack {
		if usage.Requests > 0 {
			series = append(series, i)
		}
	}
	box := look.Box{X: x + slot + 4, Y: plot.Y, W: width, H: 14 + line*float32(1+len(series))}
	if box.X+width > plot.X+plot.W {
		box.X = max(x-width-4, plot.X)
	}
	p.Frame(box, look.Chosen, look.Border, 6)
	figures := func(usage core.Usage) string { return format.Join(format.TokenCount(usage), format.ShortCost(usage)) }
	row := box.Inset(10, 0).Row(7, line)
	p.Text(p.TextRight(row, figures(b.total()), look.Small.Strong()), filters.Label(b.Period), look.Small.Strong())
	for _, i := range series {
		name := words.T("Others")
		if row = row.Row(line, line); i < len(s.chart.series) {
			name = s.nameOf(s.chart.series[i])
		}
		p.Text(p.Dot(p.TextRight(row, figures(b.stack[i]), look.Small), seriesColors[i], 8), name, look.Note)
	}
}
