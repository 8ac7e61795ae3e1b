package core_test

import (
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
)

// nudgedAt lists the requests that end in a note about repeating.
func nudgedAt(requests []llm.Request) string {
	var numbers []int
	for number, request := range requests {
		if strings.Contains(request.Messages[len(request.Messages)-1].Text, "You are repeating") {
			numbers = append(numbers, number)
		}
	}
	return fmt.Sprint(numbers)
}

func TestLoops(t *testing.T) {
	a, b := use(call("list_files")), use(call("read_file", "path", "b"))
	counting := use(call("bash", "command", "echo >> n; wc -l < n"))
	for name, c := range map[string]struct {
		steps  []llmtest.Step
		nudged string
		status core.Status
	}{
		"the same three times": {[]llmtest.Step{a, a, a, b}, "[3]", core.Done},
		"the same five times":  {[]llmtest.Step{a, a, a, a, a}, "[3]", core.Limit},
		"A-B-A-B":              {slices.Repeat([]llmtest.Step{a, b}, 4), "[4]", core.Limit},
		"differing results":    {slices.Repeat([]llmtest.Step{counting}, 6), "[]", core.Done},
	} {
		r := newRig(t, permit.All, script{"go": append(c.steps, say("What I have."))})
		result := r.run("go")
		check.Equal(t, name, fmt.Sprint(nudgedAt(r.model.Requests("go")), result.Status, result.Answer), fmt.Sprint(c.nudged, c.status, "What I have."))
	}
}

func TestBadCallsGetTwoCorrections(t *testing.T) {
	unparsed := llmtest.Fail(llm.ErrMalformedCall)
	r := newRig(t, permit.All, script{"go": {unparsed, say(`<tool_call>{"name":"open"}</tool_call>`), use(call("list_files")), unparsed, say(""), unparsed, say("Sorry.")}})
	check.Equal(t, "answer", r.run("go").Answer, "Sorry.")
	sent := r.model.Requests("go")
	check.Contains(t, sent[1].Messages[1].Text, "malformed", "read_file, list_files")
	check.Equal(t, "tools after the third bad reply in a row", toolNames(sent[6]), "")
}

func TestARecoveredCallPassesTheGateAndIsMarked(t *testing.T) {
	r := newRig(t, permit.ReadOnly, script{"go": {say(`Now. <tool_call>{"name":"write_file","arguments":{"file_path":"a","content":"x"}}</tool_call>`), say("ok")}})
	r.run("go")
	check.Equal(t, "trace", r.shape(), "main[gen write_file:rejected gen]")
	check.Equal(t, "marked", r.named("write_file").Recovered, true)
	check.Equal(t, "the text that stays", r.named("scripted").Message(llm.Assistant).Text, "Now.")
}

func TestOneOfThreeGoesSilent(t *testing.T) {
	r := newRig(t, permit.All, script{
		"go": {use(task("explorer", "A"), task("explorer", "B"), task("explorer", "C")), say("ok")},
		"A":  {llmtest.Hang("Half of A")}, "B": {say("Report B")}, "C": {say("Report C")},
	})
	// One slot, so B and C are queued for longer than they may be silent.
	r.settings.Providers["ollama"] = config.Provider{URL: "http://127.0.0.1:1", IdleSeconds: 1}
	r.run("go")
	results := r.model.Results("go")
	check.Contains(t, results[0], "timed out", "Half of A")
	check.Equal(t, "the others", results[1]+results[2], "Report BReport C")
}

func TestASlowToolGivesUpTheSlot(t *testing.T) {
	r := newRig(t, permit.All, script{
		"go": {use(task("general", "A"), task("general", "B")), say("ok")},
		"A":  {use(call("bash", "command", "until [ -e made ]; do sleep 0.05; done", "timeout_seconds", 20)), say("done")},
		"B":  {use(write("made")), say("done")},
	})
	r.run("go")
	check.Equal(t, "A's command, which waits for B", r.model.Results("A")[0], "[No output.]")
}

func TestWithoutDepthThereIsNoTask(t *testing.T) {
	r := newRig(t, permit.All, script{"go": {use(task("explorer", "A")), say("ok")}})
	r.settings.Subagents.MaxDepth = 0
	r.run("go")
	check.Equal(t, "trace", r.shape(), "main[gen task:rejected gen]")
}
