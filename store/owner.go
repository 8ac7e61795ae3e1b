package store

import (
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"muster/core"
)

// owner marks the traces that this process runs. It holds a lock on a file of its name, which
// the system drops however the process ends. A process id would not do: those are reused.
type owner struct {
	dir  string
	mu   sync.Mutex
	name string
	lock *flock.Flock
}

// claim returns the owner's name, taking its lock the first time.
func (o *owner) claim() (string, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lock != nil {
		return o.name, nil
	}
	if err := os.MkdirAll(o.dir, 0o700); err != nil {
		return "", err
	}
	name := core.NewID()
	lock := flock.New(filepath.Join(o.dir, name))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	o.name, o.lock = name, lock
	return name, nil
}

func (o *owner) release() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lock == nil {
		return nil
	}
	err := o.lock.Close()
	_ = os.Remove(o.lock.Path()) // a reader may just have done so
	return err
}

// isGone reports whether the named owner has ended, and clears away its file if so.
func (o *owner) isGone(name string) bool {
	probe := flock.New(filepath.Join(o.dir, name), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	if free {
		_ = probe.Close() // only the answer matters
		_ = os.Remove(probe.Path())
	}
	return free || errors.Is(err, fs.ErrNotExist)
}

// markInterrupted ends the traces whose process is gone. Their open spans end when the trace
// last showed life.
func (s *Store) markInterrupted() error {
	type trace struct {
		number int64
		owner  string
	}
	running, err := query(s.reads, func(rows *sql.Rows) (t trace, err error) {
		err = rows.Scan(&t.number, &t.owner)
		return t, err
	}, `SELECT number, owner FROM traces WHERE status = 'running'`)
	for _, t := range running {
		if err == nil && s.owner.isGone(t.owner) {
			err = s.write(func(tx *sql.Tx) error {
				if err := tidyUp(tx, t.number); err != nil {
					return err
				}
				return execAll(tx, []any{t.number}, `
					UPDATE traces SET status = 'interrupted', ended_at = (SELECT max(coalesce(ended_at, started_at)) FROM spans WHERE trace = ?1)
					WHERE number = ?1 AND status = 'running'`, `
					UPDATE spans SET status = 'interrupted', ended_at = (SELECT ended_at FROM traces WHERE number = ?1),
						detail = json_set(json_remove(detail, '$.phase'), '$.problem', 'Muster was closed before this ended')
					WHERE trace = ?1 AND status = 'running'`)
			})
		}
	}
	return err
}
