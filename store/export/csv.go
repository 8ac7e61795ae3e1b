package export

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"muster/store"
)

// Costs writes a row for each key.
func Costs(out io.Writer, costs []store.Cost) error {
	rows := [][]string{{
		"key", "requests", "input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "cost_usd", "unpriced_requests", "model_seconds", "title",
	}}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	for _, cost := range costs {
		u := cost.Total
		rows = append(rows, []string{
			asText(cost.Key), number(u.Requests), number(u.Input), number(u.Cached), number(u.CacheWrite), number(u.Output),
			strconv.FormatFloat(u.Cost.Dollars(), 'f', -1, 64), number(u.Unpriced), strconv.FormatFloat(u.ModelTime.Seconds(), 'f', 3, 64), asText(cost.Title),
		})
	}
	return csv.NewWriter(out).WriteAll(rows)
}

// asText keeps a spreadsheet from running a cell as a formula. Where the separator is a semicolon
// or a tab, a cell also begins after each of those.
func asText(cell string) string {
	var safe strings.Builder
	atStart := true
	for _, r := range cell {
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) {
			safe.WriteByte('\'')
		}
		safe.WriteRune(r)
		atStart = strings.ContainsRune(";\t\r\n", r) || atStart && (r == ' ' || r == '"')
	}
	return safe.String()
}
