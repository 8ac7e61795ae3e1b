package core_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"muster/core"
	"muster/core/check"
	"muster/core/llm/llmtest"
	"muster/core/permit"
)

func (r *rig) git(args ...string) {
	r.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...)
	command.Dir = r.project
	output, err := command.CombinedOutput()
	if err != nil {
		r.Fatalf("git %v: %v\n%s", args, err, output)
	}
}

func (r *rig) commitAll() {
	r.git("init", "-q")
	r.git("add", "-A")
	r.git("commit", "-qm", "all", "--allow-empty")
}

// tree is every path in a folder of the project, with its mode and content.
func (r *rig) tree(dir string) map[string]string {
	tree := map[string]string{}
	r.check(filepath.WalkDir(filepath.Join(r.project, dir), func(path string, _ fs.DirEntry, err error) error {
		info, statErr := os.Lstat(path)
		r.check(statErr)
		content, _ := os.ReadFile(path) // a folder has none
		tree[path] = fmt.Sprintf("%v %q", info.Mode(), content)
		return err
	}))
	return tree
}

func (r *rig) changes(traceID string) (changed []core.ChangedFile, summary string) {
	r.Helper()
	changed, err := r.Changes(traceID)
	r.check(err)
	names := []string{"undoable", "back", "others", "observed", "unreachable"}
	for _, file := range changed {
		summary += fmt.Sprintf("%s:%s ", strings.TrimPrefix(file.Path, r.project+"/"), names[file.Standing])
	}
	return changed, strings.TrimSpace(summary)
}

func (r *rig) undo(traceID string, standings ...core.Standing) core.Result {
	r.Helper()
	changed, _ := r.changes(traceID)
	trace, err := r.db.Span(traceID)
	r.check(err)
	result, err := r.Undo(r.record.Conversation, trace, core.WithStanding(changed, standings...))
	r.check(err)
	check.Equal(r.T, "problem", result.Problem, "")
	return result
}

func TestUndoLeavesGitAndTheUsersFilesAlone(t *testing.T) {
	r := newRig(t, permit.Auto, script{
		"go":   {use(task("general", "edit")), say("ok"), say("I see."), say("Again.")},
		"edit": {use(call("edit_file", "path", "a.txt", "old_text", "old", "new_text", "new")), say("done")},
	})
	r.write("a.txt", "old\n")
	r.commitAll()
	turn := r.run("go")
	r.write("b.txt", "mine\n")
	r.commitAll()
	gitState := r.tree(".git")
	r.shut()
	r.open()

	changed, _ := r.changes(turn.TraceID)
	check.Equal(t, "who changed it", strings.Join(changed[0].Agents, " "), "general#1")
	undone := r.undo(turn.TraceID, core.Undoable)
	check.Equal(t, "files", r.read("a.txt")+r.read("b.txt"), "old\nmine\n")
	check.Equal(t, "git's state is the same", maps.Equal(r.tree(".git"), gitState), true)
	r.run("next")
	history := r.model.Requests("go")[2].Messages
	check.Contains(t, history[len(history)-2].Text, "took back", "a.txt")

	r.undo(undone.TraceID, core.Undoable)
	check.Equal(t, "after undoing the undo", r.read("a.txt"), "new\n")
	r.run("last")
	history = r.model.Requests("go")[3].Messages
	check.Contains(t, history[len(history)-2].Text, "restored the changes", "a.txt")
}

func TestUndoKnowsWhenOthersHadAHand(t *testing.T) {
	release := make(chan struct{})
	r := newRig(t, permit.All, script{"go": {
		use(write("after"), write("between"), write("clean")),
		llmtest.After(release, use(call("edit_file", "path", "between", "old_text", "new", "new_text", "newer"))),
		say("ok"),
	}})
	ended := r.start("go")
	r.await("the writes", func() bool { return len(r.record.Traces) > 0 && r.trace().Count(core.GenerationSpan) == 2 })
	r.write("between", "new\nthe user's\n")
	close(release)
	turn := r.finish(ended)
	r.write("after", "the user's\n")
	changed, summary := r.changes(turn.TraceID)
	check.Equal(t, "standing", summary, "after:others between:others clean:undoable")

	r.write("clean", "changed after the list was made\n")
	undone, err := r.Undo(r.record.Conversation, r.trace().Span, changed)
	r.check(err)
	check.Contains(t, undone.Problem, "clean was not put back")
	check.Equal(t, "files", r.read("after")+r.read("clean"), "<none>changed after the list was made\n")
	r.undo(undone.TraceID, core.Undoable)
	check.Equal(t, "the user's text is back", r.read("after"), "the user's\n")
}

func TestFilesThatChangeDuringACommandAreListed(t *testing.T) {
	r := newRig(t, permit.All, script{"go": {use(write("by-tool"), call("bash", "command",
		"for f in clean dirty loose crlf.bat .env; do echo more >> $f; done; rm gone; chmod +x script; echo > fresh; touch same; : > .gitignore",
	)), say("ok")}})
	r.write("sub/.gitattributes", "*.bat text eol=crlf\n")
	r.write("sub/.gitignore", "build/\n")
	for _, name := range strings.Fields("clean dirty gone script same crlf.bat build/out .env") {
		r.write("sub/"+name, name+"\r\n")
	}
	r.commitAll()
	r.project = filepath.Join(r.project, "sub") // a project need not be the repository's root
	r.write("dirty", "uncommitted\n")
	r.write("loose", "untracked\n")
	before := r.tree(".")

	turn := r.run("go")
	_, summary := r.changes(turn.TraceID)
	check.Equal(t, "standing", summary, ".gitignore:observed by-tool:undoable clean:observed crlf.bat:observed dirty:observed fresh:observed gone:observed loose:observed script:observed")
	r.undo(turn.TraceID, core.Undoable, core.OnlyObserved)
	r.write(".env", ".env\r\n") // secrets are not copied into the history
	if after := r.tree("."); !maps.Equal(after, before) {
		t.Errorf("after undo:\n%v\nbefore:\n%v", after, before)
	}
}

func TestUndoRestoresTheExactTree(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b.sh", "old/c", "new/d", "new/deep/e", "old/new/f"})
	texts := rapid.SampledFrom([]string{"", "x", "x\r\ny\r\n", "\uFEFFx\ny", "y\nx\n", "x \xe9\n"})
	check.Property(t, 30, func(rt *rapid.T) {
		var steps []llmtest.Step
		for range rapid.IntRange(1, 8).Draw(rt, "steps") {
			name, text := names.Draw(rt, "name"), strings.ToValidUTF8(texts.Draw(rt, "text"), "")
			if rapid.Bool().Draw(rt, "edit") {
				steps = append(steps, use(call("edit_file", "path", name, "old_text", "x", "new_text", text)))
			} else {
				steps = append(steps, use(call("read_file", "path", name), call("write_file", "path", name, "content", text)))
			}
		}
		r := newRig(t, permit.Auto, script{"go": append(steps, say("ok"))})
		for _, name := range []string{"a", "b.sh", "old/c"} {
			r.write(name, texts.Draw(rt, "content"))
		}
		r.check(os.Chmod(filepath.Join(r.project, "b.sh"), 0o750))
		before := r.tree(".")
		turn := r.run("go")
		after := r.tree(".")
		undone := r.undo(turn.TraceID, core.Undoable)
		if got := r.tree("."); !maps.Equal(got, before) {
			rt.Fatalf("undo gave\n%v\nwant\n%v", got, before)
		}
		r.undo(undone.TraceID, core.Undoable)
		if got := r.tree("."); !maps.Equal(got, after) {
			rt.Fatalf("redo gave\n%v\nwant\n%v", got, after)
		}
	})
}
