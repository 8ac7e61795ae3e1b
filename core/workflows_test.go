package core_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"muster/core"
	"muster/core/check"
	"muster/core/llm/llmtest"
	"muster/core/permit"
)

const triage = `
[[step]]
id = "triage"
agent = "explorer"
prompt = "Sort this: {{input}}"
output_schema = { type = "object", required = ["kind", "files"], properties = { kind = { enum = ["bug", "question"] } } }

[[step]]
id = "findings"
agent = "reviewer"
when = { "triage.kind" = "bug" }
for_each = "triage.files"
prompt = "Look in {{item}} for: {{input}}"

[[step]]
id = "fix"
agent = "general"
prompt = "Fix it. {{findings}}"

[[step]]
id = "answer"
agent = "analyst"
when = { "triage.kind" = "question" }
prompt = "Answer {{input}}"
`

// outcomes lists each step with its subagents' statuses. Steps that are ready together start in any order.
func (r *rig) outcomes() string {
	outcomes := map[string]string{}
	for _, step := range r.trace().Children {
		outcomes[step.Name] = step.Title
		for _, agent := range step.Children {
			outcomes[step.Name] += "+" + string(agent.Status)
		}
	}
	return strings.TrimPrefix(fmt.Sprint(outcomes), "map")
}

func TestAWorkflowRoutesFansOutAndResumes(t *testing.T) {
	bothAsked := make(chan struct{})
	r := newRig(t, permit.All, script{
		"Sort this":    {say(`{"kind": "bug", "files": ["a.go", "b.go"]}`)},
		"Look in a.go": {llmtest.After(bothAsked, say("A has {{input}} wrong."))},
		"Look in b.go": {llmtest.After(bothAsked, llmtest.Fail(errors.New("no memory"))), say("B is fine.")},
		"Fix it":       {say("Fixed.")},
		"/workflow":    {say("Memory."), say("It was a.go.")},
	})
	r.setSlots(2)
	r.define("workflows/triage.toml", triage)
	ended := r.start("/workflow triage it {{crashes}}\nbadly")
	r.await("both reviewers at once", func() bool {
		return r.named("reviewer#2").Busy().Phase == core.Thinking && r.named("reviewer#3").Busy().Phase == core.Thinking
	})
	check.Equal(t, "a message to a workflow", r.Tell(r.trace().ID, "hello"), false)
	close(bothAsked)
	check.Contains(t, r.finish(ended).Problem, "step findings: reviewer#3 did not finish: no memory")
	check.Equal(t, "first run", r.outcomes(), "[answer:skipped findings:+done+failed triage:+done]")

	failed := r.named("reviewer#3").Span
	r.run("Why did it fail?")
	check.Contains(t, r.model.Requests("/workflow")[0].Messages[1].Text, "ended early", "no memory")

	r.shut()
	r.open()
	ended, err := r.Start(core.Turn{ConversationID: r.id, Project: r.project, Subagent: &failed, Settings: r.settings, Team: r.team})
	r.check(err)
	check.Equal(t, "answer after a retry of the failed subagent", r.finish(ended).Answer, "Fixed.")
	check.Equal(t, "second run", r.outcomes(), "[answer:skipped findings:1 of 2 kept from the run before+done fix:+done triage:1 of 1 kept from the run before]")
	check.Equal(t, "an item's prompt", lastText(r.model.Requests("Look in a.go")[0]), "Look in a.go for: it {{crashes}}\nbadly")
	check.Equal(t, "values are put in once", lastText(r.model.Requests("Fix it")[0]), "Fix it. On a.go:\nA has {{input}} wrong.\n\nOn b.go:\nB is fine.")
	check.Equal(t, "ledger", r.requestsBy("agent"), "explorer:1 general:1 main:1 reviewer:3")

	r.run("What was it?")
	check.Equal(t, "the conversation knows the answer", r.model.Requests("/workflow")[1].Messages[4].Text, "Fixed.")
}

func TestAStepThatMentionsASkippedOneIsSkipped(t *testing.T) {
	r := newRig(t, permit.All, script{"Sort this": {say(`{"kind": "question", "files": []}`)}, "Answer why": {say("Because.")}})
	r.define("workflows/triage.toml", triage)
	check.Equal(t, "answer", r.run("/workflow triage why").Answer, "Because.")
	check.Equal(t, "steps", r.outcomes(), "[answer:+done findings:skipped fix:skipped triage:+done]")
	for prompt, says := range map[string]string{"/workflow nope x": `no workflow "nope"`, "": "nothing to take up again"} {
		_, err := r.Start(core.Turn{ConversationID: r.id, Project: r.project, Prompt: prompt, Settings: r.settings, Team: r.team})
		check.Contains(t, fmt.Sprint(err), says)
	}
}

func TestReviewCoversTheBranchAndItsUncommittedWork(t *testing.T) {
	r := newRig(t, permit.ReadOnly, script{
		"change to committed.go": {say("One.")}, "change to dirty [1].go": {say("Two." + strings.Repeat(" And more.", 9000))}, "change to new.go": {say("Three.")}, "Merge these": {say("Merged.")},
	})
	for _, name := range []string{"committed.go", "dirty [1].go", "same.go"} {
		r.write(name, "old\n")
	}
	r.commitAll()
	r.git("branch", "-M", "main")
	check.Contains(t, r.run("/review").Problem, "nothing has changed against main")
	check.Contains(t, r.run("/review --output=x").Problem, "cannot be compared with --output=x")

	r.git("checkout", "-qb", "topic")
	r.write("committed.go", "committed\n")
	r.commitAll()
	r.write("dirty [1].go", "dirty\n")
	r.write("new.go", "fresh\n")
	r.write(".env", "hunter2")
	r.write("vault/x", "hunter2")
	r.define("agents/reviewer.md", "---\npermissions: {paths: {vault: deny}}\n---\n")
	check.Equal(t, "answer", r.run("/review").Answer, "Merged.")
	check.Equal(t, "steps", r.outcomes(), "[findings:+done+done+done summary:+done]")
	check.Contains(t, lastText(r.model.Requests("change to dirty [1].go")[0]), "-old\n+dirty\n")
	check.Contains(t, lastText(r.model.Requests("change to new.go")[0]), "+fresh\n")
	check.Contains(t, lastText(r.model.Requests("Merge these")[0]), "On committed.go:\nOne.", "Two.", "Cut off here", "On new.go:\nThree.")

	r.settings.Subagents.MaxTotal = 3
	check.Contains(t, r.run("/review").Problem, "has 3 items", "max_total")
	check.Equal(t, "a word that only begins like a command", core.IsCommand("/review-notes.md is what"), false)
}

func TestTheOtherBuiltInWorkflowsPassTheirWorkOn(t *testing.T) {
	r := newRig(t, permit.All, script{
		"Collect the facts": {say("<facts>")}, "<facts>": {say("<draft>")}, "<draft>": {say("Final text.")},
		"Plan this change": {say("<plan>")}, "<plan>": {say("<report>")}, "<report>": {say("Looks right.")},
	})
	check.Equal(t, "research", r.run("/workflow research the cart").Answer, "Final text.")
	check.Equal(t, "implement", r.run("/workflow implement a discount").Answer, "Looks right.")
}
