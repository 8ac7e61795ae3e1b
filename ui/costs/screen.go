// Package costs is the screen that shows the ledger: totals, a chart by day and a table.
package costs

import (
	"context"
	"errors"
	"io"
	"time"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/store"
	"muster/store/export"
	"muster/ui/filters"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/pump"
	"muster/ui/words"
)

// Actions are the screen's callbacks.
type Actions struct {
	Traces func(store.TraceQuery)
	Save   func(name string, write func(io.Writer) error)
}

// Screen is one page that scrolls, below its filters.
type Screen struct {
	*fyne.Container

	db      *store.Store
	actions Actions
	loading *pump.Latest

	project, by *look.Select[string]
	period      *filters.Period
	save        *look.Button
	title       *look.Surface
	page        *look.List

	// query is what the report answers.
	query        store.CostQuery
	report       store.Report
	thisMonth    core.Money
	monthlyLimit float64
	chart        chart
	sortedBy     int
}

// The page's rows, before those of the table.
const (
	totalsRow = iota
	chartRow
	columnsRow
	firstCostRow
)

// New returns a screen that has loaded nothing.
func New(p *pump.Pump, db *store.Store, canvas fyne.Canvas, actions Actions) *Screen {
	s := &Screen{db: db, actions: actions, loading: p.Latest(), sortedBy: costColumn}
	changed := func(string) { s.Reload() }
	s.project = look.NewSelect(changed, filters.Projects(nil)...)
	s.period = filters.NewPeriod(canvas, filters.Month, s.Reload)
	s.by = look.NewSelect(changed, []look.Option[string]{
		{Label: words.T("By model"), Value: "model"}, {Label: words.T("By agent"), Value: "agent"},
		{Label: words.T("By project"), Value: "project"}, {Label: words.T("By conversation"), Value: "conversation"},
	}...)
	s.save = look.NewButton(words.T("Export CSV"), s.export)
	s.title = look.NewSurface(0, func(p *look.Painter) {
		p.Text(p.Bounds.Inset(20, 0), words.T("Costs"), look.Heading)
		p.Fill(p.Bounds.Row(p.Bounds.H-1, 1), look.Border, 0)
	})
	s.page = look.NewList(look.Rows{Count: func() int { return firstCostRow + len(s.report.Costs) + 1 }, Height: s.height, Draw: s.drawRow}, false)
	bar := look.Row(s.project, s.period.Button, s.by, s.save)
	s.Container = look.Arrange(func(box look.Box) {
		const barHeight = 48
		look.Place(s.title, box.Row(0, barHeight))
		look.PlaceRight(bar, box.Inset(20, 0).Row(0, barHeight))
		look.Place(s.page, box.Row(barHeight, box.H-barHeight))
	}, nil, s.title, bar, s.page)
	return s
}

// Reload reads the ledger again.
func (s *Screen) Reload() {
	q := store.CostQuery{By: s.by.Value, Period: s.period.Value(), Project: s.project.Value}
	s.loading.Run(func(context.Context) (func(), error) {
		report, err := s.db.Costs(q)
		projects, projectsErr := s.db.RecentProjects(-1)
		thisMonth, monthErr := s.db.SpentSince(store.DaysFrom(time.Now(), 1-time.Now().Day(), 1).Since, "")
		return func() {
			s.query, s.report, s.thisMonth = q, report, thisMonth
			s.project.SetOptions(filters.Projects(projects))
			s.chart.set(report, q.Period)
			s.sort(s.sortedBy)
		}, errors.Join(err, projectsErr, monthErr)
	})
}

// Draw shows the screen's state. While turns are running, it keeps up with them.
func (s *Screen) Draw(monthlyLimit float64, running bool) {
	if s.monthlyLimit = monthlyLimit; running && s.loading.Due(2*time.Second) {
		s.Reload()
	}
	s.save.SetEnabled(len(s.report.Costs) > 0)
	look.Relayout(s.Container)
	s.page.Refresh()
}

func (s *Screen) export() {
	costs := append([]store.Cost{}, s.report.Costs...)
	s.actions.Save("costs-by-"+s.query.By+".csv", func(out io.Writer) error {
		_, err := io.WriteString(out, "\uFEFF") // or Excel garbles all but English
		return errors.Join(err, export.Costs(out, costs))
	})
}

const cardHeight, cardGap = 102, 12

// cardsAcross is how many of the four totals stand in a row.
func (s *Screen) cardsAcross() int { return format.If(s.page.Size().Width < 860, 2, 4) }

func (s *Screen) height(row int) float32 {
	switch row {
	case totalsRow:
		return 24 + float32(4/s.cardsAcross())*(cardHeight+cardGap)
	case chartRow:
		return 334
	}
	return costHeight
}

func (s *Screen) drawRow(p *look.Painter, row int, box look.Box) {
	switch box = box.Inset(20, 0); {
	case s.loading.Finished.IsZero():
	case row == totalsRow:
		s.drawTotals(p, box.Row(20, cardHeight))
	case row == chartRow:
		s.drawChart(p, box.Row(0, box.H-16))
	default:
		s.drawTableRow(p, row-firstCostRow, box)
	}
}

func (s *Screen) drawTotals(p *look.Painter, box look.Box) {
	total := s.report.Total
	spent := words.Count(total.Requests, "request")
	if total.Unpriced > 0 {
		spent = "+ " + words.Count(total.Unpriced, "unpriced request")
	} else if s.monthlyLimit > 0 {
		spent = words.F("this month: %s of $%g", format.Dollars(s.thisMonth), s.monthlyLimit)
	}
	local, cache, cacheNote := "", "–", words.T("no server reported it")
	if total.Sum() > 0 {
		local = words.F("%s on local models", format.Percent(total.LocalTokens, total.Sum()))
	}
	if total.Cacheable > 0 {
		cache, cacheNote = format.Percent(total.Cached, max(total.Cacheable, total.Cached)), words.T("of the input, where reported")
	}
	across := s.cardsAcross()
	width := float32(int((box.W + cardGap) / float32(across)))
	for i, texts := range [][4]string{
		{words.T("Spent"), format.Dollars(total.Cost), spent, ""},
		{words.T("Tokens"), format.TokenCount(total.Usage), local, ""},
		{words.T("Read from cache"), cache, cacheNote, ""},
		{
			words.T("Kept out of the main context"), format.Compact(total.KeptOut), words.T("tokens read by subagents"),
			words.T("What subagents' contexts grew by, each token counted once. Their briefs and reports are left out."),
		},
	} {
		card := look.Box{X: box.X + width*float32(i%across), Y: box.Y + (cardHeight+cardGap)*float32(i/across), W: width - cardGap, H: cardHeight}
		p.Frame(card, look.Card, look.Border, 8)
		p.Spot(card, nil)
		p.Tip(texts[3])
		inner := card.Inset(14, 0)
		p.Text(inner.Row(14, 18), texts[0], look.Note)
		p.Text(inner.Row(34, 32), texts[1], look.Title)
		p.Text(inner.Row(68, 18), texts[2], look.Note)
	}
}

// openTraces lists the turns behind a key, or behind all keys, in a period.
func (s *Screen) openTraces(key string, period store.Period) {
	q := store.TraceQuery{Project: s.query.Project, Period: period}
	if key != "" {
		*map[string]*string{"model": &q.Model, "agent": &q.Agent, "project": &q.Project, "conversation": &q.ConversationID}[s.query.By] = key
	}
	s.actions.Traces(q)
}
