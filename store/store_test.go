package store

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"muster/core"
	"muster/core/check"
	"muster/core/llm"
)

func openIn(t *testing.T, dir string) *Store {
	s, err := Open(filepath.Join(dir, "muster.db"))
	check.OK(t, err)
	t.Cleanup(func() { check.OK(t, s.Close()) })
	return s
}

// begin starts a trace with one generation, which has used ten tokens.
func begin(t *testing.T, s *Store, conversation string, started time.Time) (generation core.Span) {
	root := core.Span{ID: core.NewID(), ConversationID: conversation, Kind: core.TraceSpan, Status: core.Running, Started: started}
	root.TraceID = root.ID
	_, err := s.Begin(core.Conversation{ID: conversation, Project: "/p", Updated: started}, root)
	check.OK(t, err)
	generation = root
	generation.ID, generation.ParentID, generation.Kind = core.NewID(), root.ID, core.GenerationSpan
	generation.Usage = core.Usage{Requests: 1, Tokens: llm.Tokens{Output: 10}, Cost: 7}
	s.Save(generation)
	return generation
}

func count(t *testing.T, s *Store, query string) (n int) {
	check.OK(t, s.Flush())
	check.OK(t, s.reads.QueryRow(query).Scan(&n))
	return n
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(check.Dir(t), "odd ?#% name")
	begin(t, openIn(t, dir), "c", time.Now())
	seen := 0
	check.OK(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		seen++
		check.Equal(t, "others' rights to "+path, info.Mode().Perm()&0o077, 0)
		return err
	}))
	check.Equal(t, "the folder, the database and its side files were looked at", seen >= 4, true)
}

func TestChunksAreNeverRows(t *testing.T) {
	s := openIn(t, check.Dir(t))
	generation := begin(t, s, "c", time.Now())
	for i := range 10_000 {
		if s.Save(core.Streamed{SpanID: generation.ID, Text: "x"}); i == 4999 {
			check.Equal(t, "text kept against a crash", count(t, s, "SELECT sum(length(streamed_text)) FROM spans"), 5000)
		}
	}
	s.Save(core.Message{ConversationID: "c", SpanID: generation.ID, Message: llm.Message{Role: llm.Assistant, Text: strings.Repeat("x", 10_000)}})
	check.Equal(t, "messages", count(t, s, "SELECT count(*) FROM messages"), 1)
	check.Equal(t, "text kept twice", count(t, s, "SELECT sum(length(streamed_text)) FROM spans"), 0)
}

func TestOnlyATraceWhoseProcessIsGoneIsInterrupted(t *testing.T) {
	dir := check.Dir(t)
	runner, reader := openIn(t, dir), openIn(t, dir)
	begin(t, runner, "c", time.Now())
	check.OK(t, runner.Flush())
	status := func() string {
		record, err := reader.Record("c")
		check.OK(t, err)
		return fmt.Sprint(record.Traces[0].Status, " ", record.Traces[0].Children[0].Status)
	}
	check.Equal(t, "while its process lives", status(), "running running")
	check.OK(t, runner.owner.lock.Unlock())
	check.Equal(t, "once it is gone", status(), "interrupted interrupted")
}

func TestSpendOutlivesItsConversation(t *testing.T) {
	s := openIn(t, check.Dir(t))
	begin(t, s, "c", time.Now())
	check.OK(t, s.Flush())
	_, err := s.writes.Exec("DELETE FROM conversations")
	check.OK(t, err)
	check.Equal(t, "spans", count(t, s, "SELECT count(*) FROM spans"), 0)
	costs, err := s.Costs(CostQuery{By: "project"})
	check.OK(t, err)
	check.Equal(t, "spend", costs.Costs[0].Total.Usage, core.Usage{Requests: 1, Tokens: llm.Tokens{Output: 10}, Cost: 7})
}

func TestDaysAreTheUsersOwn(t *testing.T) {
	s := openIn(t, check.Dir(t))
	kathmandu := time.FixedZone("", 5*3600+45*60)
	midnight := time.Date(2027, 1, 2, 0, 0, 0, 0, kathmandu)
	for i, offset := range []time.Duration{-time.Microsecond, 0, 23 * time.Hour} {
		begin(t, s, fmt.Sprint(i), midnight.Add(offset))
	}
	check.OK(t, s.Flush())
	days := func(q CostQuery) (text string) {
		q.By, q.Zone = "day", kathmandu
		costs, err := s.Costs(q)
		check.OK(t, err)
		for _, cost := range costs.Costs {
			text += fmt.Sprint(cost.Key, ":", cost.Total.Requests, " ")
		}
		return text
	}
	check.Equal(t, "all", days(CostQuery{}), "2027-01-01:1 2027-01-02:2 ")
	check.Equal(t, "since", days(CostQuery{Period: Period{Since: midnight}}), "2027-01-02:2 ")
	check.Equal(t, "until", days(CostQuery{Period: Period{Until: midnight}}), "2027-01-01:1 ")
	check.Equal(t, "another project", days(CostQuery{Project: "' OR 1 --"}), "")
}

func TestADatabaseThatCannotBeReadIsLeftAlone(t *testing.T) {
	newer := check.Dir(t)
	s, err := Open(filepath.Join(newer, "muster.db"))
	check.OK(t, err)
	_, err = s.writes.Exec("PRAGMA user_version = 999")
	check.OK(t, err)
	check.OK(t, s.Close())
	damaged := check.Dir(t)
	check.Write(t, damaged, "muster.db", strings.Repeat("not a database ", 100))

	for dir, says := range map[string]string{newer: "Update Muster", damaged: "is damaged"} {
		before := check.Read(dir, "muster.db")
		_, err := Open(filepath.Join(dir, "muster.db"))
		check.Contains(t, fmt.Sprint(err), dir, says)
		check.Equal(t, "the file is unchanged", check.Read(dir, "muster.db") == before, true)
	}
}

func TestAMigrationIsBackedUpAndAllOrNothing(t *testing.T) {
	dir := check.Dir(t)
	s := openIn(t, dir)
	begin(t, s, "c", time.Now())
	later := fstest.MapFS{"migrations/001.sql": {}, "migrations/002.sql": {Data: []byte("DELETE FROM conversations; nonsense")}}
	check.Contains(t, fmt.Sprint(s.migrateTo(later)), "002.sql")
	check.Equal(t, "conversations after a failed one", count(t, s, "SELECT count(*) FROM conversations"), 1)

	later["migrations/002.sql"].Data = []byte("DELETE FROM conversations")
	check.OK(t, s.migrateTo(later))
	check.Equal(t, "version", count(t, s, "PRAGMA user_version"), 2)
	restored := check.Dir(t)
	check.OK(t, os.Rename(filepath.Join(dir, "muster.db.v1.backup"), filepath.Join(restored, "muster.db")))
	check.Equal(t, "conversations in the backup", count(t, openIn(t, restored), "SELECT count(*) FROM conversations"), 1)
}

func TestTrustIsForOneContent(t *testing.T) {
	s := openIn(t, check.Dir(t))
	check.OK(t, s.Trust("/p/.mcp.json", []byte("one")))
	check.Equal(t, "the same, changed, elsewhere",
		fmt.Sprint(s.IsTrusted("/p/.mcp.json", []byte("one")), s.IsTrusted("/p/.mcp.json", []byte("two")), s.IsTrusted("/q/.mcp.json", []byte("one"))), "true false false")
}

func TestWhatAFullDiskHeldUpIsSavedOnceThereIsRoom(t *testing.T) {
	s := openIn(t, check.Dir(t))
	generation := begin(t, s, "c", time.Now())
	allow := func(pages int) {
		_, err := s.writes.Exec(fmt.Sprint("PRAGMA max_page_count = ", pages))
		check.OK(t, err)
	}
	allow(count(t, s, "PRAGMA page_count"))
	s.Save(core.Message{SpanID: generation.ID, Message: llm.Message{Role: llm.Assistant, Text: strings.Repeat("x", 100_000)}})
	check.Contains(t, fmt.Sprint(s.Flush()), s.path, "the disk is full", "Free some space")
	_, err := s.Record("c")
	check.OK(t, err)
	allow(1 << 20)
	check.Equal(t, "text", count(t, s, "SELECT sum(length(text)) FROM messages"), 100_000)
	check.Equal(t, "requests", count(t, s, "SELECT sum(requests) FROM spend"), 1)
}

func TestAnEventOfADeletedTraceHoldsUpNoOther(t *testing.T) {
	s := openIn(t, check.Dir(t))
	orphan := begin(t, s, "gone", time.Now())
	check.OK(t, s.Flush())
	_, err := s.writes.Exec("DELETE FROM conversations")
	check.OK(t, err)
	s.Save(orphan)
	s.Save(core.Message{SpanID: orphan.ID})
	begin(t, s, "c", time.Now())
	check.Equal(t, "spans", count(t, s, "SELECT count(*) FROM spans"), 2)
}

func TestNothingIsWrittenOnceDamageIsMet(t *testing.T) {
	dir := check.Dir(t)
	s, err := Open(filepath.Join(dir, "muster.db"))
	check.OK(t, err)
	begin(t, s, "c", time.Now())
	page := count(t, s, "SELECT rootpage - 1 FROM sqlite_schema WHERE name = 'spans'") * 4096
	check.OK(t, s.Close())
	content := []byte(check.Read(dir, "muster.db"))
	clear(content[page : page+4096])
	check.Write(t, dir, "muster.db", string(content))

	s, err = Open(s.path)
	check.OK(t, err)
	check.OK(t, s.Rename("c", "before it is met"))
	_, err = s.Record("c")
	check.Contains(t, fmt.Sprint(err), s.path, "is damaged")
	check.Contains(t, fmt.Sprint(s.Rename("c", "after")), s.path, "is damaged")
	conversation, err := s.Conversation("c")
	check.OK(t, err)
	check.Equal(t, "what can still be read", conversation.Title, "before it is met")
	check.OK(t, s.Close())
	check.Equal(t, "the file is unchanged", check.Read(dir, "muster.db") == string(content), true)
}

func TestThereIsNoMigrationWithoutABackup(t *testing.T) {
	dir := check.Dir(t)
	s := openIn(t, dir)
	check.Write(t, dir, "muster.db.v1.backup", "an earlier one")
	check.Write(t, dir, "muster.db.v1.backup.partial/in-the-way", "")
	later := fstest.MapFS{"migrations/001.sql": {}, "migrations/002.sql": {}}
	check.Contains(t, fmt.Sprint(s.migrateTo(later)), "backup")
	check.Equal(t, "version", count(t, s, "PRAGMA user_version"), 1)
	check.Equal(t, "the backup", check.Read(dir, "muster.db.v1.backup"), "an earlier one")
}

func TestACrashWhileTheFileIsMade(t *testing.T) {
	making, crashed := check.Dir(t), check.Dir(t)
	db, err := sql.Open("sqlite3", filepath.Join(making, "muster.db"))
	check.OK(t, err)
	// With so small a cache, the transaction reaches the file before it ends.
	_, err = db.Exec("PRAGMA cache_size = 1; BEGIN; CREATE TABLE half AS SELECT zeroblob(100000)")
	check.OK(t, err)
	for _, name := range []string{"muster.db", "muster.db-journal"} {
		check.Write(t, crashed, name, check.Read(making, name))
	}
	check.OK(t, db.Close())
	check.Equal(t, "the file had been written to", check.Read(crashed, "muster.db") != "", true)
	check.Equal(t, "conversations", count(t, openIn(t, crashed), "SELECT count(*) FROM conversations"), 0)
}
