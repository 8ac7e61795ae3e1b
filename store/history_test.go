package store_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // a fresh machine may have no zones

	"pgregory.net/rapid"

	"muster/core"
	"muster/core/check"
	"muster/core/llm"
	"muster/store"
	"muster/store/storetest"
)

func newHistory(t *testing.T) (db *store.Store, author *storetest.Author, dir string) {
	dir = check.Dir(t)
	db, err := store.Open(filepath.Join(dir, "muster.db"))
	check.OK(t, err)
	t.Cleanup(func() { check.OK(t, db.Close()) })
	return db, storetest.New(t, db, time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)), dir
}

func titles(t *testing.T, db *store.Store, q store.TraceQuery) string {
	t.Helper()
	q.Limit = 10
	traces, err := db.Traces(t.Context(), q)
	check.OK(t, err)
	var titles []string
	for _, trace := range traces {
		titles = append(titles, trace.Title)
	}
	return strings.Join(titles, " ")
}

func TestSearchFindsTheSameWithAndWithoutItsIndex(t *testing.T) {
	db, author, _ := newHistory(t)
	c := author.Conversation("/p")
	author.Turn(c, "one", "Totals are ROUNDED in computeHTTPTotal, see cart/total.go; İstanbul Größe", 0, 0)
	author.Turn(c, "two", `找出渲染相關的檔案abc and "quoted" OR NEAR(x) a=>b`, 0, 0)
	author.Turn(c, "three", "go cart total; 染渲", 0, 0)
	for range 2 {
		for text, want := range map[string]string{
			"round": "one", "ROUNDED one": "one", "httptotal": "one", "total": "three one", "cart/total.go": "one", `"cart total"`: "three", "total cart": "three one",
			"渲染": "two", "案": "two", "染": "three two", "渲染相關": "two", "渲染　檔案": "two", "檔案abc": "two", "相渲": "", "größe": "one", "İstanbul": "one",
			`"`: "two", "near(x)": "two", "=>": "two", "OR": "two", "*": "", "' OR 1 --": "", "rounded two": "", "ounded": "", "ttptotal": "", " ": "three two one",
		} {
			check.Equal(t, "traces with "+text, titles(t, db, store.TraceQuery{Text: text}), want)
		}
		check.OK(t, db.Index(t.Context()))
	}
	found, err := db.Traces(t.Context(), store.TraceQuery{Text: "größe", Limit: 1})
	check.OK(t, err)
	span, err := db.Span(found[0].Hit.SpanID)
	check.OK(t, err)
	check.Equal(t, "the hit", fmt.Sprint(span.Kind, found[0].Hit.Before, "[", found[0].Hit.Match, "]"), "generation, see cart/total.go; İstanbul [Größe]")
}

func TestTracesAreFilteredAndSorted(t *testing.T) {
	db, author, _ := newHistory(t)
	author.Turn(author.Conversation("/a"), "large", "", 3, 9)
	author.Now = author.Now.Add(48 * time.Hour)
	small := author.Conversation("/b")
	author.Turn(small, "small", "", 0, 0)
	check.OK(t, db.Flush())
	facets, err := db.Facets()
	check.OK(t, err)
	check.Equal(t, "projects", fmt.Sprint(facets.Projects), "[/b /a]")
	for want, queries := range map[string][]store.TraceQuery{
		"small large": {{}, {Agent: "main"}, {Status: core.Done}},
		"large small": {{Order: store.ByTokens}, {Order: store.ByDuration}},
		"large":       {{Project: "/a"}, {Agent: facets.Agents[0]}, {Period: store.DaysFrom(author.Now, -2, 1)}},
		"small":       {{ConversationID: small.ID}, {Period: store.DaysFrom(author.Now, 0, 1)}},
		"":            {{Status: core.Failed}, {Model: "other"}},
	} {
		for _, q := range queries {
			check.Equal(t, fmt.Sprintf("%+v", q), titles(t, db, q), want)
		}
	}
}

func TestDeletingLeavesOnlyTheSpendAndWhatAForkShares(t *testing.T) {
	db, author, dir := newHistory(t)
	files := func() string { return check.Read(dir, "muster.db") + check.Read(dir, "muster.db-wal") }
	c := author.Conversation("/p")
	c.Title = "Zanzibar title"
	author.Turn(c, "shared", "Kept for the fork", 0, 0)
	second := author.Turn(c, "second", "The password is zanzibar", 20, 20)
	db.Save(core.Prompt{TraceID: second, ID: "own", Prompt: llm.Prompt{System: "zanzibar rules"}})
	change := core.Change{TraceID: second}
	change.Before.Exists, change.Before.Content = true, []byte("zanzibar in a file")
	check.OK(t, db.Flush())
	check.OK(t, db.SaveChanges([]core.Change{change}))
	check.OK(t, db.Remember(store.DraftKey(c.ID), "zanzibar draft"))
	check.OK(t, db.Index(t.Context()))
	fork, err := db.Fork(c, second, "A fork")
	check.OK(t, err)
	before, err := db.Costs(store.CostQuery{By: "conversation"})
	check.OK(t, err)
	size := len(files())

	check.OK(t, db.Delete(c.ID))
	check.Equal(t, "text left in the files", strings.Count(strings.ToLower(files()), "anzibar"), 0)
	check.Equal(t, "most of the space is free", len(files()) < size/4, true)
	after, err := db.Costs(store.CostQuery{By: "conversation"})
	check.OK(t, err)
	check.Equal(t, "spend", after.Costs[0], store.Cost{Key: c.ID, Total: before.Total})
	check.Equal(t, "found in the fork", titles(t, db, store.TraceQuery{Text: "kept", ConversationID: fork}), "shared")
	record, err := db.Record(fork)
	check.OK(t, err)
	request, err := db.Request(record.Last().Children[0].Span)
	check.OK(t, err)
	check.Equal(t, "the fork's request", request.System+request.Messages[0].Text, "You are a coding agent.shared")

	_, err = db.Fork(c, second, "Too late")
	check.Contains(t, fmt.Sprint(err), "not found")
	check.OK(t, db.Delete(fork))
	check.Equal(t, "the shared text, once nobody has it", strings.Contains(files(), "for the fork"), false)
}

func TestEveryTotalIsTheSumOfItsGenerations(t *testing.T) {
	zones := []string{"UTC", "Asia/Kathmandu", "America/Santiago", "America/Havana", "Australia/Lord_Howe"}
	check.Property(t, 25, func(r *rapid.T) {
		db, _, _ := newHistory(t)
		zone, err := time.LoadLocation(rapid.SampledFrom(zones).Draw(r, "zone"))
		check.OK(t, err)
		around := rapid.SampledFrom([]time.Time{time.Date(2026, 9, 5, 0, 0, 0, 0, time.UTC), time.Date(2026, 3, 7, 0, 0, 0, 0, time.UTC)}).Draw(r, "summer time")
		want := map[string]core.Usage{}
		for i := range rapid.IntRange(1, 4).Draw(r, "traces") {
			c := core.Conversation{ID: fmt.Sprint("c", i), Project: fmt.Sprint("/p", i%2), Updated: around}
			root := core.Span{ID: core.NewID(), ConversationID: c.ID, Kind: core.TraceSpan, Status: core.Running, Started: around}
			root.TraceID = root.ID
			_, err := db.Begin(c, root)
			check.OK(t, err)
			for range rapid.IntRange(1, 6).Draw(r, "generations") {
				s := saveGeneration(t, r, db, root)
				for _, key := range []string{"all", root.ID, c.ID, c.Project, s.Agent, s.Model, s.Started.In(zone).Format(time.DateOnly)} {
					want[key] = want[key].Plus(s.Usage)
				}
			}
		}
		traces, err := db.Traces(t.Context(), store.TraceQuery{Limit: 10})
		check.OK(t, err)
		for _, trace := range traces {
			record, err := db.Outline(trace.ID)
			check.OK(t, err)
			check.Equal(t, "a listed trace", trace.Total, want[trace.ID])
			check.Equal(t, "an open trace", record.Total(), want[trace.ID])
		}
		for _, by := range store.Groupings {
			report, err := db.Costs(store.CostQuery{By: by, Zone: zone})
			check.OK(t, err)
			check.Equal(t, "the total by "+by, report.Total.Usage, want["all"])
			for _, cost := range report.Costs {
				check.Equal(t, cost.Key, cost.Total.Usage, want[cost.Key])
			}
			for _, day := range report.Days {
				check.Equal(t, "a day by "+by, day.Total().Usage, want[day.Since.Format(time.DateOnly)])
			}
		}
	})
}

// saveGeneration saves one several times over, as a stream's estimates do, and returns it as it last was.
func saveGeneration(t *testing.T, r *rapid.T, db *store.Store, root core.Span) core.Span {
	s, count := root, rapid.Int64Range(0, 1e9)
	s.ID, s.ParentID, s.Kind = core.NewID(), root.ID, core.GenerationSpan
	s.Agent, s.Model = rapid.SampledFrom([]string{"main", "explorer"}).Draw(r, "agent"), rapid.SampledFrom([]string{"m1", "m2"}).Draw(r, "model")
	s.Started = root.Started.Add(time.Duration(rapid.IntRange(0, 3*24*60).Draw(r, "minutes")) * time.Minute)
	for range rapid.IntRange(1, 3).Draw(r, "updates") {
		s.Usage = core.Usage{
			Requests: 1, Cost: core.Money(count.Draw(r, "cost")), Estimated: count.Draw(r, "estimated") % 2, Unpriced: count.Draw(r, "unpriced") % 2,
			Tokens: llm.Tokens{Input: count.Draw(r, "input"), Cached: count.Draw(r, "cached"), CacheWrite: count.Draw(r, "written"), Output: count.Draw(r, "output")},
		}
		if db.Save(s); rapid.Bool().Draw(r, "flush") {
			check.OK(t, db.Flush())
		}
	}
	return s
}
