package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"muster/core/check"
	"muster/core/llm"
	. "muster/core/llm/llmtest"
)

var kills = flag.Int("kills", 0, "kill Muster at this many points instead of a few, and also time the streamed text that is lost")

const editors, edits = 3, 6

// The padding makes a write long enough to be hit.
var (
	padding = strings.Repeat("a line that no edit touches\n", 4000)
	marker  = regexp.MustCompile(`mark-\d-\d\n`)
)

func mark(editor, version int) string { return fmt.Sprintf("mark-%d-%d\n", editor, version) }

// crew is a run in which some subagents edit files of their own and a shared one, while another talks.
type crew struct {
	*Model
	// fuse counts down with each request, and burnt is closed when it is at zero.
	fuse  atomic.Int32
	burnt chan struct{}

	mu sync.Mutex
	// spoken has the time of each word that the talker has streamed.
	spoken []time.Time
}

// crewRequests is how many are made before only the talker is left.
const crewRequests = 2 + editors*(edits+1)

func newCrew(fuse int) *crew {
	c := &crew{burnt: make(chan struct{})}
	c.fuse.Store(int32(fuse))
	script := Script{"Talk": {c.talk}}
	tasks := []llm.Call{Task("general", "Talk")}
	for editor := range editors {
		name := fmt.Sprint("editor", editor)
		tasks = append(tasks, Task("general", name))
		for version := range edits {
			edit := func(path string) llm.Call {
				return Call("edit_file", "path", path, "old_text", mark(editor, version), "new_text", mark(editor, version+1))
			}
			calls := []llm.Call{edit(name), edit("shared")}
			if version == editor {
				calls = append(calls, Call("write_file", "path", "new/"+name+"/notes", "content", mark(editor, 9)+padding))
			}
			script[name] = append(script[name], Reply(llm.Message{Text: "The next edit is this one.", Calls: calls}))
		}
		script[name] = append(script[name], Say("All are made."))
	}
	script["Lead"] = []Step{Use(tasks...), Say("Going on.")}
	for _, steps := range script {
		for i, step := range steps {
			steps[i] = func(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
				if c.fuse.Add(-1) == 0 {
					close(c.burnt)
				}
				return step(ctx, request, onDelta)
			}
		}
	}
	c.Model = New(script)
	return c
}

const word = "word "

func (c *crew) talk(ctx context.Context, _ llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		c.mu.Lock()
		c.spoken = append(c.spoken, time.Now())
		c.mu.Unlock()
		onDelta(llm.Delta{Text: word})
	}
	return llm.Reply{}, ctx.Err()
}

// lost is how old the first word was that a kill at this time took, with so many saved.
func (c *crew) lost(saved int, killed time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if saved >= len(c.spoken) {
		return 0
	}
	return killed.Sub(c.spoken[saved])
}

// tree returns all that is in the project, with a folder as "/".
func (u user) tree() map[string]string {
	entries := map[string]string{}
	u.check(filepath.WalkDir(u.project, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, u.project)
		if entries[name] = "/"; err == nil && !entry.IsDir() {
			entries[name] = check.Read(u.project, name)
		}
		return err
	}))
	return entries
}

// ask returns the one value of a query, past Muster's own code.
func ask[T any](u user, query string, args ...any) (value T) {
	u.Helper()
	db, err := sql.Open("sqlite3", "file:"+filepath.Join(u.home, "muster", "muster.db")+"?mode=ro")
	u.check(err)
	u.check(db.QueryRow(query, args...).Scan(&value))
	u.check(db.Close())
	return value
}

func (u user) checkDatabase() {
	u.Helper()
	check.Equal(u, "integrity", ask[string](u, "PRAGMA integrity_check"), "ok")
	check.Equal(u, "broken foreign keys", ask[int](u, "SELECT count(*) FROM pragma_foreign_key_check"), 0)
	const sums = "SELECT json_array(total(requests), total(input_tokens), total(cached_tokens), total(output_tokens), total(cost), total(estimated)) FROM "
	check.Equal(u, "spend against the ledger", ask[string](u, sums+"spend"), ask[string](u, sums+"ledger"))
	check.Equal(u, "traces against the ledger", ask[string](u, sums+"traces"),
		ask[string](u, sums+"ledger WHERE conversation_id IN (SELECT id FROM conversations)"))
}

func TestKilledAtAnyPoint(t *testing.T) {
	var mostLost time.Duration
	for point := range max(*kills, 4) {
		t.Run(fmt.Sprint(point), func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, uint64(point)))
			fuse, delay := 1+random.IntN(crewRequests), time.Duration(random.Int64N(int64(30*time.Millisecond)))
			if point%10 == 3 { // in a long reply, when no step is there to have the text saved
				fuse, delay = crewRequests, time.Second+20*delay
			}
			mostLost = max(mostLost, killAt(t, fuse, delay))
		})
	}
	t.Logf("at most %s of streamed text was lost", mostLost)
	if *kills > 0 && mostLost > time.Second {
		t.Error("that is more than a second")
	}
}

// killAt kills a run some time after one of its requests, and checks all that is promised.
func killAt(t *testing.T, fuse int, delay time.Duration) (lost time.Duration) {
	c := newCrew(fuse)
	u := newUser(t, c.Serve(t))
	u.write("muster/config.toml", "approve = \"auto\"\n[providers.ollama]\nparallel = 4\n[prices.\"ollama/scripted\"]\ninput = 1.0\noutput = 2.0\n")
	shared := ""
	for editor := range editors {
		u.write(fmt.Sprint("shop-api/editor", editor), mark(editor, 0)+padding)
		shared += mark(editor, 0)
	}
	u.write("shop-api/shared", shared+padding)
	original := u.tree()

	victim := u.command("run", "Lead")
	u.check(victim.Start())
	select {
	case <-c.burnt:
	case <-time.After(time.Minute):
		t.Error("the run did not get that far")
	}
	time.Sleep(delay)
	u.check(victim.Process.Kill())
	killed := time.Now()
	check.Contains(t, fmt.Sprint(victim.Wait()), "killed")

	check.Equal(t, "status", decode[span](u, 0, "trace").Status, "interrupted")
	u.checkDatabase()
	check.Equal(t, "spans left running", ask[int](u, "SELECT count(*) FROM spans WHERE status = 'running'"), 0)
	u.checkSteps(c.Model)
	changed := u.checkFiles(original)
	lost = c.lost(ask[int](u, "SELECT coalesce(max(length(streamed_text)), 0) FROM spans WHERE streamed_text LIKE 'word%'")/len(word), killed)

	if changed {
		u.expect(args("undo"), 0)
	}
	if now := u.tree(); !maps.Equal(now, original) {
		t.Errorf("undo did not bring the project back. It holds %v", slices.Sorted(maps.Keys(now)))
	}
	u.expect(args("run --continue", ask[string](u, "SELECT id FROM conversations"), "Go on"), 0, "Going on.")
	return lost
}

// paidReplies selects the model's replies that are saved as done, with their exact cost.
const paidReplies = `SELECT count(*) FROM messages m JOIN spans s ON s.id = m.span_id JOIN ledger l ON l.span_id = s.id
	WHERE s.status = 'done' AND l.cost > 0 AND l.output_tokens = 10 AND NOT l.estimated AND `

// checkSteps looks for each request that the server has seen, and for each step that was quoted in one.
func (u user) checkSteps(model *Model) {
	keys, _ := model.Order()
	if booked := ask[int](u, "SELECT total(requests) FROM ledger"); booked < len(keys) {
		u.Errorf("the server has seen %d requests, and the ledger has %d", len(keys), booked)
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		const inThread = "thread = (SELECT thread FROM messages WHERE task AND text = ?) AND position < ?"
		requests := model.Requests(key)
		sent := len(requests[len(requests)-1].Messages)
		check.Equal(u, "saved messages of "+key, ask[int](u, "SELECT count(*) FROM messages WHERE "+inThread, key, sent), sent)
		check.Equal(u, "paid steps of "+key, ask[int](u, paidReplies+inThread, key, sent), len(requests)-1)
	}
}

// checkFiles wants each file whole, and the step that wrote it saved.
func (u user) checkFiles(original map[string]string) (changed bool) {
	for name, content := range u.tree() {
		if content == "/" || content == original[name] {
			continue
		}
		changed = true
		if original[name] == "" && filepath.Base(name) != "notes" || marker.ReplaceAllString(content, "") != padding {
			u.Errorf("%s is left over or half written, with %d bytes", name, len(content))
		}
		for _, found := range marker.FindAllString(content, -1) {
			if !strings.Contains(original[name], found) && ask[int](u, paidReplies+"instr(calls, ?)", strings.TrimSpace(found)) == 0 {
				u.Errorf("%s has %q, and the step that wrote it is missing", name, found)
			}
		}
	}
	return changed
}
