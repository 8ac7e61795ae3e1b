package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"muster/core"
)

// Order is what a list of traces is sorted by, the latest or largest first.
type Order int

// The orders.
const (
	ByTime Order = iota
	ByTokens
	ByCost
	ByDuration
)

var orderTerms = map[Order]string{
	ByTime:     "",
	ByTokens:   "input_tokens + cached_tokens + cache_write_tokens + output_tokens DESC, ",
	ByCost:     "cost DESC, ",
	ByDuration: "ended_at - started_at DESC, ",
}

// TraceQuery picks traces. A field that is not set picks all.
type TraceQuery struct {
	Project, ConversationID string
	// A trace is in a period if any part of it is.
	Period
	Status core.Status
	// Agent and Model pick the traces in which they made a request.
	Agent, Model string
	// Text holds words and "quoted phrases", which must all be in the trace.
	Text  string
	Order Order
	Limit int

	// oneEach stops at a conversation's first trace.
	oneEach bool
}

// Listed is a trace as a list shows it.
type Listed struct {
	ID, ConversationID, Project, Title string
	Status                             core.Status
	Started, Ended                     time.Time
	Subagents                          int
	Total                              core.Usage
	// Hit is set by a search.
	Hit Hit
}

// Traces lists traces over all projects.
func (s *Store) Traces(ctx context.Context, q TraceQuery) (listed []Listed, err error) {
	s.catchUp()
	wanted, seen := parseSearch(q.Text), map[string]bool{}
	statement, args := q.statement(wanted)
	err = transact(s.reads, func(tx *sql.Tx) error {
		candidates, err := tx.QueryContext(ctx, statement, args...)
		if err != nil {
			return err
		}
		defer candidates.Close()
		for len(listed) < q.Limit && candidates.Next() {
			number, numberErr := scanValue[int64](candidates)
			trace, err := loadListed(tx, number)
			if q.oneEach && seen[trace.ConversationID] {
				continue
			}
			if err = errors.Join(numberErr, err); err == nil && len(wanted) > 0 {
				trace.Hit, err = wanted.find(tx, number)
			}
			if err != nil {
				return err
			}
			if len(wanted) == 0 || trace.Hit.SpanID != "" {
				listed, seen[trace.ConversationID] = append(listed, trace), true
			}
		}
		return candidates.Err()
	})
	return listed, err
}

func (q TraceQuery) statement(wanted search) (text string, args []any) {
	text = `SELECT number FROM traces WHERE true`
	where := func(applies bool, condition string, arg any) {
		if applies {
			text, args = text+" AND "+condition, append(args, arg)
		}
	}
	where(q.Project != "", `project = ?`, q.Project)
	where(q.ConversationID != "", `conversation_id = ?`, q.ConversationID)
	where(!q.Since.IsZero(), `(ended_at IS NULL OR ended_at >= ?)`, q.Since.UnixMicro())
	where(!q.Until.IsZero(), `started_at < ?`, q.Until.UnixMicro())
	where(q.Status != "", `status = ?`, q.Status)
	where(q.Agent != "", `number IN (SELECT trace FROM uses WHERE kind = 'agent' AND name = ?)`, q.Agent)
	where(q.Model != "", `number IN (SELECT trace FROM uses WHERE kind = 'model' AND name = ?)`, q.Model)
	// What the index has not had yet is read in full, so a search never depends on it being current.
	match := wanted.match()
	where(match != "", `(NOT indexed OR number IN (SELECT rowid FROM search WHERE search MATCH ?))`, match)
	limit := q.Limit
	if len(wanted) > 0 { // some candidates will not hold the text after all
		limit = -1
	}
	return text + ` ORDER BY ` + orderTerms[q.Order] + `started_at DESC LIMIT ?`, append(args, limit)
}

func loadListed(tx *sql.Tx, number int64) (t Listed, err error) {
	err = tx.QueryRow(`SELECT id, conversation_id, project, title, status, started_at, ended_at, subagents, `+usageColumns+` FROM traces WHERE number = ?`, number).
		Scan(append([]any{&t.ID, &t.ConversationID, &t.Project, &t.Title, &t.Status, moment{&t.Started}, moment{&t.Ended}, &t.Subagents}, usageFields(&t.Total)...)...)
	return t, err
}

// Duration is how long the trace took, or has taken so far.
func (t Listed) Duration() time.Duration { return cmp.Or(t.Ended, time.Now()).Sub(t.Started) }

// Facets are the values that traces can be filtered by.
type Facets struct{ Projects, Agents, Models []string }

// Facets lists them.
func (s *Store) Facets() (f Facets, err error) {
	// Stepping from one name to the next spares reading every trace's row.
	const names = `WITH RECURSIVE next (name) AS (
			SELECT '' UNION ALL SELECT (SELECT min(name) FROM uses WHERE kind = ?1 AND name > next.name) FROM next WHERE name IS NOT NULL)
		SELECT name FROM next WHERE name != ''`
	var agentsErr, modelsErr error
	f.Agents, agentsErr = query(s.reads, scanValue[string], names, "agent")
	f.Models, modelsErr = query(s.reads, scanValue[string], names, "model")
	f.Projects, err = s.RecentProjects(-1)
	return f, errors.Join(agentsErr, modelsErr, err)
}
