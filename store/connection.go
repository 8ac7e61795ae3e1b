package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/mattn/go-sqlite3"
)

// fault is an error that names the file, and says what to do.
type fault struct {
	path, what string
	cause      error
	remedy     string
}

func (f fault) Unwrap() error { return f.cause }
func (f fault) Error() string {
	return fmt.Sprintf("the history in %s %s (%v). %s", f.path, f.what, f.cause, f.remedy)
}

func damaged(path string, cause error) error {
	return fault{path, "is damaged", cause, "It was left as it is. Restore it from a backup, or move it and its -wal file away to start afresh"}
}

// explain turns what SQLite says of the file or the disk into a fault.
func (s *Store) explain(err error) error {
	switch failure, _ := errors.AsType[sqlite3.Error](err); {
	case failure.Code == sqlite3.ErrCorrupt || failure.Code == sqlite3.ErrNotADB:
		s.damage.CompareAndSwap(nil, new(damaged(s.path, err)))
		return *s.damage.Load()
	case failure.Code == sqlite3.ErrFull || failure.ExtendedCode == shmCannotGrow || slices.Contains(noRoom, failure.SystemErrno):
		return fault{s.path, "cannot grow, because the disk is full", err, "Free some space, then go on"}
	case failure.Code == sqlite3.ErrBusy:
		return fault{s.path, "is held by another process", err, "End or resume that process, then go on"}
	case failure.Code == sqlite3.ErrIoErr || failure.Code == sqlite3.ErrCantOpen || failure.Code == sqlite3.ErrReadonly:
		return fault{s.path, "cannot be used", err, "Check the disk and the file's permissions"}
	}
	return err
}

var (
	noRoom        = []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}
	shmCannotGrow = sqlite3.ErrIoErr.Extend(19) // SQLITE_IOERR_SHMSIZE, which the driver does not name
)

// connector is the driver with every error explained, since any query can be the one that meets damage.
type connector struct {
	store   *Store
	address string
	writes  bool
}

func (connector) Driver() driver.Driver { return &sqlite3.SQLiteDriver{} }

func (c connector) Connect(context.Context) (driver.Conn, error) {
	opened, err := c.Driver().Open(c.address)
	if err != nil {
		return nil, c.store.explain(err)
	}
	return connection{opened.(*sqlite3.SQLiteConn), c, map[string]*sqlite3.SQLiteStmt{}}, nil
}

type connection struct {
	*sqlite3.SQLiteConn
	connector
	prepared map[string]*sqlite3.SQLiteStmt
}

func (c connection) Close() error {
	for _, statement := range c.prepared {
		_ = statement.Close() // it would only repeat its last error
	}
	return c.SQLiteConn.Close()
}

// explained makes a call, unless that could write to a damaged file.
func explained[T any](c connection, call func() (T, error)) (none T, _ error) {
	if damage := c.store.damage.Load(); damage != nil && c.writes {
		return none, *damage
	}
	result, err := call()
	return result, c.store.explain(err)
}

func (c connection) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return explained(c, func() (driver.Result, error) {
		// With foreign keys on, the driver keeps no write prepared. Compiling these took most of a step's save.
		if query != saveEntry && !slices.Contains(addToSums, query) {
			return c.SQLiteConn.ExecContext(ctx, query, args)
		}
		if c.prepared[query] == nil {
			statement, err := c.Prepare(query)
			if err != nil {
				return nil, err
			}
			c.prepared[query] = statement.(*sqlite3.SQLiteStmt)
		}
		return c.prepared[query].ExecContext(ctx, args)
	})
}

func (c connection) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	rows, err := explained(c, func() (driver.Rows, error) { return c.SQLiteConn.QueryContext(ctx, query, args) })
	return explainedRows{rows, c.store}, err
}

func (c connection) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	tx, err := explained(c, func() (driver.Tx, error) { return c.SQLiteConn.BeginTx(ctx, options) })
	return explainedTx{tx, c.store}, err
}

type explainedRows struct {
	driver.Rows
	store *Store
}

func (r explainedRows) Next(values []driver.Value) error { return r.store.explain(r.Rows.Next(values)) }

type explainedTx struct {
	driver.Tx
	store *Store
}

func (t explainedTx) Commit() error { return t.store.explain(t.Tx.Commit()) }
