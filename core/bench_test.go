package core_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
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

var soak = flag.Duration("soak", 10*time.Second, "how long BenchmarkSoak runs turns")

// worker is a model that keeps nothing, so that the memory measured is the engine's. Its task is
// "delegate N", "read N" or "change N".
type worker struct {
	*llmtest.Model
	sent atomic.Int64
	// atEnd is called for the last request of a turn, when the engine holds the most.
	atEnd func()
}

func (w *worker) Chat(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	verb, count, steps := "", 0, 0
	w.sent.Add(4 * request.Estimate())
	for _, message := range request.Messages {
		w.sent.Add(int64(len(message.Text)))
		if steps += len(message.Calls); message.Role == llm.User {
			steps = 0
			_, _ = fmt.Sscan(message.Text, &verb, &count) // anything else gets an answer at once
		}
	}
	reply := llm.Message{Role: llm.Assistant, Text: "This is what I will do next."}
	switch {
	case steps >= count && len(request.Tools) > 4:
		w.atEnd()
	case steps >= count:
	case verb == "delegate":
		reply.Calls = slices.Repeat([]llm.Call{task("explorer", "read 3")}, count)
	case verb == "read":
		reply.Calls = []llm.Call{call("read_file", "path", "lines", "offset", 1+steps, "limit", 20)}
	default:
		reply.Calls = []llm.Call{call("write_file", "path", "out/"+core.NewID(), "content", "x"), call("bash", "command", "rm -r out")}
	}
	return llmtest.Reply(reply)(ctx, request, onDelta)
}

// stand is an engine on a real store, with the limits raised.
type stand struct {
	*core.Engine
	model worker
	db    *store.Store
	home  config.Home
	turn  core.Turn
}

func newStand(b *testing.B) *stand {
	s := &stand{home: config.Home{ConfigDir: b.TempDir(), DataDir: b.TempDir()}}
	s.model.Model, s.model.atEnd = llmtest.New(nil), func() {}
	s.model.Info.Window = 1 << 20
	s.turn = core.Turn{Project: check.Dir(b), Settings: config.Defaults(), Team: config.BuiltIn()}
	settings := &s.turn.Settings
	settings.Model, settings.Approve, settings.Limits.Requests, settings.Subagents.MaxTotal = llmtest.ModelName, permit.All, 0, 1000
	settings.Providers[config.DefaultProvider] = config.Provider{URL: "http://127.0.0.1:1", Parallel: 8}
	check.Write(b, s.turn.Project, "lines", strings.Repeat("a line of the length that is usual in source code\n", 600))
	var err error
	s.db, err = store.Open(s.home.Database())
	check.OK(b, err)
	s.Engine = core.New(core.Options{Store: s.db, Home: s.home, Connect: func(config.Provider) llm.Provider { return &s.model }})
	return s
}

func (s *stand) run(b *testing.B, conversationID, prompt string) {
	s.turn.ConversationID, s.turn.Prompt = conversationID, prompt
	ended, err := s.Start(s.turn)
	check.OK(b, err)
	if result := <-ended; result.Status != core.Done {
		b.Fatal(result.Problem)
	}
}

func (s *stand) close(b *testing.B) (databaseKB float64) {
	s.Close()
	check.OK(b, s.db.Close())
	info, err := os.Stat(s.home.Database())
	check.OK(b, err)
	return float64(info.Size()) / 1000
}

func heapKB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools last for two
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1000
}

// BenchmarkGrowth runs each kind of turn at its usual size and at ten times that. Nothing should grow faster than sent-KB.
func BenchmarkGrowth(b *testing.B) {
	for _, prompt := range []string{"read 50", "read 500", "delegate 8", "delegate 80"} {
		b.Run(prompt, func(b *testing.B) {
			b.ReportAllocs()
			b.StopTimer()
			empty := newStand(b).close(b)
			for range b.N {
				s := newStand(b)
				before := heapKB()
				s.model.atEnd = func() {
					b.StopTimer()
					b.ReportMetric(heapKB()-before, "held-KB")
					b.StartTimer()
				}
				b.StartTimer()
				s.run(b, core.NewID(), prompt)
				b.StopTimer()
				b.ReportMetric(s.close(b)-empty, "database-KB")
				b.ReportMetric(float64(s.model.sent.Load())/1000, "sent-KB")
			}
		})
	}
}

// BenchmarkSoak has one engine run conversations for a long time, and fails if it keeps what they leave.
func BenchmarkSoak(b *testing.B) {
	s := newStand(b)
	defer s.close(b)
	mailbox, turns := s.Subscribe(), 0
	converse := func() {
		id := core.NewID()
		for _, prompt := range []string{"read 5", "delegate 4", "change 2"} {
			s.run(b, id, prompt)
			mailbox.Take()
			turns++
		}
		check.OK(b, s.db.Delete(id))
	}
	for range 2 * core.MaxIdleWorkplaces { // until all that is kept on purpose is there
		converse()
	}
	heap, goroutines := heapKB(), runtime.NumGoroutine()
	for quarter := range 4 {
		for end := time.Now().Add(*soak / 4); time.Now().Before(end); {
			converse()
		}
		b.Logf("%d turns: %.0f KB, %d goroutines", turns, heapKB(), runtime.NumGoroutine())
		if quarter == 3 && (heapKB() > heap+500 || runtime.NumGoroutine() > goroutines+2) {
			b.Errorf("it began with %.0f KB and %d goroutines", heap, goroutines)
		}
	}
	b.ReportMetric(heapKB()-heap, "grown-KB")
	b.ReportMetric(float64(runtime.NumGoroutine()-goroutines), "more-goroutines")
	b.ReportMetric(float64(turns), "turns")
}
