// Package store keeps conversations, traces, the ledger and undo data in one SQLite file,
// which any number of Muster processes may share. It is safe for concurrent use.
package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mattn/go-sqlite3"
)

// ErrNotFound is wrapped by the error for an id that the database does not hold.
var ErrNotFound = errors.New("not found")

// Store is an open database.
type Store struct {
	path string
	// writes has one connection, whose transactions take the write lock at once. Reads never wait for it.
	writes, reads *sql.DB
	owner         owner
	writer        *writer
	// damage is the first sign of it. From then on nothing is written.
	damage atomic.Pointer[error]
}

// Open opens or creates the database, readable by the user alone, and brings its schema up to date.
func Open(path string) (*Store, error) {
	s, err := open(path)
	if _, named := errors.AsType[fault](err); err != nil && !named {
		err = fault{path, "cannot be opened", err, "It was left as it is"}
	}
	return s, err
}

func open(path string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := checkLength(path); err != nil {
		return nil, err
	}
	// SQLite would make it readable by all, and gives its side files the same mode. An existing
	// one is not opened here: closing it would drop the locks that SQLite holds in this process.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close() // nothing was written
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	address := "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?_busy_timeout=30000&_foreign_keys=on&_stmt_cache_size=32"
	s := &Store{path: path, owner: owner{dir: filepath.Join(filepath.Dir(path), "running")}}
	s.writes = sql.OpenDB(connector{s, address + "&_txlock=immediate&_synchronous=NORMAL&_secure_delete=on", true})
	s.reads = sql.OpenDB(connector{s, address + "&mode=ro", false})
	s.writes.SetMaxOpenConns(1)
	if err := s.migrate(); err != nil {
		return nil, errors.Join(err, s.writes.Close(), s.reads.Close())
	}
	s.writer = startWriter(s)
	return s, nil
}

// Close writes what is queued and closes the database.
func (s *Store) Close() error {
	err := s.writer.stop()
	// The last connection to close moves the log into the file, unless it is one that cannot write.
	first, last := s.reads, s.writes
	if s.damage.Load() != nil {
		first, last = last, first
	}
	_, _ = last.Exec("PRAGMA user_version") // it may not be connected yet; a failure only leaves the log
	return errors.Join(err, first.Close(), last.Close(), s.owner.release())
}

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
	return connection{opened.(*sqlite3.SQLiteConn), c}, nil
}

type connection struct {
	*sqlite3.SQLiteConn
	connector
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
	return explained(c, func() (driver.Result, error) { return c.SQLiteConn.ExecContext(ctx, query, args) })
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

// write runs a transaction. It survives a crash of Muster; a power cut may take the last moments.
func (s *Store) write(work func(*sql.Tx) error) error { return transact(s.writes, work) }

// writeDurably runs a transaction that is on the disk when it returns.
func (s *Store) writeDurably(work func(*sql.Tx) error) error {
	ctx := context.Background()
	connection, err := s.writes.Conn(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()
	if _, err := connection.ExecContext(ctx, "PRAGMA synchronous = FULL"); err != nil {
		return err
	}
	err = transact(connection, work)
	_, resetErr := connection.ExecContext(ctx, "PRAGMA synchronous = NORMAL")
	return errors.Join(err, resetErr)
}

type beginner interface {
	BeginTx(context.Context, *sql.TxOptions) (*sql.Tx, error)
}

func transact(db beginner, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(context.Background(), nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // SQLite may have done so already
		return err
	}
	return tx.Commit()
}

// execAll runs statements that take the same arguments.
func execAll(tx *sql.Tx, args []any, statements ...string) error {
	for _, statement := range statements {
		if _, err := tx.Exec(statement, args...); err != nil {
			return err
		}
	}
	return nil
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// query scans every row of a result.
func query[T any](db querier, scan func(*sql.Rows) (T, error), text string, args ...any) ([]T, error) {
	rows, err := db.Query(text, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		value, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, rows.Err()
}

func scanValue[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

// moment stores a time as microseconds, and the zero time as NULL.
type moment struct{ *time.Time }

func (m moment) Scan(value any) error {
	if micros, set := value.(int64); set {
		*m.Time = time.UnixMicro(micros)
	}
	return nil
}

func micros(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMicro(), Valid: !t.IsZero()}
}
