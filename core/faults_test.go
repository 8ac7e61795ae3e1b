package core_test

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"muster/core"
	"muster/core/check"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/llm/llmtest"
	"muster/core/permit"
	"muster/core/tools"
	"muster/core/tools/files"
)

func TestAToolThatPanicsFailsOnlyItsCall(t *testing.T) {
	faulty := func(name string, prepare func() tools.Action) tools.Tool {
		return tools.Tool{Name: name, Concurrent: true, Prepare: func(*tools.Workspace, tools.Args) (tools.Action, error) { return prepare(), nil }}
	}
	core.UseTools(t,
		faulty("prepare", func() tools.Action { panic("broken") }),
		faulty("preview", func() tools.Action { return tools.Action{Preview: func() (string, error) { panic("broken") }} }),
		faulty("run", func() tools.Action {
			return tools.Action{Run: func(context.Context, tools.Gate) (string, error) { panic("broken") }}
		}))
	all := []llm.Call{call("prepare"), call("preview"), call("run")}
	r := newRig(t, permit.All, script{"Lead": {use(append(all, task("general", "Work"))...), say("Done.")}, "Work": {use(all...), say("Report.")}})
	check.Equal(t, "answer", r.run("Lead").Answer, "Done.")
	const failed = "prepare:failed preview:failed run:failed"
	check.Equal(t, "trace", r.shape(), "main[gen "+failed+" task[general#1[gen "+failed+" gen]] gen]")
	for i, result := range r.model.Results("Work") {
		check.Contains(t, result, all[i].Name+" crashed in faults_test.go:", "broken", "a bug in Muster")
	}
}

func TestAProviderThatPanicsFailsOnlyItsAgent(t *testing.T) {
	crash := func(_ context.Context, _ llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
		onDelta(llm.Delta{Text: "Halfway"})
		panic("broken")
	}
	r := newRig(t, permit.All, script{
		"Lead": {use(task("general", "One"), task("general", "Two")), crash, say("Going on.")}, "One": {crash}, "Two": {say("Report.")},
	})
	result := r.run("Lead")
	check.Contains(t, result.Problem, "the provider crashed", "broken")
	check.Equal(t, "requests", result.Total.Requests, 4)
	stored, err := r.db.Record(r.id)
	r.check(err)
	check.Equal(t, "trace", shapeOf(stored.Last()), "main:failed[gen task:failed[general#1:failed[gen:failed]] task[general#2[gen]] gen:failed]")
	check.Equal(t, "what had come", stored.Last().Made(), "Halfway")
	check.Equal(t, "the next turn, on the one slot", r.run("More").Answer, "Going on.")
}

// crashing panics in all that is not a request.
type crashing struct{ llm.Provider }

func (crashing) Close() {}

func TestAProviderThatPanicsBeforeAnyRequestFailsTheTurn(t *testing.T) {
	r := newRig(t, permit.All, nil)
	r.Close()
	r.Engine = core.New(core.Options{Store: r.db, Home: r.home, Connect: func(config.Provider) llm.Provider { return crashing{} }})
	for _, c := range [][2]string{{"any", "Hello"}, {"any", "/workflow research Hello"}, {"any", "/compact"}, {"", "Hello"}} {
		r.settings.Model = c[0]
		check.Contains(t, r.run(c[1]).Problem, "the provider crashed")
	}
}

func TestAReplyOfEndlessPiecesIsEnded(t *testing.T) {
	endless := func(ctx context.Context, _ llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
		for ctx.Err() == nil {
			onDelta(llm.Delta{Calling: true})
		}
		return llm.Reply{}, ctx.Err()
	}
	r := newRig(t, permit.All, script{"Go": {endless, say("Going on.")}})
	check.Contains(t, r.run("Go").Problem, "the reply did not end")
	check.Equal(t, "the next turn", r.run("More").Answer, "Going on.")
}

func TestAHugePromptIsRefusedBeforeItIsSaved(t *testing.T) {
	r := newRig(t, permit.All, nil)
	_, err := r.Start(core.Turn{ConversationID: r.id, Project: r.project, Prompt: strings.Repeat("x", 9<<20), Settings: r.settings, Team: r.team})
	check.Contains(t, fmt.Sprint(err), "9 MB", "the limit is 8 MB")
	_, err = r.db.Conversation(r.id)
	check.Contains(t, fmt.Sprint(err), "not found")
}

func TestACrashBetweenRecordingAChangeAndMakingIt(t *testing.T) {
	r := newRig(t, permit.All, script{"Go": {use(call("edit_file", "path", "a", "old_text", "one", "new_text", "two")), llmtest.Hang("Next")}})
	r.write("a", "one")
	ended := r.start("Go")
	r.await("the edit", func() bool { return r.named("edit_file").Status == core.Done })
	now, err := files.Load(filepath.Join(r.project, "a"))
	r.check(err)
	next := files.State{Exists: true, Content: []byte("three"), Mode: now.Mode}
	r.check(r.db.SaveChanges([]core.Change{
		{TraceID: r.trace().ID, Change: files.Change{Path: filepath.Join(r.project, "a"), Before: now, After: next}},
		{TraceID: r.trace().ID, Change: files.Change{Path: filepath.Join(r.project, "new", "b"), After: next, NewDir: filepath.Join(r.project, "new")}},
	}))
	r.write(fmt.Sprintf("new/.muster-%08x-LEFTOVER.tmp", crc32.ChecksumIEEE([]byte("b"))), "thr")
	r.check(os.RemoveAll(filepath.Join(r.home.DataDir, "running"))) // to a reader, its process has ended

	_, err = r.db.Record(r.id)
	r.check(err)
	entries, err := os.ReadDir(r.project)
	r.check(err)
	check.Equal(t, "the project", fmt.Sprint(entries), "[- a]")
	changed, err := r.Changes(r.trace().ID)
	r.check(err)
	check.Equal(t, "what undo offers", fmt.Sprintln(changed[0].Standing, string(changed[0].After.Content), changed[1].Standing),
		fmt.Sprintln(core.Undoable, "two", core.AlreadyBack))
	r.Stop(r.trace().ID)
	r.finish(ended)
}

func TestOnlyTheLatestConversationsKeepWhatTheyHaveRead(t *testing.T) {
	replace := func(content string) llmtest.Step { return use(call("write_file", "path", "a", "content", content)) }
	lines := script{"First": {replace("one"), say("ok"), replace("two"), say("ok"), replace("three"), say("ok")}}
	for range 2 * core.MaxIdleWorkplaces {
		lines["Other"] = append(lines["Other"], say("ok"))
	}
	r := newRig(t, permit.All, lines)
	first := r.id
	r.run("First")
	for _, others := range []int{core.MaxIdleWorkplaces - 1, core.MaxIdleWorkplaces} {
		for range others {
			r.id = core.NewID()
			r.run("Other")
		}
		r.id = first
		r.run("Again")
		check.Equal(t, fmt.Sprint("the file after ", others, " other conversations"), r.read("a"), "two")
	}
	check.Contains(t, r.model.Results("First")[2], "Read it first")
}
