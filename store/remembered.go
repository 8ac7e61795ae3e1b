package store

import (
	"strings"
	"time"
)

// NoteProject puts a folder at the top of the recent ones.
func (s *Store) NoteProject(path string) error {
	_, err := s.writes.Exec(`INSERT OR REPLACE INTO projects (path, opened_at) VALUES (?, ?)`, path, micros(time.Now()))
	return err
}

// RecentProjects lists the folders last opened in the window or used by a headless run.
func (s *Store) RecentProjects(limit int) ([]string, error) {
	return query(s.reads, scanValue[string], `
		SELECT path FROM (SELECT path, opened_at FROM projects UNION ALL SELECT project, max(updated_at) FROM conversations GROUP BY project)
		GROUP BY path ORDER BY max(opened_at) DESC LIMIT ?`, limit)
}

// DraftKey is where to remember a conversation's draft, so that it is deleted with the conversation.
func DraftKey(owner string) string { return "draft:" + owner }

// AttachmentsKey is the same for the draft's attachments.
func AttachmentsKey(owner string) string { return "attachments:" + owner }

// Remember keeps a value for the window's next start. An empty one is forgotten.
func (s *Store) Remember(key, value string) (err error) {
	if value == "" {
		_, err = s.writes.Exec(`DELETE FROM remembered WHERE key = ?`, key)
	} else {
		_, err = s.writes.Exec(`INSERT OR REPLACE INTO remembered (key, value) VALUES (?, ?)`, key, value)
	}
	return err
}

// Recall returns what Remember kept, or "".
func (s *Store) Recall(key string) (string, error) {
	values, err := query(s.reads, scanValue[string], `SELECT value FROM remembered WHERE key = ?`, key)
	return strings.Join(values, ""), err
}
