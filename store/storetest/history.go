// Package storetest fills a store with a made-up history, for benchmarks and tests of the screens.
package storetest

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"muster/core"
	"muster/core/check"
	"muster/core/llm"
	"muster/store"
)

// Author writes turns through the store's own API. The same calls give the same text.
type Author struct {
	t      testing.TB
	db     *store.Store
	random *rand.Rand
	words  *rand.Zipf
	// Now is when the next span starts, and Spans how many have been written.
	Now       time.Time
	Spans     int
	positions map[string]int
}

// New returns an author whose first turn is at the given time.
func New(t testing.TB, db *store.Store, start time.Time) *Author {
	random := rand.New(rand.NewPCG(1, 2))
	return &Author{t: t, db: db, random: random, words: rand.NewZipf(random, 1.1, 2, 200_000), Now: start, positions: map[string]int{}}
}

var (
	common = strings.Fields("the a of to is in and total func return error cart order test price line tax round coupon 渲染 檔案 測試 refund handler")
	models = [][2]string{{"ollama", "qwen3.5:9b"}, {"ollama", "qwen3.5:9b"}, {"ollama", "qwen3.5:4b"}, {"work", "big-model"}}
	roles  = []string{"explorer", "explorer", "general", "reviewer"}
)

// Text is so many words, as frequent and as rare as in a language.
func (a *Author) Text(count int) string {
	words := make([]string, count)
	for i := range words {
		if rank := a.words.Uint64(); rank < uint64(len(common)) {
			words[i] = common[rank]
		} else {
			words[i] = strconv.FormatUint(rank*2654435761%1e10, 36)
		}
	}
	return strings.Join(words, " ")
}

// Conversation returns a new one, which its first turn saves.
func (a *Author) Conversation(project string) core.Conversation {
	clear(a.positions)
	return core.Conversation{ID: core.NewID(), Project: project, Title: a.Text(5), Agent: "main"}
}

// Turn writes a turn with so many subagents, of so many steps each, and returns its trace's id.
func (a *Author) Turn(c core.Conversation, prompt, answer string, subagents, steps int) string {
	model := models[a.random.IntN(len(models))]
	root := core.Span{
		ID: core.NewID(), ConversationID: c.ID, Kind: core.TraceSpan, Name: "main", Agent: "main", Status: core.Running, Started: a.Now,
		Provider: model[0], Model: model[1], Detail: core.Detail{Title: prompt},
	}
	root.TraceID, c.Updated = root.ID, a.Now
	_, err := a.db.Begin(c, root)
	check.OK(a.t, err)
	a.db.Save(core.Prompt{TraceID: root.ID, ID: "prompt", Prompt: llm.Prompt{System: "You are a coding agent."}})
	a.say(root, core.MainThread, true, llm.Message{Role: llm.User, Text: prompt})
	for i := range subagents {
		a.generate(root, core.MainThread, llm.Message{Calls: []llm.Call{{Name: "task", Args: []byte(`{}`)}}})
		task := a.start(root, core.ToolSpan, "task")
		task.Agent = roles[a.random.IntN(len(roles))]
		agent := a.start(task, core.AgentSpan, fmt.Sprint(task.Agent, "#", i+1))
		agent.Title, agent.Thread = a.Text(4), agent.ID
		a.say(agent, agent.ID, true, llm.Message{Role: llm.User, Text: a.Text(20)})
		for range steps {
			a.generate(agent, agent.ID, llm.Message{Calls: []llm.Call{{Name: "read_file", Args: []byte(`{"path":"a.go"}`)}}})
			tool := a.start(agent, core.ToolSpan, "read_file")
			tool.Title = a.Text(1) + ".go"
			a.say(tool, agent.ID, false, llm.Message{Role: llm.ToolResult, Text: a.Text(20 + a.random.IntN(200))})
			a.end(tool, 20*time.Millisecond)
		}
		report := a.Text(40)
		a.generate(agent, agent.ID, llm.Message{Text: report})
		a.end(agent, 0)
		a.say(task, core.MainThread, false, llm.Message{Role: llm.ToolResult, Text: report})
		a.end(task, 0)
	}
	a.generate(root, core.MainThread, llm.Message{Text: answer})
	a.end(root, 0)
	return root.ID
}

func (a *Author) start(parent core.Span, kind core.Kind, name string) core.Span {
	span := parent
	span.ID, span.ParentID, span.Kind, span.Name, span.Started, span.Detail = core.NewID(), parent.ID, kind, name, a.Now, core.Detail{}
	a.db.Save(span)
	return span
}

func (a *Author) end(span core.Span, after time.Duration) {
	a.Now, a.Spans = a.Now.Add(after), a.Spans+1
	span.Status, span.Ended = core.Done, a.Now
	a.db.Save(span)
}

func (a *Author) say(span core.Span, thread string, task bool, message llm.Message) {
	a.db.Save(core.Message{Thread: thread, Position: a.positions[thread], SpanID: span.ID, Task: task, Message: message})
	a.positions[thread]++
}

func (a *Author) generate(under core.Span, thread string, reply llm.Message) {
	span := a.start(under, core.GenerationSpan, under.Model)
	span.Request = &core.Request{
		Options: llm.Options{Model: span.Model, Window: 32768}, Protocol: "ollama", PromptID: "prompt", Thread: thread, Ranges: []core.Range{{0, a.positions[thread]}},
	}
	span.Usage = core.Usage{Requests: 1, Local: 1, Tokens: llm.Tokens{Input: a.random.Int64N(900), Cached: a.random.Int64N(4000), Output: a.random.Int64N(300)}}
	if span.Provider != "ollama" {
		span.Usage.Local, span.Usage.Cost = 0, core.Money(span.Usage.Sum()*900)
	}
	if span.CacheReported, span.FirstToken = true, 300*time.Millisecond; thread != core.MainThread {
		span.KeptOut = span.Usage.Input
	}
	reply.Role = llm.Assistant
	a.say(span, thread, false, reply)
	a.end(span, time.Second+time.Duration(a.random.IntN(4000))*time.Millisecond)
}

// Year writes so many conversations of about 100 spans each, in eight projects, over the year up to now.
func Year(t testing.TB, db *store.Store, conversations int) *Author {
	const year = 364 * 24 * time.Hour
	a, start := New(t, db, time.Time{}), time.Now().Add(-year-time.Hour)
	for i := range conversations {
		a.Now = start.Add(year / time.Duration(conversations) * time.Duration(i))
		c := a.Conversation(fmt.Sprint("/code/project-", a.random.IntN(8)))
		for range 1 + a.random.IntN(7) {
			a.Turn(c, a.Text(8), a.Text(60), a.random.IntN(4), 3+a.random.IntN(7))
			a.Now = a.Now.Add(time.Minute)
		}
	}
	check.OK(t, db.Flush())
	return a
}
