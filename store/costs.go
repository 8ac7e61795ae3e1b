package store

import (
	"cmp"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"time"

	"muster/core"
)

// CostQuery picks and groups rows of the ledger.
type CostQuery struct {
	// By is day, model, agent or project.
	By string
	// Since is included and Until is not. Either may be zero.
	Since, Until time.Time
	// Project, if set, leaves out the others.
	Project string
	// Zone is where days begin and end.
	Zone *time.Location
}

// Cost is the usage under one key.
type Cost struct {
	Key   string     `json:"key"`
	Total core.Usage `json:"total"`
}

// Every time zone is a whole number of quarter hours from UTC, so those add up to local days.
const quarterHour = 15 * time.Minute

var costKeys = map[string]string{
	"day":     fmt.Sprintf("started_at / %d", quarterHour.Microseconds()),
	"model":   "iif(provider = 'ollama', model, provider || '/' || model)",
	"agent":   "agent",
	"project": "project",
}

// Costs sums the ledger, in the order of the keys.
func (s *Store) Costs(q CostQuery) ([]Cost, error) {
	key, known := costKeys[q.By]
	if !known {
		return nil, fmt.Errorf("costs cannot be grouped by %q. Use day, model, agent or project", q.By)
	}
	until := int64(math.MaxInt64)
	if !q.Until.IsZero() {
		until = q.Until.UnixMicro()
	}
	groups, err := query(s.reads, func(rows *sql.Rows) (c Cost, err error) {
		var first time.Time
		u := &c.Total
		err = rows.Scan(&c.Key, moment{&first}, &u.Requests, &u.Input, &u.Cached, &u.CacheWrite, &u.Output, &u.Cost, &u.Unpriced, &u.Estimated)
		if q.By == "day" {
			c.Key = first.In(cmp.Or(q.Zone, time.Local)).Format(time.DateOnly)
		}
		return c, err
	}, `SELECT `+key+`, min(started_at), count(*), sum(input_tokens), sum(cached_tokens), sum(cache_write_tokens),
			sum(output_tokens), sum(cost), sum(unpriced), sum(estimated)
		FROM ledger WHERE started_at >= ?1 AND started_at < ?2 AND (?3 = '' OR project = ?3) GROUP BY 1`,
		q.Since.UnixMicro(), until, q.Project)
	slices.SortFunc(groups, func(a, b Cost) int { return cmp.Compare(a.Key, b.Key) })
	costs := []Cost{}
	for _, group := range groups {
		if last := len(costs) - 1; last >= 0 && costs[last].Key == group.Key {
			costs[last].Total = costs[last].Total.Plus(group.Total)
		} else {
			costs = append(costs, group)
		}
	}
	return costs, err
}

// SpentSince sums the ledger from a time on, less one trace.
func (s *Store) SpentSince(since time.Time, exceptTraceID string) (spent core.Money, err error) {
	err = s.reads.QueryRow(`SELECT coalesce(sum(cost), 0) FROM ledger WHERE started_at >= ? AND trace_id != ?`, since.UnixMicro(), exceptTraceID).Scan(&spent)
	return spent, err
}
