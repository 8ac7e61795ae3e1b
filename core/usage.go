package core

import (
	"encoding/json"
	"math"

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
	// Local counts the requests that were free because they ran on the user's own hardware.
	Local int64 `json:"local_requests"`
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
	u.Local += times * other.Local
	return u
}

// onOwnHardware is the price of a local model.
var onOwnHardware = &config.Price{}

// priced returns the usage of one request. A nil price is an unknown one.
func priced(tokens llm.Tokens, price *config.Price) Usage {
	usage := Usage{Requests: 1, Tokens: tokens}
	switch price {
	case nil:
		usage.Unpriced = 1
		return usage
	case onOwnHardware:
		usage.Local = 1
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
