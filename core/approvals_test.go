package core_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"muster/core"
	"muster/core/check"
	"muster/core/llm"
	"muster/core/llm/llmtest"
	"muster/core/permit"
)

func write(path string) llm.Call { return call("write_file", "path", path, "content", "new\n") }

func writers(count int) script {
	lines := script{}
	var tasks []llm.Call
	for i := range count {
		name := fmt.Sprint("file", i)
		tasks = append(tasks, task("general", name))
		lines[name] = []llmtest.Step{use(write(name)), say("done")}
	}
	lines["go"] = []llmtest.Step{use(tasks...), say("ok")}
	return lines
}

func TestSevenAskAtOnceOnOneSlotAndAreAnsweredInReverse(t *testing.T) {
	r := newRig(t, permit.AskFirst, writers(7))
	ended := r.start("go")
	r.asked(7)
	for _, approval := range slices.Backward(r.approvals) {
		i := int(approval.Title[len("file")] - '0') // they start at once, so any may be first
		check.Equal(t, "who asks", strings.Join(approval.Chain, " "), fmt.Sprint("main general#", i+1))
		r.check(r.Answer(approval.ID, []core.Choice{core.AllowOnce, core.Reject}[i%2], "not "+approval.Title))
		r.check(r.Answer(approval.ID, core.AllowInProject, "")) // too late to count
	}
	r.finish(ended)
	for i := range 7 {
		name := fmt.Sprint("file", i)
		check.Equal(t, name, r.read(name), []string{"new\n", "<none>"}[i%2])
		check.Contains(t, r.model.Results(name)[0], []string{"Created " + name, "Rejected: the user said no: not " + name}[i%2])
	}
	grants, err := r.db.Grants(r.project, r.id)
	r.check(err)
	check.Equal(t, "grants", len(grants), 0)
}

func TestAGrantOrAWiderModeSettlesThoseWaiting(t *testing.T) {
	for name, c := range map[string]struct {
		settle func(*rig)
		want   string
	}{
		"grant":     {func(r *rig) { r.check(r.Answer(r.approvals[0].ID, core.AllowInConversation, "")) }, "new\n"},
		"all":       {func(r *rig) { r.SetMode(r.id, permit.All) }, "new\n"},
		"read-only": {func(r *rig) { r.SetMode(r.id, permit.ReadOnly) }, "<none>"},
		"stop":      {func(r *rig) { r.Stop(r.trace().ID) }, "<none>"},
	} {
		r := newRig(t, permit.AskFirst, writers(3))
		ended := r.start("go")
		r.asked(3)
		c.settle(r)
		r.finish(ended)
		check.Equal(t, "after "+name, r.read("file2"), c.want)
	}
}

func TestGrantsReachAsFarAsTheySayUntilRevoked(t *testing.T) {
	echo := []llmtest.Step{use(call("bash", "command", "echo hi")), say("ok")}
	r := newRig(t, permit.AskFirst, script{"go": slices.Repeat(echo, 5)})
	answering := func(number int, choice core.Choice) {
		t.Helper()
		ended := r.start("go")
		r.check(r.Answer(r.asked(number).ID, choice, ""))
		r.finish(ended)
	}
	answering(1, core.AllowInConversation)
	r.run("go")
	check.Equal(t, "allowed by", r.named("bash").AllowedBy, "a standing grant")

	r.id = core.NewID()
	answering(2, core.AllowInProject)
	r.shut()
	r.open()
	r.id = core.NewID()
	r.run("go")
	check.Equal(t, "questions after a restart, in a third conversation", len(r.approvals), 2)

	grants, err := r.db.Grants(r.project, r.id)
	r.check(err)
	r.check(r.db.RevokeGrant(grants[0]))
	answering(3, core.Reject)
}

func TestTheDiffApprovedIsTheDiffApplied(t *testing.T) {
	r := newRig(t, permit.AskFirst, script{"go": {use(call("edit_file", "path", "a", "old_text", "one", "new_text", "1")), say("ok")}})
	r.write("a", "one\ntwo\n")
	ended := r.start("go")
	first := r.asked(1)
	check.Equal(t, "diff", first.Diff, "@@ -1,2 +1,2 @@\n-one\n+1\n two\n")
	r.write("a", "one\nthe user's line\n")
	r.check(r.Answer(first.ID, core.AllowOnce, ""))
	second := r.asked(2)
	check.Contains(t, second.Diff, "the user's line")
	r.check(r.Answer(second.ID, core.AllowOnce, ""))
	r.finish(ended)
	check.Equal(t, "file", r.read("a"), "1\nthe user's line\n")
}

func TestALinkPutInTheWayOfAnApprovedWriteIsNotFollowed(t *testing.T) {
	r := newRig(t, permit.AskFirst, script{"go": {use(write("dir/a")), say("ok")}})
	outside := t.TempDir()
	ended := r.start("go")
	approval := r.asked(1)
	r.check(os.Symlink(outside, filepath.Join(r.project, "dir")))
	r.check(r.Answer(approval.ID, core.AllowOnce, ""))
	r.finish(ended)
	check.Equal(t, "the file outside", r.read("dir/a"), "<none>")
	check.Contains(t, r.model.Results("go")[0], "is now a link")
}

func TestSiblingsEditingOneFileLoseNothing(t *testing.T) {
	const count = 8
	lines, before, after := script{}, "", ""
	var tasks []llm.Call
	for i := range count {
		name := fmt.Sprint("line", i)
		before, after = before+name+"\n", after+strings.ToUpper(name)+"\n"
		tasks = append(tasks, task("general", name))
		lines[name] = []llmtest.Step{use(call("edit_file", "path", "shared", "old_text", name, "new_text", strings.ToUpper(name))), say("done")}
	}
	lines["go"] = []llmtest.Step{use(tasks...), say("ok")}
	r := newRig(t, permit.Auto, lines)
	r.setSlots(count)
	r.write("shared", before)
	r.run("go")
	check.Equal(t, "file", r.read("shared"), after)
}

func TestNothingOfADeniedOrSecretFileReachesTheModel(t *testing.T) {
	var calls []llm.Call
	for _, path := range []string{"vault/key.txt", "shortcut"} {
		calls = append(calls, call("read_file", "path", path), call("grep_search", "pattern", "TOKEN", "path", path),
			call("edit_file", "path", path, "old_text", "TOKEN is", "new_text", "x"))
	}
	calls = append(calls, call("edit_file", "path", ".env", "old_text", "TOKEN is", "new_text", "x"),
		call("list_files"), call("list_files", "path", "vault"), call("grep_search", "pattern", "TOKEN"))
	r := newRig(t, permit.Auto, script{"go": {use(calls...), say("ok")}})
	r.write("vault/key.txt", "TOKEN=hunter2\n")
	r.write("vault/hunter2.txt", "")
	r.write(".env", "TOKEN=hunter2\n")
	r.check(os.Symlink("vault/key.txt", filepath.Join(r.project, "shortcut")))
	r.settings.Permissions.Paths = map[string]permit.Verdict{"vault": permit.Deny}
	r.run("go")
	results := strings.Join(r.model.Results("go"), "\n")
	check.Equal(t, "rejections", strings.Count(results, "the path rule vault denies it"), 7)
	check.Equal(t, "leaks", strings.Count(results, "hunter2"), 0)
	check.Contains(t, results, "Left out: 2 secret or restricted paths")
}

func TestARejectedReadOutsideTheProjectPointsBackToIt(t *testing.T) {
	r := newRig(t, permit.Auto, script{"go": {use(call("read_file", "path", "/made/up/config.json")), say("ok")}})
	ended := r.start("go")
	r.check(r.Answer(r.asked(1).ID, core.Reject, ""))
	r.finish(ended)
	check.Contains(t, r.model.Results("go")[0], "Rejected: the user said no", "give a relative path")
}
