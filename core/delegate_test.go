package core_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"muster/core"
	"muster/core/check"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/llm/llmtest"
	"muster/core/permit"
	"muster/store"
)

func TestAChildHasItsOwnContextToolsAndModel(t *testing.T) {
	r := newRig(t, permit.All, script{
		"a private matter": {use(task("reviewer", "review a")), say("ok"), use(task("explore", "look")), say("ok")},
		"review a":         {use(call("read_file", "path", "a"), call("write_file", "path", "b", "content", "x")), say("Report.")},
		"look":             {say("Seen.")},
	})
	r.write("a", "file content")
	r.settings.Subagents.Model, r.settings.Subagents.Temperature = "smaller", 0.7
	result := r.run("a private matter")

	check.Equal(t, "trace", r.shape(), "main[gen task[reviewer#1[gen read_file write_file:rejected gen]] gen]")
	check.Equal(t, "a write beyond its role, in mode all", r.read("b"), "<none>")
	child, parent := r.model.Requests("review a")[0], r.model.Requests("a private matter")[1]
	check.Equal(t, "child's history", len(child.Messages), 1)
	check.Equal(t, "child's tools", toolNames(child), "read_file")
	check.Equal(t, "child's sampling", fmt.Sprint(child.Model, child.Temperature), "smaller0.7")
	check.Equal(t, "parent's sampling", fmt.Sprint(parent.Model, parent.Temperature), "scripted0.3")
	check.Contains(t, child.System, r.project, "report")
	check.Equal(t, "all that the parent hears", strings.Join(r.model.Results("a private matter"), "|"), "Report.")
	check.Equal(t, "child's requests", r.named("reviewer#1").Total.Requests, 2)
	check.Equal(t, "turn's total", result.Total, r.trace().Total)
	check.Equal(t, "turn's output tokens", result.Total.Output, 40)

	r.run("more")
	check.Equal(t, "a name in the next turn", r.shape(), "main[gen task[explorer#2[gen]] gen]")
}

func TestOneSlotRunsEachChildToItsEnd(t *testing.T) {
	release := make(chan struct{})
	lines := script{}
	var tasks []llm.Call
	for _, name := range strings.Fields("A B C D E") {
		tasks = append(tasks, task("explorer", name))
		lines[name] = []llmtest.Step{llmtest.After(release, use(call("list_files"))), say(name)}
	}
	lines["go"] = []llmtest.Step{use(tasks...), say("ok")}
	r := newRig(t, permit.All, lines)
	ended := r.start("go")
	r.await("four to be queued", func() bool {
		return r.named("explorer#1").Busy().Phase == core.Thinking && r.named("explorer#2").Phase == core.Queued && r.named("explorer#5").Phase == core.Queued
	})
	close(release)
	r.finish(ended)
	order, peak := r.model.Order()
	check.Equal(t, "order", strings.Join(order, " "), "go A A B B C C D D E E go")
	check.Equal(t, "most in flight", peak, 1)
}

func TestStoppingOrLosingOneChildKeepsItsSiblings(t *testing.T) {
	release := make(chan struct{})
	r := newRig(t, permit.All, script{
		"go": {use(task("explorer", "A"), task("general", "B"), task("explorer", "C"), task("explorer", "D"), task("wizard", "E")), say("ok")},
		"A":  {llmtest.After(release, say("Report A"))},
		"B":  {use(call("write_file", "path", "b.txt", "content", "x")), llmtest.Hang("Half of B")},
		"C":  {llmtest.Fail(errors.New("out of memory"))},
		"D":  {say("Report D")},
	})
	r.setSlots(4)
	r.settings.Prices = map[string]config.Price{"scripted": {Output: 1000}}
	ended := r.start("go")
	r.await("B to write", func() bool { return r.named("general#2").Busy().Phase == core.Writing })
	r.Stop(r.named("general#2").ID)
	r.await("B to end", func() bool { return r.named("general#2").Status == core.Cancelled })
	close(release)
	result := r.finish(ended)

	check.Equal(t, "status", result.Status, core.Done)
	results := r.model.Results("go")
	check.Equal(t, "A", results[0], "Report A")
	check.Contains(t, results[1], "stopped by the user", "Half of B", "b.txt")
	check.Contains(t, results[2], "explorer#3", "out of memory")
	check.Equal(t, "D", results[3], "Report D")
	check.Contains(t, results[4], `"wizard"`, "analyst, explorer, general, reviewer")
	// Five whole replies of 10 tokens, and 3 estimated for the one that was stopped.
	check.Equal(t, "cost", result.Total.Cost, 53_000_000)
	costs, err := r.db.Costs(store.CostQuery{By: "project"})
	r.check(err)
	check.Equal(t, "ledger", costs.Total.Usage, result.Total)
}

func TestAChildOutOfStepsStillReports(t *testing.T) {
	var steps []llmtest.Step
	for i := range 15 {
		steps = append(steps, use(call("read_file", "path", fmt.Sprint(i))))
	}
	r := newRig(t, permit.All, script{"go": {use(task("explorer", "dig")), say("ok")}, "dig": append(steps, say("What I have."))})
	r.run("go")
	check.Equal(t, "tools of the last step", toolNames(r.model.Requests("dig")[15]), "")
	check.Equal(t, "report", r.model.Results("go")[0], "What I have.\n[This may be incomplete: it used all its 15 steps.]")
}

func TestAnEmptyReportIsSaidToBeEmpty(t *testing.T) {
	r := newRig(t, permit.All, script{
		"go":   {use(task("general", "work")), say("ok")},
		"work": append([]llmtest.Step{use(call("write_file", "path", "made.txt", "content", "x"))}, slices.Repeat([]llmtest.Step{say("")}, 4)...),
	})
	r.run("go")
	check.Equal(t, "status", r.named("general#1").Status, core.Incomplete)
	check.Contains(t, r.model.Requests("work")[2].Messages[4].Text, "Your reply was empty", "write_file, edit_file")
	check.Contains(t, r.model.Results("go")[0], "report is empty", "made.txt")
}

func TestReportsAndSubagentsAreBounded(t *testing.T) {
	r := newRig(t, permit.All, script{
		"go": {use(task("explorer", "A"), task("explorer", "A")), say("ok")},
		"A":  {say(strings.Repeat("x", 100_000))},
	})
	r.settings.Subagents.MaxTotal = 1
	r.run("go")
	results := r.model.Results("go")
	check.Contains(t, results[0][12_000:], "cut off here; 88000 more bytes")
	check.Contains(t, results[1], "all its 1 subagents")
}

func TestTheModeIsTheCeilingForTheTree(t *testing.T) {
	for mode, want := range map[permit.Mode]string{permit.ReadOnly: "<none>", permit.All: "x"} {
		r := newRig(t, mode, script{
			"go":   {use(task("general", "edit")), say("ok")},
			"edit": {use(call("write_file", "path", "a", "content", "x")), say("Tried.")},
		})
		r.agent = "lead"
		r.run("go")
		check.Equal(t, "lead's tools", toolNames(r.model.Requests("go")[0]), "read_file list_files grep_search task")
		check.Equal(t, "the file in mode "+string(mode), r.read("a"), want)
	}
}
