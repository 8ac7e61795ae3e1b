// Package store keeps conversations, traces, the ledger and undo data in one SQLite file,
// which any number of Muster processes may share. It is safe for concurrent use.
package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

// ErrNotFound is wrapped by the error for an id that the database does not hold.
var ErrNotFound = errors.New("not found")

// busyTimeout is how many milliseconds a statement waits for another process.
const busyTimeout = "30000"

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
	address := "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?_busy_timeout=" + busyTimeout + "&_foreign_keys=on&_stmt_cache_size=32"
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
