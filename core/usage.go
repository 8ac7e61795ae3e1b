package core

import (
	"encoding/json"
	"fmt"
	"math"
	"sync"

	"muster/core/config"
	"muster/core/llm"
)

// Money is in billionths of a dollar, so that sums are exact.
type Money int64

// Dollars converts for display.
func (m Money) Dollars() float64 { return float64(m) / 1e9 }

// MarshalJSON writes dollars.
func (m Money) MarshalJSON() ([]byte, error) { return json.Marshal(m.Dollars()) }

// Usage is what one generation used, or a sum over several.
type Usage struct {
	Requests int64 `json:"requests"`
	llm.Tokens
	Cost Money `json:"cost_usd"`
	// Unpriced counts the requests whose cost is unknown, and so missing from Cost.
	Unpriced int64 `json:"unpriced_requests"`
	// Estimated counts the requests that ended before the server reported their tokens.
	Estimated int64 `json:"estimated_requests"`
}

// Plus returns the sum.
func (u Usage) Plus(other Usage) Usage { return u.plusTimes(other, 1) }

func (u Usage) plusTimes(other Usage, times int64) Usage {
	u.Requests += times * other.Requests
	u.Input += times * other.Input
	u.Cached += times * other.Cached
	u.CacheWrite += times * other.CacheWrite
	u.Output += times * other.Output
	u.Cost += Money(times) * other.Cost
	u.Unpriced += times * other.Unpriced
	u.Estimated += times * other.Estimated
	return u
}

// priced returns the usage of one request. A nil price is an unknown one.
func priced(tokens llm.Tokens, price *config.Price) Usage {
	usage := Usage{Requests: 1, Tokens: tokens}
	if price == nil {
		usage.Unpriced = 1
		return usage
	}
	cost := func(count int64, perMillion *float64) Money {
		if perMillion == nil {
			perMillion = &price.Input
		}
		return Money(math.Round(float64(count) * *perMillion * 1000))
	}
	usage.Cost = cost(tokens.Input, &price.Input) + cost(tokens.Cached, price.CachedInput) +
		cost(tokens.CacheWrite, price.CacheWrite) + cost(tokens.Output, &price.Output)
	return usage
}

// budget holds a turn's limits over all its agents.
type budget struct {
	mu      sync.Mutex
	limits  config.Limits
	started int64
	used    Usage
}

// start counts a request, or refuses it because a limit has been reached.
func (b *budget) start() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var reached, setting string
	switch l := b.limits; {
	case l.Requests > 0 && b.started >= l.Requests:
		reached, setting = fmt.Sprintf("%d requests", l.Requests), "requests"
	case l.TotalTokens > 0 && b.used.Sum() >= l.TotalTokens:
		reached, setting = fmt.Sprintf("%d tokens", l.TotalTokens), "total_tokens"
	case l.OutputTokens > 0 && b.used.Output >= l.OutputTokens:
		reached, setting = fmt.Sprintf("%d output tokens", l.OutputTokens), "output_tokens"
	case l.CostUSD > 0 && b.used.Cost.Dollars() >= l.CostUSD:
		reached, setting = fmt.Sprintf("$%g", l.CostUSD), "cost_usd"
	default:
		b.started++
		return nil
	}
	return ending{Limit, fmt.Sprintf("the turn reached its limit of %s. Continue in a new turn, or raise limits.%s", reached, setting)}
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
