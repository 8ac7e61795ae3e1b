package store

import (
	"database/sql"

	"github.com/gofrs/flock"
)

// Owed is an ended trace that a collector has not had in full.
type Owed struct {
	TraceID, Project string
	// Sent counts the spans that it has had, from the first.
	Sent int
}

// Owed lists them, the oldest first, and keeps other processes from sending them until release is
// called. While another one is at it, the list is empty.
func (s *Store) Owed() (owed []Owed, release func(), err error) {
	lock := flock.New(s.path + ".export.lock")
	release = func() { _ = lock.Close() } // nothing was written
	if mine, err := lock.TryLock(); !mine {
		return nil, release, err
	}
	if err := s.markInterrupted(); err != nil {
		return nil, release, err
	}
	owed, err = query(s.reads, func(rows *sql.Rows) (o Owed, err error) {
		err = rows.Scan(&o.TraceID, &o.Project, &o.Sent)
		return o, err
	}, `SELECT id, project, exported FROM traces WHERE exported IS NOT NULL AND status != 'running' ORDER BY number`)
	return owed, release, err
}

// MarkSent notes how many of a trace's spans the collector has had, and whether that is all of them.
func (s *Store) MarkSent(traceID string, spans int, all bool) error {
	_, err := s.writes.Exec(`UPDATE traces SET exported = iif(?, NULL, ?) WHERE id = ?`, all, spans, traceID)
	return err
}
