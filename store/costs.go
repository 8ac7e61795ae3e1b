package store

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Groupings are what costs can be grouped by.
var Groupings = []string{"day", "model", "agent", "project", "conversation"}

var groupColumns = map[string]string{"day": "''", "model": "model", "agent": "agent", "project": "project", "conversation": "conversation_id"}

// Period is some whole days. Since is included and Until is not. Either may be zero.
type Period struct{ Since, Until time.Time }

// CostQuery picks and groups rows of the ledger.
type CostQuery struct {
	// By is one of the Groupings.
	By string
	Period
	// Project, if set, leaves out the others.
	Project string
	// Zone is where days begin and end.
	Zone *time.Location
}

// Cost is the spend under one key.
type Cost struct {
	Key string `json:"key"`
	// Title is that of a conversation, unless it has been deleted.
	Title string `json:"title,omitempty"`
	Total Spend  `json:"total"`
}

// Day is one day's costs, in the order of the keys.
type Day struct {
	Period
	Costs []Cost
}

// Total sums the day.
func (d Day) Total() (total Spend) {
	for _, cost := range d.Costs {
		total = total.Plus(cost.Total)
	}
	return total
}

// Report is a query's answer. Its days, its costs and its total add up to the same.
type Report struct {
	// Days has every day from the first with any spend to the last.
	Days  []Day
	Costs []Cost
	Total Spend
}

// Costs sums the ledger. The costs are in the order of their keys.
func (s *Store) Costs(q CostQuery) (report Report, err error) {
	column, known := groupColumns[q.By]
	if !known {
		return report, fmt.Errorf("costs cannot be grouped by %q. Use day, model, agent, project or conversation", q.By)
	}
	s.catchUp()
	sums := map[string]Cost{}
	err = transact(s.reads, func(tx *sql.Tx) (err error) {
		if report.Days, err = daysWithSpend(tx, q); err != nil {
			return err
		}
		statement := fmt.Sprintf(`SELECT %s AS key, %s, %s FROM spend WHERE quarter >= ?1 AND quarter < ?2 AND (?3 = '' OR project = ?3) GROUP BY 1`,
			column, cmp.Or(titleColumns[q.By], "''"), each(spendColumns, "sum(@)"))
		for i := range report.Days {
			day := &report.Days[i]
			if day.Costs, err = query(tx, scanCost, statement, quarterOf(day.Since), quarterOf(day.Until), q.Project); err != nil {
				return err
			}
			for _, cost := range day.Costs {
				if q.By == "day" {
					cost.Key = day.Since.Format(time.DateOnly)
				}
				report.Total, cost.Total = report.Total.Plus(cost.Total), cost.Total.Plus(sums[cost.Key].Total)
				sums[cost.Key] = cost
			}
		}
		return nil
	})
	report.Costs = make([]Cost, 0, len(sums))
	for _, key := range slices.Sorted(maps.Keys(sums)) {
		report.Costs = append(report.Costs, sums[key])
	}
	return report, err
}

var titleColumns = map[string]string{"conversation": "coalesce((SELECT title FROM conversations WHERE id = conversation_id), '')"}

func scanCost(rows *sql.Rows) (c Cost, err error) {
	err = rows.Scan(append([]any{&c.Key, &c.Title}, c.Total.fields()...)...)
	return c, err
}

func daysWithSpend(tx *sql.Tx, q CostQuery) (days []Day, err error) {
	var first, last sql.NullInt64
	since, until := q.bounds()
	const within = `(quarter) FROM spend WHERE quarter >= ?1 AND quarter < ?2 AND (?3 = '' OR project = ?3))`
	err = tx.QueryRow(`SELECT (SELECT min`+within+`, (SELECT max`+within, quarterOf(since), quarterOf(until), q.Project).Scan(&first, &last)
	if err != nil || !first.Valid {
		return nil, err
	}
	start := time.UnixMicro(first.Int64 * quarterHour.Microseconds()).In(cmp.Or(q.Zone, time.Local))
	for day := DaysFrom(start, 0, 1); quarterOf(day.Since) <= last.Int64; day = DaysFrom(start, len(days), 1) {
		days = append(days, Day{Period: day})
	}
	return days, nil
}

func (p Period) bounds() (since, until time.Time) {
	return p.Since, cmp.Or(p.Until, time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC))
}

// DaysFrom returns so many days in a time's own zone, the first of them an offset of days from it.
func DaysFrom(t time.Time, offset, count int) Period {
	start := func(offset int) time.Time {
		noon := time.Date(t.Year(), t.Month(), t.Day()+offset, 12, 0, 0, 0, t.Location())
		midnight := time.Date(noon.Year(), noon.Month(), noon.Day(), 0, 0, 0, 0, t.Location())
		if midnight.Day() != noon.Day() { // summer time begins at midnight in some zones, and skips it
			_, midnight = midnight.ZoneBounds()
		}
		return midnight
	}
	return Period{start(offset), start(offset + count)}
}

// ParsePeriod reads a first and a last day, both included. Either may be empty.
func ParsePeriod(first, last string) (period Period, err error) {
	parse := func(text string) (day Period) {
		noon, fault := time.ParseInLocation(time.DateTime, text+" 12:00:00", time.Local)
		if text != "" && fault != nil {
			err = fmt.Errorf("a day must be written like 2027-01-31, not %q", text)
		} else if text != "" {
			day = DaysFrom(noon, 0, 1)
		}
		return day
	}
	period = Period{parse(first).Since, parse(last).Until}
	if err == nil && last != "" && !period.Since.Before(period.Until) {
		err = fmt.Errorf("the first day, %s, is after the last", first)
	}
	return period, err
}
