package core_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"muster/core"
	"muster/core/check"
	"muster/core/llm"
	"muster/core/llm/llmtest"
	"muster/core/permit"
)

// windowed plays steps as a server with a real window does. It counts so many tokens for each that
// Muster estimates, refuses what does not fit, and answers a request without tools with summary.
func windowed(scale float64, summary llmtest.Step, steps ...llmtest.Step) []llmtest.Step {
	return slices.Repeat([]llmtest.Step{func(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
		size := request.Estimate()
		for _, message := range request.Messages {
			size += message.Estimate()
		}
		if size = int64(scale * float64(size)); size > int64(request.Window) {
			return llm.Reply{}, llm.ErrOverflow
		}
		step := summary
		if len(request.Tools) > 0 {
			step, steps = steps[0], steps[1:]
		}
		reply, err := step(ctx, request, onDelta)
		reply.Tokens = llm.Tokens{Input: size, Output: 10}
		return reply, err
	}}, 500)
}

// reads makes files, and steps that each say something and read one.
func (r *rig) reads(count int, remark, line string, lines int) (steps []llmtest.Step) {
	for i := range count {
		r.write(fmt.Sprint(i), strings.Repeat(line+"\n", lines))
		steps = append(steps, llmtest.Reply(llm.Message{Text: remark, Calls: []llm.Call{call("read_file", "path", fmt.Sprint(i))}}))
	}
	return append(steps, say("Finished."))
}

func smallRig(t *testing.T) (*rig, script) {
	lines := script{}
	r := newRig(t, permit.All, lines)
	r.model.Info.Window = 4096
	return r, lines
}

// checkRequests holds that each request has the task, and each call its result.
func checkRequests(t interface{ Errorf(string, ...any) }, requests []llm.Request, task string) {
	for number, request := range requests {
		if !slices.ContainsFunc(request.Messages, func(m llm.Message) bool { return m.Text == task }) {
			t.Errorf("request %d lacks the task", number)
		}
		open := 0
		for _, message := range request.Messages {
			if isResult := message.Role == llm.ToolResult; isResult != (open > 0) {
				t.Errorf("request %d has a call or a result by itself", number)
			} else if isResult {
				open--
			}
			open += len(message.Calls)
		}
	}
}

func (r *rig) compactions() (titles string) {
	for node := range r.trace().All() {
		if node.Kind == core.CompactionSpan {
			titles += node.Parent.Name + " " + node.Title + "\n"
		}
	}
	return titles
}

func TestOldResultsAreMaskedInBatches(t *testing.T) {
	r, lines := smallRig(t)
	lines["the task"] = windowed(1, nil, append(r.reads(12, "", "some words on a line", 50), say("Again."))...)
	check.Equal(t, "answer", r.run("the task").Answer, "Finished.")
	check.Equal(t, "compactions, each of them by masking", fmt.Sprint(r.trace().Count(core.CompactionSpan), strings.Count(r.compactions(), "masked")), "1 1")
	results := r.model.Results("the task")
	check.Contains(t, results[0], "removed to save context")
	check.Contains(t, results[11], "50\tsome words")

	r.shut()
	r.open()
	r.run("more")
	sent := r.model.Requests("the task")
	check.Equal(t, "the history after a restart", fmt.Sprint(sent[13].Messages[:len(sent[12].Messages)]), fmt.Sprint(sent[12].Messages))
	checkRequests(t, sent, "the task")
	r.checkStored(map[string][]llm.Request{"main": sent})
}

func TestASubagentsLongHistoryIsSummarised(t *testing.T) {
	r, lines := smallRig(t)
	lines["go"] = []llmtest.Step{use(task("general", "the task")), say("ok")}
	lines["the task"] = windowed(1, say("What matters."), r.reads(12, strings.Repeat("中文", 200), "x", 1)...)
	r.run("go")
	check.Equal(t, "report", r.model.Results("go")[0], "Finished.")
	check.Contains(t, r.compactions(), "general#1 summarised")
	sent := r.model.Requests("the task")
	check.Contains(t, sent[len(sent)-1].Messages[1].Text, "Summary", "What matters.")
	checkRequests(t, sent, "the task")
	r.checkStored(map[string][]llm.Request{"main": r.model.Requests("go"), "general": sent})
}

func TestWhateverTheSizesTheTurnFinishes(t *testing.T) {
	check.Property(t, 40, func(rt *rapid.T) {
		r, lines := smallRig(t)
		r.model.Info.Window = rapid.SampledFrom([]int{4096, 8192}).Draw(rt, "window")
		var steps []llmtest.Step
		for i := range rapid.IntRange(1, 12).Draw(rt, "steps") {
			reply := llm.Message{Text: strings.Repeat("word ", rapid.SampledFrom([]int{0, 100, 5000}).Draw(rt, "remark"))}
			for j := range rapid.IntRange(1, 6).Draw(rt, "calls") {
				name := fmt.Sprint(i, "-", j)
				r.write(name, strings.Repeat("a line of text\n", rapid.SampledFrom([]int{1, 100, 5000}).Draw(rt, "lines")))
				reply.Calls = append(reply.Calls, call("read_file", "path", name))
			}
			steps = append(steps, llmtest.Reply(reply))
		}
		lines["the task"] = windowed(rapid.SampledFrom([]float64{0.7, 1, 2}).Draw(rt, "scale"), say("Summary."), append(steps, say("Finished."))...)
		if result := r.run("the task"); result.Answer != "Finished." {
			rt.Fatalf("%s\n%s", result.Problem, r.shape())
		}
		checkRequests(rt, r.model.Requests("the task"), "the task")
	})
}

func TestAResultTwiceTheWindowIsClipped(t *testing.T) {
	r, lines := smallRig(t)
	lines["the task"] = windowed(1, nil, r.reads(1, "", "some words on a line", 2000)...)
	r.run("the task")
	check.Equal(t, "trace", r.shape(), "main[gen read_file gen]")
	check.Contains(t, r.model.Results("the task")[0], "of 2000. For more, use offset")
}

func TestAFailedSummaryLeavesTheHistoryIntact(t *testing.T) {
	r, lines := smallRig(t)
	lines["the task"] = windowed(1, llmtest.Fail(errors.New("the runner died")), r.reads(12, strings.Repeat("word ", 400), "x", 1)...)
	result := r.run("the task")
	check.Contains(t, result.Problem, "could not be summarised, and is unchanged", "the runner died")
	check.Equal(t, "summaries tried", r.trace().Count(core.CompactionSpan), 1)
	steps := r.trace().Count(core.GenerationSpan)

	r.model.Info.Window = 32768
	check.Equal(t, "answer with a larger window", r.run("").Answer, "Finished.")
	check.Equal(t, "the history that it went on from", len(r.model.Requests("the task")[steps+1].Messages), 1+2*steps)
}

func TestWhatCanNeverFitIsNamed(t *testing.T) {
	r, _ := smallRig(t)
	check.Contains(t, r.run(strings.Repeat("字", 4000)).Problem, "the message alone takes about 4004 tokens", "4096-token window")
	r.model.Info.Window = 512
	check.Contains(t, r.run("short").Problem, "the system prompt and tools take about", "512-token window")
	check.Equal(t, "trace", r.shape(), "main:limit")
}

func TestCompactOnDemandAndTheMeter(t *testing.T) {
	r, lines := smallRig(t)
	r.model.Info.Window = 16384
	lines["the task"] = windowed(2, say("What matters."), append(r.reads(3, "", "some words on a line", 50), say("Again."))...)
	r.run("/compact")
	check.Contains(t, r.trace().Notices, "nothing to compact")
	r.run("the task")
	last := r.trace().Children[len(r.trace().Children)-1]
	full := r.trace().Fill()
	check.Equal(t, "the meter is the server's count and the reply", full.Tokens, last.Usage.Input+2*last.Message(llm.Assistant).Estimate())

	r.run("/compact")
	check.Equal(t, "trace", r.shape(), "main[compaction[gen]]")
	check.Equal(t, "the meter fell by over 1,500", r.trace().Fill().Tokens < full.Tokens-1500, true)
	r.run("next")
	var texts []string
	for _, message := range r.model.Requests("the task")[5].Messages {
		texts = append(texts, message.Text[strings.LastIndex(message.Text, "\n")+1:])
	}
	check.Equal(t, "the next request", strings.Join(texts, "|"), "the task|What matters.|Finished.|next")
}

func TestTryingAFailedCompactionAgainCompacts(t *testing.T) {
	r := newRig(t, permit.AskFirst, script{"the task": {say(strings.Repeat("long ", 200)), say("Yes"), llmtest.Fail(errors.New("no")), say("Short.")}})
	r.run("the task")
	r.run("sure?")
	check.Equal(t, "the first try", r.run("/compact").Status, core.Failed)
	r.run("")
	check.Equal(t, "the second", r.shape(), "main[compaction[gen]]")
}

func TestCompactingTooLittleIsDoneWithANotice(t *testing.T) {
	r := newRig(t, permit.All, script{"Hello": {say("Hi."), say("Well."), say(strings.Repeat("A long summary. ", 20)), say("Bye.")}})
	for _, c := range []struct{ before, shape string }{{"", "main"}, {"Hello", "main"}, {"How are you?", "main[compaction[gen]]"}} {
		if c.before != "" {
			r.run(c.before)
		}
		check.Equal(t, "status after "+c.before, r.run("/compact").Status, core.Done)
		check.Equal(t, "trace", r.shape(), c.shape)
		check.Equal(t, "notice", r.trace().Notices, "There is nothing to compact yet.")
	}
	r.run("Goodbye")
	check.Equal(t, "the history is whole", len(r.model.Requests("Hello")[3].Messages), 5)
}
