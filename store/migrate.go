package store

import (
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
	"github.com/mattn/go-sqlite3"
)

// A database's user_version is the number of these that it has had, in the order of their names.
//
//go:embed migrations/*.sql
var migrations embed.FS

func (s *Store) migrate() error { return s.migrateTo(migrations) }

func (s *Store) migrateTo(source fs.FS) error {
	scripts, err := fs.Glob(source, "migrations/*.sql")
	if err != nil {
		return err
	}
	if version, err := s.version(len(scripts)); err != nil || version == len(scripts) {
		return err
	}
	// Switching to WAL fails instead of waiting when two processes try it at once.
	lock := flock.New(s.path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	version, err := s.version(len(scripts))
	switch {
	case err != nil || version == len(scripts):
		return err
	case version == 0:
		_, err = s.writes.Exec("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
	default:
		err = s.backUp(fmt.Sprintf("%s.v%d.backup", s.path, version))
	}
	if err != nil {
		return err
	}
	return s.write(func(tx *sql.Tx) error {
		for _, name := range scripts[version:] {
			script, err := fs.ReadFile(source, name)
			if err == nil {
				_, err = tx.Exec(string(script))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		_, err := tx.Exec(fmt.Sprintf("PRAGMA user_version = %d", len(scripts)))
		return err
	})
}

func (s *Store) version(known int) (version int, err error) {
	var empty, ours bool
	ask := func(db *sql.DB) error {
		return db.QueryRow(`
			SELECT user_version, NOT EXISTS (SELECT 1 FROM sqlite_schema), (SELECT count(*) = 2 FROM sqlite_schema WHERE name IN ('ledger', 'spans'))
			FROM pragma_user_version`).Scan(&version, &empty, &ours)
	}
	// A reader cannot change the file. Nor can it roll back the journal of a crash while the file was made.
	err = ask(s.reads)
	if failure, _ := errors.AsType[sqlite3.Error](err); failure.ExtendedCode == sqlite3.ErrReadonlyRollback {
		err = ask(s.writes)
	}
	switch {
	case err != nil || empty && version == 0:
	case !ours || version <= 0:
		err = fault{s.path, "belongs to another program", errors.New("its tables are not Muster's"), "It was left as it is. Move it away, or set MUSTER_HOME"}
	case version > known:
		err = fault{s.path, "is from a newer version", fmt.Errorf("it has format %d, and this one knows up to %d", version, known), "It was left as it is. Update Muster"}
	}
	return version, err
}

// checkLength finds the damage that SQLite would take for a new file or fill up with zeros.
// It would also delete the log of a file that is empty.
func checkLength(path string) error {
	const smallestPage = 512
	length := func(path string) int64 {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
		return 0
	}
	// In this order, because a process that makes the file fills it before it begins a log.
	switch log, file := length(path+"-wal"), length(path); {
	case log > 0 && file == 0:
		return damaged(path, errors.New("it is empty or missing, and its -wal file is not"))
	case log == 0 && file%smallestPage != 0:
		return damaged(path, errors.New("it ends in the middle of a page"))
	}
	return nil
}

// backUp replaces an earlier backup only with a whole one.
func (s *Store) backUp(path string) error {
	partial := path + ".partial"
	defer func() { _ = os.Remove(partial) }() // it is gone if all went well
	// SQLite fills an empty file, which is the way to choose its mode.
	if err := os.WriteFile(partial, nil, 0o600); err != nil {
		return err
	}
	if _, err := s.writes.Exec("VACUUM INTO ?", partial); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
