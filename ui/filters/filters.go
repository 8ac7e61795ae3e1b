// Package filters holds the pickers that the traces and costs screens share.
package filters

import (
	"strings"
	"time"

	"fyne.io/fyne/v2"

	"muster/store"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

// Projects are the options of a picker of projects.
func Projects(paths []string) []look.Option[string] {
	options := look.Options(words.T("All projects"))
	for _, path := range paths {
		options = append(options, look.Option[string]{Label: format.OneLine(format.Path(path)), Value: path})
	}
	return options
}

// Preset is a period that moves with the calendar.
type Preset int

// The presets that a screen starts with. They index what presets returns.
const (
	AllTime Preset = 0
	Month   Preset = 4
	custom  Preset = -1
)

type preset struct {
	label string
	store.Period
}

// presets have weeks that begin on Monday.
func presets(now time.Time) []preset {
	sinceMonday, sinceFirst := (int(now.Weekday())+6)%7, now.Day()-1
	lastMonthsDays := time.Date(now.Year(), now.Month(), 0, 12, 0, 0, 0, now.Location()).Day()
	return []preset{
		{words.T("All time"), store.Period{}},
		{words.T("Today"), store.DaysFrom(now, 0, 1)},
		{words.T("Yesterday"), store.DaysFrom(now, -1, 1)},
		{words.T("7 days"), store.DaysFrom(now, -6, 7)},
		{words.T("30 days"), store.DaysFrom(now, -29, 30)},
		{words.T("This week"), store.DaysFrom(now, -sinceMonday, 7)},
		{words.T("Last week"), store.DaysFrom(now, -sinceMonday-7, 7)},
		{words.T("This month"), store.DaysFrom(now, -sinceFirst, sinceFirst+1)},
		{words.T("Last month"), store.DaysFrom(now, -sinceFirst-lastMonthsDays, lastMonthsDays)},
	}
}

// Period picks a preset, or any two days.
type Period struct {
	// Button is what goes on the screen.
	Button *look.Button
	preset Preset
	days   store.Period
}

// NewPeriod returns a picker that calls changed after each pick.
func NewPeriod(canvas fyne.Canvas, first Preset, changed func()) *Period {
	p := &Period{}
	p.Button = look.NewPicker(func() (items []*fyne.MenuItem) {
		for i, preset := range presets(time.Now()) {
			items = append(items, &fyne.MenuItem{Label: preset.label, Checked: p.preset == Preset(i), Action: func() { p.use(Preset(i)); changed() }})
		}
		return append(items, fyne.NewMenuItemSeparator(), &fyne.MenuItem{Label: words.T("Other days…"), Checked: p.preset == custom, Action: func() { p.ask(canvas, changed) }})
	})
	p.use(first)
	return p
}

func (p *Period) use(preset Preset) {
	p.preset = preset
	p.Button.SetLabel(presets(time.Now())[preset].label)
}

// Value is the period as of now.
func (p *Period) Value() store.Period {
	if p.preset == custom {
		return p.days
	}
	return presets(time.Now())[p.preset].Period
}

// Set picks a period, under its preset's name if it has one.
func (p *Period) Set(period store.Period) {
	for i, preset := range presets(time.Now()) {
		if preset.Since.Equal(period.Since) && preset.Until.Equal(period.Until) {
			p.use(Preset(i))
			return
		}
	}
	p.preset, p.days = custom, period
	p.Button.SetLabel(Label(period))
}

// Label names a period by its days.
func Label(period store.Period) string {
	first, last := ends(period, func(t time.Time) string { return format.Day(t, time.Now()) })
	if first == last {
		return first
	}
	return strings.TrimSpace(first + " – " + last)
}

func ends(period store.Period, write func(time.Time) string) (first, last string) {
	if !period.Since.IsZero() {
		first = write(period.Since)
	}
	if !period.Until.IsZero() {
		last = write(period.Until.Add(-time.Second))
	}
	return first, last
}

func (p *Period) ask(canvas fyne.Canvas, changed func()) {
	first, last := ends(p.Value(), func(t time.Time) string { return t.Format(time.DateOnly) })
	look.Question{
		Title: words.T("Pick the days"), Text: words.T("Both are included, in your time zone. Either may be left empty."), Confirm: words.T("Show"),
		Blanks: []look.Blank{{Label: words.T("First day"), Text: first, Hint: "2027-01-01"}, {Label: words.T("Last day"), Text: last, Hint: "2027-01-31"}},
		OnConfirm: func(days []string) error {
			period, err := store.ParsePeriod(strings.TrimSpace(days[0]), strings.TrimSpace(days[1]))
			if err == nil {
				p.Set(period)
				changed()
			}
			return err
		},
	}.Ask(canvas)
}
