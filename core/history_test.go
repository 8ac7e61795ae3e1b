package core_test

import (
	"context"
	"fmt"
	"runtime"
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

func texts(request llm.Request) string {
	var all []string
	for _, message := range request.Messages {
		all = append(all, message.Text)
	}
	return strings.Join(all, " ")
}

// checkRebuilt compares the stored request of each generation of a conversation with what the model got.
func (r *rig) checkRebuilt(conversationID string, want ...string) {
	r.Helper()
	record, err := r.db.Record(conversationID)
	r.check(err)
	var got []string
	for _, trace := range append(record.Traces, record.Aside...) {
		for node := range trace.All() {
			if node.Request != nil {
				request, err := r.db.Request(node.Span)
				r.check(err)
				got = append(got, texts(request))
			}
		}
	}
	check.Equal(r, "rebuilt requests", strings.Join(got, " | "), strings.Join(want, " | "))
}

func TestAForkAndARetryShareWhatCameBefore(t *testing.T) {
	r := newRig(t, permit.AskFirst, script{"A": {say("a"), say("b"), say("x"), say("y"), say("c")}})
	r.run("A")
	second := r.run("B")
	original := r.id
	fork, err := r.db.Fork(r.record.Conversation, second.TraceID, "Fork")
	r.check(err)
	r.id = fork
	edited := r.run("X")
	retry := core.Turn{ConversationID: fork, Project: r.project, Prompt: "X", Replaces: edited.TraceID, Settings: r.settings, Team: r.team}
	ended, err := r.Start(retry)
	r.check(err)
	check.Equal(t, "the second answer", r.finish(ended).Answer, "y")
	_, err = r.Start(retry)
	check.Contains(t, fmt.Sprint(err), "only the last turn")
	r.id = original
	r.run("C")

	var sent []string
	for _, request := range r.model.Requests("A") {
		sent = append(sent, texts(request))
	}
	check.Equal(t, "requests", strings.Join(sent, " | "), "A | A a B | A a X | A a X | A a B b C")
	r.checkRebuilt(original, "A", "A a B", "A a B b C")
	r.checkRebuilt(fork, "A", "A a X", "A a X")
	record, err := r.db.Record(fork)
	r.check(err)
	check.Equal(t, "the fork's turns, last answer and own requests", fmt.Sprint(len(record.Traces), record.Last().Made(), record.Total().Requests), "2y2")
}

func TestAReplayIsPaidForAndChangesNothing(t *testing.T) {
	write := use(call("write_file", "path", "a.txt", "content", "x"))
	release := make(chan struct{})
	r := newRig(t, permit.All, script{"A": {say("a"), llmtest.After(release, say("b")), write, say("c")}})
	r.setSlots(2)
	priced := r.settings
	priced.Prices = map[string]config.Price{llmtest.ModelName: {Input: 1, Output: 1}}
	r.run("A")
	generation := r.trace().Children[0].Span
	running := r.start("B")
	for len(r.model.Requests("A")) < 2 {
		runtime.Gosched()
	}

	_, ended, err := r.Replay(core.Replay{Conversation: r.record.Conversation, Generation: generation, Model: llmtest.ModelName, Temperature: 1.2, System: "Be brief.", Settings: priced})
	r.check(err)
	result := r.finish(ended)
	sent := r.model.Requests("A")[2]
	check.Equal(t, "the request", fmt.Sprint(sent.Temperature, sent.System, texts(sent)), "1.2Be brief.A")
	check.Equal(t, "its tools", toolNames(sent), toolNames(r.model.Requests("A")[0]))
	check.Equal(t, "the file that it asked to write", r.read("a.txt"), "<none>")
	check.Equal(t, "its cost", result.Total.Cost, 110_000)
	check.Equal(t, "its call", r.record.Aside[0].Children[0].Message(llm.Assistant).Calls[0].Name, "write_file")
	close(release)
	r.finish(running)
	r.run("C")
	check.Equal(t, "the conversation's cost", r.record.Total().Cost, 110_000)
	r.checkRebuilt(r.id, "A", "A a B", "A a B b C", "A")
}

func TestASubagentKeepsOutWhatItsContextGrewBy(t *testing.T) {
	sized := func(input int64, step llmtest.Step) llmtest.Step {
		return func(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
			reply, err := step(ctx, request, onDelta)
			reply.Tokens = llm.Tokens{Input: input, Output: 10}
			return reply, err
		}
	}
	r := newRig(t, permit.AskFirst, script{
		"Go":   {sized(500, use(task("explorer", "Look"))), sized(600, say("Done"))},
		"Look": {sized(300, use(call("list_files"))), sized(700, use(call("list_files", "path", "x"))), sized(1000, say("Nothing"))},
	})
	r.run("Go")
	report, err := r.db.Costs(store.CostQuery{By: "agent"})
	r.check(err)
	check.Equal(t, "kept out, local and cacheable", fmt.Sprint(report.Total.KeptOut, report.Total.LocalTokens, report.Total.Cacheable), "700 3150 3100")
}
