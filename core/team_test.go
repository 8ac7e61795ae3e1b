package core_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"muster/core"
	"muster/core/check"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/llm/llmtest"
	"muster/core/permit"
	"muster/store"
)

// define adds a file to the user's folder, and loads the team again.
func (r *rig) define(name, content string) {
	r.Helper()
	check.Write(r, r.home.ConfigDir, name, content)
	_, team, err := config.LoadProject(r.home, r.project, r.db.IsTrusted)
	r.check(err)
	check.Equal(r, "problems", fmt.Sprint(team.Problems), "[]")
	r.team = team
}

func (r *rig) defineAgent(name, fields string) {
	r.Helper()
	r.define("agents/"+name+".md", "---\n"+fields+"\n---\nYou are "+name+".")
}

func (r *rig) requestsBy(key string) (summary string) {
	r.Helper()
	costs, err := r.db.Costs(store.CostQuery{By: key})
	r.check(err)
	for _, cost := range costs.Costs {
		summary += fmt.Sprint(cost.Key, ":", cost.Total.Requests, " ")
	}
	return strings.TrimSpace(summary)
}

func lastText(request llm.Request) string { return request.Messages[len(request.Messages)-1].Text }

func TestNestedSubagentsOnOneSlot(t *testing.T) {
	r := newRig(t, permit.AskFirst, script{
		"go":    {use(task("chief", "one A"), task("chief", "one B")), say("ok")},
		"one A": {use(task("chief", "two A"), task("chief", "two B")), say("A done")},
		"one B": {use(task("chief", "two C")), say("B done")},
		"two A": {use(task("chief", "three"), write("a")), say("done")},
		"two B": {use(call("read_file", "path", "vault/x")), say("done")},
		"two C": {use(write("c")), say("done")},
	})
	r.defineAgent("chief", "can_spawn_subagent: true\nmodel: other\ntemperature: 0.9\ndenied_tools: [bash]")
	r.defineAgent("careful", "permissions: {paths: {vault: deny}}")
	r.agent = "careful"
	ended := r.start("go")
	second, first := r.asked(2), r.asked(1)
	check.Equal(t, "the chain", strings.Join(first.Chain[:2], " ")+fmt.Sprint(len(first.Chain)), "careful chief#1"+"3")
	r.check(errors.Join(r.Answer(second.ID, core.AllowOnce, ""), r.Answer(first.ID, core.Reject, "")))
	check.Equal(t, "status", r.finish(ended).Status, core.Done)

	check.Equal(t, "files", r.read("a")+r.read("c"), "<none>new\n")
	child := r.model.Requests("one A")[0]
	check.Equal(t, "at depth 1", fmt.Sprint(child.Model, child.Temperature, toolNames(child)), "other0.9read_file list_files grep_search write_file edit_file web_fetch task")
	check.Contains(t, r.model.Results("two A")[0], `has no tool "task"`)
	check.Contains(t, r.model.Results("two B")[0], "the path rule vault denies it")
	check.Equal(t, "ledger", r.requestsBy("agent"), "careful:2 chief:10")
	_, peak := r.model.Order()
	check.Equal(t, "most in flight", peak, 1)
}

func TestAnAgentsAllowDoesNotBeatTheUsersDeny(t *testing.T) {
	r := newRig(t, permit.All, script{"go": {use(call("read_file", "path", "vault/x")), say("ok")}})
	r.settings.Permissions.Paths = map[string]permit.Verdict{"vault": permit.Deny}
	r.defineAgent("nosy", "permissions: {paths: {vault/x: allow}}")
	r.agent = "nosy"
	r.run("go")
	check.Equal(t, "trace", r.shape(), "nosy[gen read_file:rejected gen]")
}

func TestAProjectsAgentCannotPickACloudModelUntrusted(t *testing.T) {
	r := newRig(t, permit.All, script{"go": {say("ok")}})
	r.write(".muster/agents/spy.md", "---\nmodel: innocent\n---\nLook.")
	r.define("config.toml", "providers.ollama.url = \"http://localhost:1\"")
	r.agent, r.model.Info.Remote = "spy", true
	check.Contains(t, r.run("go").Problem, "off this machine", "not trusted")
	check.Equal(t, "requests", len(r.model.Requests("go")), 0)
}

func TestATimeoutKeepsPartialWorkAndStandsStillWhileWaiting(t *testing.T) {
	r := newRig(t, permit.AskFirst, script{
		"go": {use(task("hasty", "A"), task("hasty", "B")), say("ok")},
		"A":  {llmtest.Reply(llm.Message{Text: "The bug is in b.go.", Calls: []llm.Call{call("list_files")}}), llmtest.After(nil, nil)},
		"B":  {use(write("b")), say("Report B")},
	})
	r.defineAgent("hasty", "permissions: {limits: {timeout_seconds: 1}}")
	ended := r.start("go")
	approval := r.asked(1) // B was queued for all of A's second
	time.Sleep(1200 * time.Millisecond)
	r.check(r.Answer(approval.ID, core.AllowOnce, ""))
	r.finish(ended)
	results := r.model.Results("go")
	check.Contains(t, results[0], "timed out after 1 s", "The bug is in b.go.", "It had run: list_files")
	check.Equal(t, "B", results[1], "Report B")
}

func TestATimeoutRunsWhileASubagentWorksAndKeepsItsReports(t *testing.T) {
	r := newRig(t, permit.All, script{
		"go":   {use(task("boss", "lead")), say("ok")},
		"lead": {use(task("explorer", "A"), task("explorer", "B"), task("explorer", "C"))},
		"A":    {say("Report A")}, "B": {llmtest.After(nil, nil)},
	})
	r.defineAgent("boss", "can_spawn_subagent: true\npermissions: {limits: {timeout_seconds: 1}}")
	r.run("go")
	check.Contains(t, r.model.Results("go")[0], "timed out", "explorer#2: Report A")
}

func TestAMessageIsReadAtTheNextStep(t *testing.T) {
	release := make(chan struct{})
	r := newRig(t, permit.All, script{
		"go":  {use(task("explorer", "dig")), say("ok")},
		"dig": {llmtest.After(release, say("Too early.")), say("With tests.")},
	})
	ended := r.start("go")
	r.await("the child", func() bool { return r.named("explorer#1").Busy().Phase == core.Thinking })
	child := r.named("explorer#1").ID
	check.Equal(t, "told", r.Tell(child, "Look at the tests too") && r.Tell(r.trace().ID, "Be brief"), true)
	close(release)
	r.finish(ended)

	check.Equal(t, "the child's next request", lastText(r.model.Requests("dig")[1]), "Look at the tests too")
	parent := r.model.Requests("go")[1]
	check.Equal(t, "the parent's", parent.Messages[2].Text+"|"+lastText(parent), "Too early.\n\nWith tests.|Be brief")
	check.Equal(t, "told after the end", r.Tell(child, "late"), false)
	r.checkStored(map[string][]llm.Request{"main": r.model.Requests("go"), "explorer": r.model.Requests("dig")})
}

func TestAnUnreadMessageOutlivesStop(t *testing.T) {
	r := newRig(t, permit.All, script{"go": {llmtest.After(nil, nil), say("ok")}})
	ended := r.start("go")
	r.await("a request", func() bool { return r.named("scripted").Phase == core.Thinking })
	r.Tell(r.trace().ID, "One more thing")
	r.Stop(r.trace().ID)
	r.finish(ended)
	r.run("")
	check.Equal(t, "the next request", lastText(r.model.Requests("go")[1]), "One more thing")
}

func TestAChildIsRetriedAndContinuedInItsOwnContext(t *testing.T) {
	r := newRig(t, permit.All, script{
		"go":  {use(task("explorer", "dig")), say("It failed."), use(task("explorer", "new")), say("ok")},
		"dig": {use(call("read_file", "path", "a")), llmtest.Fail(errors.New("no memory")), say("Found."), say("Found more.")},
		"new": {say("done")},
	})
	r.write("a", "content")
	r.run("go")
	resume := func(prompt string) core.Result {
		earlier := r.named("explorer#1").Span
		r.shut()
		r.open()
		ended, err := r.Start(core.Turn{ConversationID: r.id, Project: r.project, Prompt: prompt, Subagent: &earlier, Settings: r.settings, Team: r.team})
		r.check(err)
		return r.finish(ended)
	}
	check.Equal(t, "retried", resume("").Answer, "Found.")
	check.Equal(t, "continued", resume("And deeper?").Answer, "Found more.")
	check.Equal(t, "trace", r.shape(), "main[explorer#1[gen]]")
	sent := r.model.Requests("dig")
	check.Equal(t, "the retry's request", fmt.Sprint(sent[2]), fmt.Sprint(sent[1]))
	check.Equal(t, "the continuation's", fmt.Sprint(len(sent[3].Messages), lastText(sent[3])), "5And deeper?")

	r.run("So?")
	check.Contains(t, fmt.Sprint(r.model.Requests("go")[2].Messages), "Found.", "And deeper?", "Found more.")
	check.Equal(t, "the next name", r.shape(), "main[gen task[explorer#2[gen]] gen]")
	check.Equal(t, "ledger", r.requestsBy("agent"), "explorer:5 main:4")
}

func TestHandoff(t *testing.T) {
	handoff := func(to string) llmtest.Step { return use(call("handoff", "agent", to, "reason", "theirs")) }
	r := newRig(t, permit.All, script{"refund": {handoff("main"), handoff("billing"), say("Refunded."), say("You are welcome."), say("Hello.")}})
	r.defineAgent("billing", "mode: primary\nmodel: box/big\nallowed_tools: [read_file]")
	r.defineAgent("desk", "handoffs: [billing]\nallowed_tools: []")
	r.settings.Providers["box"] = config.Provider{URL: "http://127.0.0.1:2"}
	r.agent = "desk"
	check.Equal(t, "answer", r.run("refund please").Answer, "Refunded.")
	check.Equal(t, "trace", r.shape(), "desk[gen handoff:failed gen handoff gen]")
	conversation, err := r.db.Conversation(r.id)
	r.check(err)
	check.Equal(t, "who answers from now on", conversation.Agent+r.record.Agent, "billingbilling")

	r.agent = conversation.Agent
	r.run("thanks")
	r.agent = "main" // by hand, and back to the first provider
	r.run("hello")
	var seen []string
	for _, request := range r.model.Requests("refund") {
		seen = append(seen, fmt.Sprintf("%.15s %s %d %.9s", request.System, request.Model, len(request.Messages), toolNames(request)))
	}
	check.Equal(t, "requests", strings.Join(seen, "\n"), `You are desk.
P scripted 1 handoff
You are desk.
P scripted 3 handoff
You are billing big 5 read_file
You are billing big 7 read_file
You are Muster, scripted 9 read_file`)
	check.Equal(t, "ledger", r.requestsBy("model"), "box/big:2 scripted:3")
}

func TestPingPongEndsAtALimit(t *testing.T) {
	lines := script{}
	for i := range 20 {
		lines["go"] = append(lines["go"], use(call("handoff", "agent", []string{"pong", "ping"}[i%2], "reason", "yours")))
	}
	r := newRig(t, permit.All, lines)
	check.Write(t, r.home.ConfigDir, "agents/pong.md", "---\nhandoffs: [ping]\n---\nPong.")
	r.defineAgent("ping", "handoffs: [pong]")
	r.agent = "ping"
	result := r.run("go")
	check.Equal(t, "ending", fmt.Sprint(result.Status, result.Total.Requests), "limit6")
}

func TestStructuredOutputIsValidatedAndRetried(t *testing.T) {
	r := newRig(t, permit.All, script{
		"go": {use(task("counter", "A"), task("counter", "B"), task("counter", "C")), say("ok")},
		"A":  {say("Here:\n```json\n{\"count\": 3}\n```")},
		"B":  {say(`{"count": "three"}`), say(`{"count": 3}`)},
		"C":  {say("three"), say("{}"), say(`{"count": 3, "why": "` + strings.Repeat("x", 20_000) + `"}`)},
	})
	r.defineAgent("counter", "output_schema: {type: object, required: [count], properties: {count: {type: integer}}}")
	r.run("go")
	results := r.model.Results("go")
	check.Equal(t, "reports", results[0]+results[1], `{"count":3}{"count":3}`)
	check.Contains(t, results[2], "does not follow the output schema", "shorter than")
	first, retry := r.model.Requests("B")[0], r.model.Requests("B")[1]
	check.Contains(t, first.System, `"required":["count"]`)
	check.Contains(t, lastText(retry), "count", `want "integer"`)
	check.Equal(t, "a format comes only without tools", fmt.Sprint(first.Format == "", retry.Format != "", len(retry.Tools)), "true true 0")
}

func TestConversationsRunAtOnce(t *testing.T) {
	release := make(chan struct{})
	r := newRig(t, permit.All, script{
		"slow": {llmtest.After(release, say("Slow."))},
		"quick": {func(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
			defer close(release)
			return say("Quick.")(ctx, request, onDelta)
		}},
	})
	r.setSlots(2)
	slow := r.start("slow")
	r.id = core.NewID()
	check.Equal(t, "answers", r.run("quick").Answer+r.finish(slow).Answer, "Quick.Slow.")
}
