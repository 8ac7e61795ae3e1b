package store

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"muster/core"
)

// Spend is usage, with what the costs screen adds to it.
type Spend struct {
	core.Usage
	// ModelTime runs from each request being sent to the end of its reply.
	ModelTime time.Duration `json:"-"`
	// LocalTokens were free. Cacheable counts the input of the requests whose server said how much was cached.
	LocalTokens int64 `json:"-"`
	Cacheable   int64 `json:"-"`
	KeptOut     int64 `json:"-"`
}

// The columns that hold a core.Usage and a Spend, in the order of usageFields and Spend.fields.
const (
	usageColumns = "requests, input_tokens, cached_tokens, cache_write_tokens, output_tokens, cost, unpriced, estimated, local"
	spendColumns = usageColumns + ", model_time, local_tokens, cacheable_tokens, kept_out_tokens"
)

func usageFields(u *core.Usage) []any {
	return []any{&u.Requests, &u.Input, &u.Cached, &u.CacheWrite, &u.Output, (*int64)(&u.Cost), &u.Unpriced, &u.Estimated, &u.Local}
}

func (s *Spend) fields() []any {
	return append(usageFields(&s.Usage), (*int64)(&s.ModelTime), &s.LocalTokens, &s.Cacheable, &s.KeptOut)
}

// Plus returns the sum.
func (s Spend) Plus(other Spend) Spend {
	return Spend{s.Usage.Plus(other.Usage), s.ModelTime + other.ModelTime, s.LocalTokens + other.LocalTokens, s.Cacheable + other.Cacheable, s.KeptOut + other.KeptOut}
}

// each writes a pattern once for each of the columns, which @ stands for.
func each(columns, pattern string) string {
	var parts []string
	for column := range strings.SplitSeq(columns, ", ") {
		parts = append(parts, strings.ReplaceAll(pattern, "@", column))
	}
	return strings.Join(parts, ", ")
}

// Every time zone is a whole number of quarter hours from UTC, so those add up to local days.
const quarterHour = 15 * time.Minute

func quarterOf(t time.Time) int64 { return t.UnixMicro() / quarterHour.Microseconds() }

var (
	saveEntry = `INSERT OR REPLACE INTO ledger (span_id, conversation_id, project, agent, model, started_at, ` + spendColumns + `)
		SELECT ?, conversation_id, project, ?, ?, ?, ` + each(spendColumns, "?") + ` FROM traces WHERE id = ?`
	// These add the entry of the span ?1, times ?2, to the sums that spare queries a walk over the whole ledger.
	addToSums = []string{
		fmt.Sprintf(`INSERT INTO spend (quarter, conversation_id, agent, model, project, %s)
			SELECT started_at / %d, conversation_id, agent, model, project, %s FROM ledger WHERE span_id = ?1 ON CONFLICT DO UPDATE SET %s`,
			spendColumns, quarterHour.Microseconds(), each(spendColumns, "?2 * @"), each(spendColumns, "@ = @ + excluded.@")),
		`UPDATE traces SET ` + each(usageColumns, "@ = traces.@ + ?2 * ledger.@") + ` FROM ledger
			WHERE span_id = ?1 AND number = (SELECT trace FROM spans WHERE id = ?1)`,
	}
)

// book enters a generation in the ledger, in place of what it had used before.
func book(tx *sql.Tx, s core.Span, isNew bool) (err error) {
	if isNew {
		err = errors.Join(saveUse(tx, s.TraceID, "agent", s.Agent), saveUse(tx, s.TraceID, "model", s.FullModel()))
	} else {
		err = execAll(tx, []any{s.ID, -1}, addToSums...)
	}
	if err != nil {
		return err
	}
	spend := Spend{Usage: s.Usage, ModelTime: s.Duration(), LocalTokens: s.Usage.Local * s.Usage.Sum(), KeptOut: s.KeptOut}
	if s.CacheReported {
		spend.Cacheable = s.Usage.Sum() - s.Usage.Output
	}
	args := append([]any{s.ID, s.Agent, s.FullModel(), micros(s.Started)}, spend.fields()...)
	if _, err := tx.Exec(saveEntry, append(args, s.TraceID)...); err != nil {
		return err
	}
	return execAll(tx, []any{s.ID, 1}, addToSums...)
}

// SpentSince sums the ledger from the start of a day on, less one trace.
func (s *Store) SpentSince(since time.Time, exceptTraceID string) (spent core.Money, err error) {
	err = s.reads.QueryRow(`
		SELECT (SELECT coalesce(sum(cost), 0) FROM spend WHERE quarter >= ?) - coalesce(sum(l.cost), 0)
		FROM traces t JOIN spans s ON trace = t.number JOIN ledger l ON span_id = s.id WHERE t.id = ? AND l.started_at >= ?`,
		quarterOf(since), exceptTraceID, since.UnixMicro()).Scan(&spent)
	return spent, err
}
