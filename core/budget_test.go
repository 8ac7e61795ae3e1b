package core_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"muster/core"
	"muster/core/check"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/llm/llmtest"
	"muster/core/permit"
)

func TestRaisingALimitResumesEveryChild(t *testing.T) {
	look := []llmtest.Step{use(call("list_files")), say("done")}
	r := newRig(t, permit.All, script{"go": {use(task("explorer", "A"), task("explorer", "B"), task("explorer", "C")), say("ok")}, "A": look, "B": look, "C": look})
	r.setSlots(3)
	r.settings.Limits.Requests = 4
	ended := r.start("go")
	approval := r.asked(1)
	check.Contains(t, approval.Title, "limit of 4 requests", "Raise it to 8")
	r.await("the requests in flight", func() bool { return r.trace().Total.Output == 40 })
	order, _ := r.model.Order()
	check.Equal(t, "requests while it asks", len(order), 4)
	r.check(r.Answer(approval.ID, core.AllowOnce, ""))
	check.Equal(t, "status", r.finish(ended).Status, core.Done)
	check.Equal(t, "reports and questions", fmt.Sprint(r.model.Results("go"), len(r.approvals)), "[done done done] 1")
}

func TestWhatABrokenReplyReportedIsCharged(t *testing.T) {
	r := newRig(t, permit.All, script{"go": {func(_ context.Context, _ llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
		onDelta(llm.Delta{Text: "half"})
		return llm.Reply{Tokens: llm.Tokens{CacheWrite: 100_000}}, errors.New("overloaded")
	}}})
	check.Equal(t, "tokens", r.run("go").Total.Tokens, llm.Tokens{CacheWrite: 100_000, Output: 1})
}

func TestTheMonthlyLimitCountsOtherConversationsAndSparesFreeModels(t *testing.T) {
	r := newRig(t, permit.All, script{"go": {say("one"), say("free")}})
	r.settings.Limits.MonthlyUSD, r.settings.Prices = 0.01, map[string]config.Price{"scripted": {Output: 1000}}
	r.run("go")
	r.id = core.NewID()
	ended := r.start("go")
	r.check(r.Answer(r.asked(1).ID, core.Reject, ""))
	check.Contains(t, r.finish(ended).Problem, "this month reached its limit of $0.01")
	r.settings.Model = "unpriced-but-local"
	check.Equal(t, "answer", r.run("go").Answer, "free")
}

func TestADollarLimitThatCannotBeKeptIsNotPassedInSilence(t *testing.T) {
	r := newRig(t, permit.All, script{"go": {say("ok")}})
	r.model.Info.Remote = true
	r.run("go")
	check.Contains(t, r.trace().Notices, "no known price", "$5")
	r.settings.Limits.CostUSD = new(5.0)
	result := r.run("go")
	check.Equal(t, "under a limit that the user set", fmt.Sprint(result.Status, result.Total.Requests), "limit0")
}

func TestTheBuiltInPricesAreForTheMakersOwnService(t *testing.T) {
	r := newRig(t, permit.All, script{"go": {say("ok"), say("ok")}})
	r.settings.Providers["direct"] = config.Provider{Kind: "anthropic"}
	r.settings.Providers["proxy"] = config.Provider{Kind: "anthropic", URL: "https://proxy.invalid"}
	r.settings.Model = "direct/claude-opus-4-8"
	check.Equal(t, "70 at $5, 30 at $0.50 and 10 at $25 a million", r.run("go").Total.Cost, 615_000)
	r.settings.Model = "proxy/claude-opus-4-8"
	check.Equal(t, "unpriced", r.run("go").Total.Unpriced, 1)
}

func TestRequestsAreSpacedOut(t *testing.T) {
	const wait = 700 * time.Millisecond
	r := newRig(t, permit.All, script{"go": {
		llmtest.Fail(llm.TransientError{Err: errors.New("slow down"), After: wait}), say("ok"),
		use(call("list_files")), say("ok"),
		llmtest.Fail(llm.TransientError{Err: errors.New("slow down"), After: time.Hour}),
	}})
	gap := func() time.Duration {
		return r.trace().Children[len(r.trace().Children)-1].Started.Sub(r.trace().Started)
	}
	r.run("go")
	check.Equal(t, "Retry-After was waited out", gap() >= wait, true)
	r.settings.Providers["ollama"] = config.Provider{URL: "http://127.0.0.1:1", RequestsPerMinute: 120}
	r.run("go")
	check.Equal(t, "half a second apart", gap() >= 490*time.Millisecond, true)
	check.Contains(t, r.run("go").Problem, "asks to wait 1h")
}
