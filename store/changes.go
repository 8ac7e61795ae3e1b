package store

import (
	"crypto/sha256"
	"database/sql"
	"errors"

	"muster/core"
	"muster/core/tools/files"
)

// SaveChanges returns once the old contents are on the disk.
func (s *Store) SaveChanges(changes []core.Change) error {
	return s.writeDurably(func(tx *sql.Tx) error {
		for _, c := range changes {
			before, beforeErr := saveContent(tx, c.Before)
			after, afterErr := saveContent(tx, c.After)
			_, err := tx.Exec(`
				INSERT INTO changes (trace_id, span_id, agent, path, before_hash, before_mode, after_hash, after_mode, new_dir, during_command)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
				c.TraceID, c.SpanID, c.Agent, c.Path, before, c.Before.Mode, after, c.After.Mode, c.NewDir, c.DuringCommand)
			if err := errors.Join(beforeErr, afterErr, err); err != nil {
				return err
			}
		}
		return nil
	})
}

func saveContent(tx *sql.Tx, state files.State) (hash sql.Null[[]byte], err error) {
	if !state.Exists {
		return hash, nil
	}
	sum := sha256.Sum256(state.Content)
	_, err = tx.Exec(`INSERT OR IGNORE INTO contents (hash, content) VALUES (?, coalesce(?, x''))`, sum[:], state.Content)
	return sql.Null[[]byte]{V: sum[:], Valid: true}, err
}

// tidyUp clears away what a trace's last write left, if the process ended in the middle of it.
func tidyUp(tx *sql.Tx, trace int64) error {
	last, err := query(tx, func(rows *sql.Rows) (c files.Change, err error) {
		err = rows.Scan(&c.Path, &c.NewDir)
		return c, err
	}, `SELECT path, new_dir FROM changes WHERE trace_id = (SELECT id FROM traces WHERE number = ? AND status = 'running') AND NOT during_command
		ORDER BY number DESC LIMIT 1`, trace)
	for _, change := range last {
		change.TidyUp()
	}
	return err
}

// Changes returns a trace's changes in the order that they were made.
func (s *Store) Changes(traceID string) ([]core.Change, error) {
	return query(s.reads, func(rows *sql.Rows) (c core.Change, err error) {
		err = rows.Scan(&c.TraceID, &c.SpanID, &c.Agent, &c.Path, &c.NewDir, &c.DuringCommand,
			&c.Before.Exists, &c.Before.Content, &c.Before.Mode, &c.After.Exists, &c.After.Content, &c.After.Mode)
		return c, err
	}, `SELECT trace_id, span_id, agent, path, new_dir, during_command,
			before_hash IS NOT NULL, b.content, before_mode, after_hash IS NOT NULL, a.content, after_mode
		FROM changes LEFT JOIN contents b ON b.hash = before_hash LEFT JOIN contents a ON a.hash = after_hash
		WHERE trace_id = ? ORDER BY number`, traceID)
}

// LatestChange returns the root of the project's trace that last changed a file.
func (s *Store) LatestChange(project string) (core.Span, error) {
	return s.span("a turn that changed files in "+project+" was", `
		WHERE s.id = (
			SELECT trace_id FROM changes JOIN traces ON traces.id = trace_id
			WHERE project = ? ORDER BY changes.number DESC LIMIT 1)`, project)
}
