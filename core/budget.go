package core

import (
	"context"
	"fmt"
	"sync"
	"time"

	"muster/core/config"
	"muster/core/permit"
)

// budget holds a turn's limits over all its agents.
type budget struct {
	mu      sync.Mutex
	limits  config.Limits
	started int64
	used    Usage

	// asking is held by the one agent that asks for more, on behalf of all.
	asking   chan struct{}
	declined bool
}

// overrun is a limit that has been reached.
type overrun struct {
	setting, reached, next string
	raise                  func()
}

func (o overrun) asEnding() error {
	return ending{Limit, fmt.Sprintf("%s. To allow more, raise limits.%s", o.reached, o.setting)}
}

// check returns the limit that forbids another request. If there is none and count is set, it counts one.
// month is what other turns have spent this month, or nil for a request that costs nothing.
func (b *budget) check(month *Money, count bool) *overrun {
	b.mu.Lock()
	defer b.mu.Unlock()
	l := &b.limits
	for _, limit := range []struct {
		setting, unit string
		value         *int64
		used          int64
	}{{"requests", "requests", &l.Requests, b.started}, {"total_tokens", "tokens", &l.TotalTokens, b.used.Sum()}, {"output_tokens", "output tokens", &l.OutputTokens, b.used.Output}} {
		if next := limit.used + *limit.value; *limit.value > 0 && limit.used >= *limit.value {
			return &overrun{limit.setting, fmt.Sprintf("the turn reached its limit of %d %s", *limit.value, limit.unit), fmt.Sprint(next), func() { *limit.value = next }}
		}
	}
	spent := b.used.Cost.Dollars()
	if next := spent + l.Cost(); l.Cost() > 0 && spent >= l.Cost() {
		return &overrun{"cost_usd", fmt.Sprintf("the turn reached its limit of $%g", l.Cost()), fmt.Sprintf("$%.2f", next), func() { l.CostUSD = &next }}
	}
	if month != nil && l.MonthlyUSD > 0 && (*month+b.used.Cost).Dollars() >= l.MonthlyUSD {
		next := (*month + b.used.Cost).Dollars() + l.MonthlyUSD/4
		return &overrun{"monthly_cost_usd", fmt.Sprintf("this month reached its limit of $%g", l.MonthlyUSD), fmt.Sprintf("$%.2f", next), func() { l.MonthlyUSD = next }}
	}
	if count {
		b.started++
	}
	return nil
}

func (b *budget) charge(usage Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used = b.used.Plus(usage)
}

func (b *budget) total() Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// checkBudget is budget.check for this agent's next request.
func (a *agent) checkBudget(count bool) (*overrun, error) {
	t := a.turn
	if t.settings.Limits.MonthlyUSD == 0 || a.price == nil || a.price.Input+a.price.Output == 0 {
		return t.budget.check(nil, count), nil
	}
	now := time.Now()
	month, err := t.engine.options.Store.SpentSince(time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.Local), t.root.id)
	if err != nil {
		return nil, fmt.Errorf("the monthly limit cannot be checked: %w", err)
	}
	return t.budget.check(&month, count), nil
}

// askForMore returns nil once the limits allow another request. Every agent that reaches one waits
// here with its work intact, and the user is asked once for them all.
func (a *agent) askForMore(ctx context.Context) error {
	t, b := a.turn, &a.turn.budget
	select {
	case b.asking <- struct{}{}:
		defer func() { <-b.asking }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	over, err := a.checkBudget(false)
	if over == nil {
		return err
	}
	if b.declined {
		return over.asEnding()
	}
	decision := t.engine.approvals.ask(ctx, func() permit.Decision { return permit.Decision{Verdict: permit.Ask} }, Approval{
		ConversationID: t.conversation.ID, Project: t.conversation.Project, SpanID: a.span.id, Chain: a.chain(),
		Need: permit.Need{Kind: permit.Spend}, Title: fmt.Sprintf("%s. Raise it to %s for this turn, and go on?", over.reached, over.next),
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if b.declined = decision.Verdict != permit.Allow; b.declined {
		return over.asEnding()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	over.raise()
	return nil
}

// checkPrice keeps a dollar limit from being passed in silence by a model whose price is unknown.
func (a *agent) checkPrice() error {
	limits, name := a.turn.settings.Limits, a.provider+"/"+a.modelName
	switch {
	case a.price != nil:
	case limits.MonthlyUSD > 0 || limits.CostUSD != nil && limits.Cost() > 0:
		return ending{Limit, fmt.Sprintf("%s has no known price, so your dollar limit cannot be kept. Give it one under [prices.%q], or set the limit to 0", name, name)}
	case limits.Cost() > 0:
		a.turn.notice(fmt.Sprintf("%s has no known price, so the limit of $%g a turn does not count it. Give it one under [prices.%q].", name, limits.Cost(), name))
	}
	return nil
}
