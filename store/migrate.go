package store

import (
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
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
	if err := s.writes.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return 0, fmt.Errorf("%w. Restore it from a backup, or move it away to start afresh", err)
	}
	if version > known {
		return 0, fmt.Errorf("it has format %d, and this Muster knows up to %d. Update Muster", version, known)
	}
	return version, nil
}

func (s *Store) backUp(path string) error {
	// SQLite fills an empty file, which is the way to choose its mode.
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	_, err := s.writes.Exec("VACUUM INTO ?", path)
	return err
}
