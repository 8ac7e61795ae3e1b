package store

import (
	"crypto/sha256"
	"database/sql"

	"muster/core"
)

// Grants lists the standing grants that hold in a conversation, its project's included.
func (s *Store) Grants(project, conversationID string) ([]core.Grant, error) {
	return query(s.reads, func(rows *sql.Rows) (g core.Grant, err error) {
		err = rows.Scan(&g.Project, &g.ConversationID, &g.Kind, &g.Value)
		return g, err
	}, `SELECT project, conversation_id, kind, value FROM grants WHERE project = ? AND conversation_id IN ('', ?)`, project, conversationID)
}

// AddGrant saves a standing grant.
func (s *Store) AddGrant(g core.Grant) error {
	_, err := s.writes.Exec(`INSERT OR IGNORE INTO grants VALUES (?, ?, ?, ?)`, g.Project, g.ConversationID, g.Kind, g.Value)
	return err
}

// RevokeGrant removes one. Running turns see that at their next call.
func (s *Store) RevokeGrant(g core.Grant) error {
	_, err := s.writes.Exec(`DELETE FROM grants WHERE (project, conversation_id, kind, value) = (?, ?, ?, ?)`, g.Project, g.ConversationID, g.Kind, g.Value)
	return err
}

// Trust vouches for exactly this content of a project's file.
func (s *Store) Trust(file string, content []byte) error {
	hash := sha256.Sum256(content)
	_, err := s.writes.Exec(`INSERT OR REPLACE INTO trusted VALUES (?, ?)`, file, hash[:])
	return err
}

// IsTrusted is false also when that cannot be found out.
func (s *Store) IsTrusted(file string, content []byte) (trusted bool) {
	hash := sha256.Sum256(content)
	err := s.reads.QueryRow(`SELECT hash = ? FROM trusted WHERE file = ?`, hash[:], file).Scan(&trusted)
	return trusted && err == nil
}
