package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"muster/core/check"
	. "muster/core/llm/llmtest"
	"muster/store"
)

func TestEightRunsShareTheDatabaseWithAWindow(t *testing.T) {
	const runs, steps = 8, 10
	script := Script{"old": slices.Repeat([]Step{Say(padding[:2000])}, runs)}
	for i := range runs {
		job := fmt.Sprint("job", i)
		script[fmt.Sprint("run", i)] = []Step{Use(Task("general", job)), Say("ok")}
		for step := range steps {
			script[job] = append(script[job], Use(Call("write_file", "path", fmt.Sprint(job, "/", step), "content", "x")))
		}
		script[job] = append(script[job], Say("ok"))
	}
	model := New(script)
	u := newUser(t, model.Serve(t))
	db, err := store.Open(filepath.Join(u.home, "muster", "muster.db"))
	u.check(err)
	first, err := db.Conversation(decode[run](u, 0, "run", "old").ConversationID)
	u.check(err)
	old := decode[span](u, 0, "trace").ID

	ctx, stop := context.WithCancel(t.Context())
	var window, all sync.WaitGroup
	window.Go(func() {
		for ctx.Err() == nil {
			if err := browse(t.Context(), db, u.project, func() (string, error) { return db.Fork(first, old, "a fork") }); err != nil {
				t.Errorf("the window: %v", err)
				return
			}
		}
		check.Equal(t, "deleting", db.Delete(first.ID), nil)
	})
	for i := range runs {
		all.Go(func() {
			if output, err := u.command("run", "--approve", "all", fmt.Sprint("run", i)).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	all.Wait()
	stop()
	window.Wait()
	u.check(db.Close())

	u.checkDatabase()
	check.Equal(t, "requests", ask[int](u, "SELECT sum(requests) FROM ledger"), 1+runs*(steps+3))
	check.Equal(t, "spans that are not done", ask[int](u, "SELECT count(*) FROM spans WHERE status != 'done'"), 0)
	check.Equal(t, "changes", ask[int](u, "SELECT count(*) FROM changes"), runs*steps)
}

// browse does what a window can do to the database: index, search, read each conversation, make one and delete it.
func browse(ctx context.Context, db *store.Store, project string, makeOne func() (string, error)) error {
	_, searchErr := db.Conversations(ctx, project, "job", 100)
	conversations, err := db.Conversations(ctx, project, "", 100)
	for _, conversation := range conversations {
		_, readErr := db.Record(conversation.ID)
		err = errors.Join(err, readErr)
	}
	id, makeErr := makeOne()
	return errors.Join(searchErr, err, makeErr, db.Index(ctx), db.Delete(id))
}

func TestADatabaseThatCannotBeUsedIsLeftAlone(t *testing.T) {
	donor := newUser(t, New(Script{"": {Say(padding)}}).Serve(t))
	conversation := decode[run](donor, 0, "run", "Hello").ConversationID
	const page = 4096
	good := donor.read("muster/muster.db")
	middle := (ask[int](donor, "SELECT rootpage FROM sqlite_schema WHERE name = 'messages'") - 1) * page
	// made returns the files of a database that a program has changed and still has open.
	made := func(start, statements string) (file, log string) {
		dir := check.Dir(t)
		check.Write(t, dir, "db", start)
		db, err := sql.Open("sqlite3", filepath.Join(dir, "db"))
		check.OK(t, err)
		_, err = db.Exec(statements)
		check.OK(t, err)
		defer func() { check.OK(t, db.Close()) }()
		return check.Read(dir, "db"), check.Read(dir, "db-wal")
	}
	_, newerLog := made(good, "PRAGMA user_version = 999")
	_, renamedLog := made(good, "UPDATE conversations SET title = 'renamed'")
	foreign, _ := made("", "CREATE TABLE recipes (name)")
	versioned, _ := made("", "CREATE TABLE recipes (name); PRAGMA user_version = 1")

	for name, c := range map[string]struct{ file, log, says string }{
		"no database":           {strings.Repeat("not a database ", 512), "", "damaged"},
		"one byte":              {"S", "", "damaged"},
		"truncated":             {good[:len(good)/page/2*page], "", "damaged"},
		"truncated in a page":   {good[:len(good)-100], "", "damaged"},
		"empty beside its log":  {"", renamedLog, "damaged"},
		"damaged in the middle": {good[:middle] + strings.Repeat("\xAA", page) + good[middle+page:], renamedLog, "damaged"},
		"newer, in its log":     {good, newerLog, "Update Muster"},
		"foreign":               {foreign, "", "another program"},
		"foreign with version":  {versioned, "", "another program"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, donor.server)
			u.write("muster/muster.db", c.file)
			if c.log != "" {
				u.write("muster/muster.db-wal", c.log)
			}
			path := filepath.Join(u.home, "muster", "muster.db")
			got := u.muster("run", "--continue", conversation, "More")
			check.Contains(t, got.stderr, path, c.says)
			check.Equal(t, "exit code", got.code, 1)
			check.Equal(t, "the file is unchanged", u.read("muster/muster.db") == c.file, true)
			check.Equal(t, "its log is unchanged", c.log == "" || u.read("muster/muster.db-wal") == c.log, true)

			u.check(errors.Join(os.Remove(path), os.RemoveAll(path+"-wal")))
			u.expect(args("costs --json"), 0, "[]")
		})
	}
}
