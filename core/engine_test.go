package core_test

import (
	"context"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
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

func TestCoreImportsNeitherTheWindowNorTheStore(t *testing.T) {
	checked := 0
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		checked++
		for _, imported := range file.Imports {
			for _, banned := range []string{`"fyne.io`, `"muster/ui`, `"muster/store`} {
				if strings.HasPrefix(imported.Path.Value, banned) {
					t.Errorf("%s imports %s", path, imported.Path.Value)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d files: %v", checked, err)
	}
}

func TestRequestsOnlyGrowAndCanBeRebuilt(t *testing.T) {
	r := newRig(t, permit.AskFirst, script{
		"first": {llmtest.Reply(llm.Message{Thinking: "Hm.", Calls: []llm.Call{call("read_file", "path", "a<b>.txt"), task("explore", "dig")}}), say("One."), say("Two.")},
		"dig":   {use(call("list_files")), say("Found.")},
	})
	r.write("a<b>.txt", "caf\xe9")
	check.Equal(t, "answer", r.run("first").Answer, "One.")
	r.shut()
	r.open()
	check.Equal(t, "answer after a restart", r.run("second").Answer, "Two.")

	sent := r.model.Requests("first")
	for i := 1; i < len(sent); i++ {
		earlier := sent[i]
		earlier.Messages = earlier.Messages[:len(sent[i-1].Messages)]
		if !reflect.DeepEqual(earlier, sent[i-1]) {
			t.Errorf("request %d does not extend the one before:\n%+v\n%+v", i, sent[i-1], sent[i])
		}
	}
	check.Equal(t, "title", r.record.Title, "first")
	r.checkStored(map[string][]llm.Request{"main": sent, "explorer": r.model.Requests("dig")})
}

// checkStored holds the stored record to the live one, and each rebuilt request to what its agent sent.
func (r *rig) checkStored(left map[string][]llm.Request) {
	r.Helper()
	stored, err := r.db.Record(r.id)
	r.check(err)
	for i, trace := range stored.Traces {
		check.Equal(r, "stored tree", shapeOf(trace), shapeOf(r.record.Traces[i]))
		check.Equal(r, "stored total", trace.Total, r.record.Traces[i].Total)
		for node := range trace.All() {
			if node.Kind != core.GenerationSpan {
				continue
			}
			rebuilt, err := r.db.Request(node.Span)
			r.check(err)
			if !reflect.DeepEqual(rebuilt, left[node.Agent][0]) {
				r.Errorf("rebuilt:\n%+v\nsent:\n%+v", rebuilt, left[node.Agent][0])
			}
			left[node.Agent] = left[node.Agent][1:]
		}
	}
	for agent, requests := range left {
		check.Equal(r, "requests of "+agent+" that were not rebuilt", len(requests), 0)
	}
}

func TestCallsKeepTheirOrder(t *testing.T) {
	r := newRig(t, permit.All, script{"go": {use(
		call("read_file", "path", "a"),
		call("bash", "command", "sleep 0.2; echo two >> a"),
		call("bash", "command", "echo three >> a"),
		call("read_file", "path", "a"),
		call("nonsense"),
		call("write_file"),
	), say("ok")}})
	r.write("a", "one\n")
	r.run("go")
	results := r.model.Results("go")
	check.Equal(t, "read before the writes", results[0], "1\tone\n")
	check.Equal(t, "read after them", results[3], "1\tone\n2\ttwo\n3\tthree\n")
	check.Contains(t, results[4], `no tool "nonsense"`, "read_file, list_files")
	check.Contains(t, results[5], "path is missing", "write_file(path: string, content: string)")
}

func TestLimitsHoldOverTheWholeTree(t *testing.T) {
	for name, limits := range map[string]config.Limits{
		"requests": {Requests: 4}, "total_tokens": {TotalTokens: 400}, "output_tokens": {OutputTokens: 40}, "cost_usd": {CostUSD: new(0.04)}, "monthly_cost_usd": {MonthlyUSD: 0.04},
	} {
		t.Run(name, func(t *testing.T) {
			var busy []llmtest.Step
			for i := range 9 {
				busy = append(busy, use(call("read_file", "path", fmt.Sprint(i))))
			}
			r := newRig(t, permit.All, script{"go": {use(task("explorer", "A"), task("explorer", "B"))}, "A": busy, "B": busy})
			r.settings.Limits, r.settings.Prices = limits, map[string]config.Price{"scripted": {Output: 1000}}
			ended := r.start("go")
			r.check(r.Answer(r.asked(1).ID, core.Reject, ""))
			result := r.finish(ended)
			check.Equal(t, "questions", len(r.approvals), 1)
			order, _ := r.model.Order()
			check.Equal(t, "requests sent", len(order), 4)
			check.Equal(t, "requests counted", result.Total.Requests, 4)
			check.Equal(t, "status", result.Status, core.Limit)
			check.Contains(t, result.Problem, "limits."+name)
		})
	}
}

func TestPrices(t *testing.T) {
	for name, c := range map[string]struct {
		url      string
		remote   bool
		prices   map[string]config.Price
		cost     core.Money
		unpriced int64
		local    int64
	}{
		"local is free":             {url: "http://localhost:1", local: 1},
		"another machine's is not":  {url: "http://models.invalid", unpriced: 1},
		"nor is a cloud model":      {url: "http://localhost:1", remote: true, unpriced: 1},
		"a set price always counts": {url: "http://localhost:1", prices: map[string]config.Price{"ollama/scripted:latest": {Input: 2.5, CachedInput: new(0.25), Output: 10}}, cost: 282_500},
		"cache defaults to input":   {url: "http://localhost:1", prices: map[string]config.Price{"scripted": {Input: 1}}, cost: 100_000},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, permit.All, script{"go": {say("ok")}})
			r.settings.Providers["ollama"], r.settings.Prices, r.model.Info.Remote = config.Provider{URL: c.url}, c.prices, c.remote
			check.Equal(t, "usage", r.run("go").Total, core.Usage{Requests: 1, Tokens: llmtest.Tokens, Cost: c.cost, Unpriced: c.unpriced, Local: c.local})
		})
	}
}

func TestBrokenRepliesAreRetriedAndNeverAnAnswer(t *testing.T) {
	broken := func(_ context.Context, _ llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
		onDelta(llm.Delta{Text: "half"})
		return llm.Reply{Message: llm.Message{Text: "half"}}, llm.TransientError{Err: errors.New("it broke off")}
	}
	r := newRig(t, permit.All, script{"go": {broken, say("whole"), broken, broken, broken, say("at last")}})
	check.Equal(t, "answer", r.run("go").Answer, "whole")
	check.Equal(t, "history of the retry", len(r.model.Requests("go")[1].Messages), 1)

	result := r.run("again")
	check.Equal(t, "trace", r.shape(), "main:failed[gen:failed gen:failed gen:failed]")
	check.Equal(t, "answer", result.Answer, "")
	stored, err := r.db.Record(r.id)
	r.check(err)
	check.Equal(t, "what had streamed", stored.Traces[1].Children[0].Message(llm.Assistant).Text, "half")
	check.Equal(t, "a turn taken up again", r.run("").Answer, "at last")
}

func TestACutOffReplyIsIncomplete(t *testing.T) {
	r := newRig(t, permit.All, script{"go": {func(context.Context, llm.Request, func(llm.Delta)) (llm.Reply, error) {
		return llm.Reply{Message: llm.Message{Text: "and on and"}, CutOff: true}, nil
	}}})
	result := r.run("go")
	check.Equal(t, "status", result.Status, core.Incomplete)
	check.Equal(t, "answer", result.Answer, "and on and")
	if limit := r.model.Requests("go")[0].MaxOutput; limit <= 0 {
		t.Errorf("the output cap is %d", limit)
	}
}

func TestStopKeepsWhatWasWrittenAndPairsEveryCall(t *testing.T) {
	r := newRig(t, permit.All, script{"go": {
		llmtest.Hang("So far"),
		use(call("bash", "command", "echo started; sleep 60"), call("write_file", "path", "late", "content", "x")),
		say("ok"),
	}})
	ended := r.start("go")
	r.await("text", func() bool { return r.named("scripted").Phase == core.Writing })
	if _, err := r.Start(core.Turn{ConversationID: r.id, Project: r.project, Prompt: "more", Settings: r.settings, Team: r.team}); !errors.Is(err, store.ErrBusy) {
		t.Errorf("a second turn at once: %v", err)
	}
	r.Stop(r.trace().ID)
	result := r.finish(ended)
	check.Equal(t, "status", result.Status, core.Cancelled)
	check.Equal(t, "estimated requests", result.Total.Estimated, 1)
	check.Equal(t, "estimated output", result.Total.Output, 2)

	ended = r.start("more")
	r.await("output", func() bool { return r.named("bash").Output == "started\n" })
	r.Stop(r.trace().ID)
	r.finish(ended)
	check.Equal(t, "trace", r.shape(), "main:cancelled[gen bash:cancelled write_file:cancelled]")
	check.Equal(t, "the later call's file", r.read("late"), "<none>")

	r.run("last")
	check.Equal(t, "kept text", r.model.Requests("go")[2].Messages[1].Text, "So far")
	check.Equal(t, "results", strings.Join(r.model.Results("go"), "|"), "Cancelled: stopped by the user\nstarted|Cancelled: stopped by the user")
}

func TestThePromptOutlivesAnUnknownModel(t *testing.T) {
	r := newRig(t, permit.All, nil)
	r.settings.Model = llmtest.Missing
	check.Contains(t, r.run("precious words").Problem, "not found")
	stored, err := r.db.Record(r.id)
	r.check(err)
	check.Equal(t, "prompt", stored.Traces[0].Message(llm.User).Text, "precious words")
}

func TestChooseModelStaysOnTheMachine(t *testing.T) {
	models := []llm.Model{
		{Name: "cloud", Tools: true, Remote: true, Bytes: 900}, {Name: "no-tools", Bytes: 800},
		{Name: "small", Tools: true, Bytes: 1}, {Name: "too-big", Tools: true, Bytes: 1 << 50}, {Name: "best", Tools: true, Bytes: 700},
	}
	chosen, _ := core.ChooseModel(models)
	check.Equal(t, "choice", chosen, "best")
	_, err := core.ChooseModel(models[:1])
	check.Contains(t, fmt.Sprint(err), "ollama pull")
}

func TestMailboxMergesOnlyText(t *testing.T) {
	mailbox := core.NewMailbox()
	for _, event := range []core.Event{
		core.Streamed{SpanID: "a", Text: "1"}, core.Streamed{SpanID: "b", Thinking: "x"}, core.Streamed{SpanID: "a", Text: "2"},
		core.Settled{}, core.Streamed{SpanID: "a", Text: "3"},
	} {
		mailbox.Put(event)
	}
	want := []core.Event{core.Streamed{SpanID: "a", Text: "12"}, core.Streamed{SpanID: "b", Thinking: "x"}, core.Settled{}, core.Streamed{SpanID: "a", Text: "3"}}
	if got := mailbox.Take(); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
