package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"muster/core"
	"muster/core/config"
	"muster/core/permit"
	"muster/store"
	"muster/ui/format"
)

type costFlags struct {
	by, since, until, project string
	json, csv                 bool
}

func costsCommand(streams Streams) *cobra.Command {
	var f costFlags
	command := &cobra.Command{
		Use:   "costs",
		Short: "Show the tokens and dollars spent",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			query, err := f.query()
			if err != nil {
				return badUsage(err)
			}
			return withStore(func(_ config.Home, db *store.Store) error {
				costs, err := db.Costs(query)
				switch {
				case err != nil:
					return err
				case f.json:
					return streams.printJSON(costs)
				case f.csv:
					return printCSV(streams.Out, costs)
				}
				return printCosts(streams.Out, query.By, costs)
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.by, "by", "day", "group by day, model, agent or project")
	flags.StringVar(&f.since, "since", "", "the first `DAY`, as YYYY-MM-DD in your time zone")
	flags.StringVar(&f.until, "until", "", "the last `DAY`, which is included")
	flags.StringVar(&f.project, "project", "", "only the project in `DIR`")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.BoolVar(&f.csv, "csv", false, "print CSV")
	return command
}

func (f costFlags) query() (query store.CostQuery, err error) {
	query.By = strings.ToLower(f.by)
	if !slices.Contains([]string{"day", "model", "agent", "project"}, query.By) {
		return query, fmt.Errorf("--by must be day, model, agent or project, not %q", f.by)
	}
	if f.json && f.csv {
		return query, errors.New("give either --json or --csv")
	}
	if query.Since, err = parseDay("--since", f.since, 0); err != nil {
		return query, err
	}
	if query.Until, err = parseDay("--until", f.until, 1); err != nil {
		return query, err
	}
	if f.until != "" && !query.Since.Before(query.Until) {
		return query, errors.New("--since is after --until")
	}
	if f.project != "" { // the folder may be gone, and its spend still counts
		here, _ := filepath.Abs(".") // an absolute path needs none
		path, err := permit.Resolve(here, f.project)
		query.Project = path.Real
		return query, err
	}
	return query, nil
}

func parseDay(flag, text string, daysLater int) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	day, err := time.ParseInLocation(time.DateOnly, text, time.Local)
	if err != nil {
		return day, fmt.Errorf("%s must be a day such as 2027-01-31, not %q", flag, text)
	}
	return day.AddDate(0, 0, daysLater), nil
}

func printCosts(out io.Writer, by string, costs []store.Cost) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\trequests\tinput\tcached\toutput\tcost\n", by)
	row := func(key string, u core.Usage) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%s\n", format.OneLine(key), u.Requests, u.Input+u.CacheWrite, u.Cached, u.Output, format.Cost(u))
	}
	var total core.Usage
	for _, cost := range costs {
		row(cost.Key, cost.Total)
		total = total.Plus(cost.Total)
	}
	row("total", total)
	return table.Flush()
}

func printCSV(out io.Writer, costs []store.Cost) error {
	rows := [][]string{{"key", "requests", "input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "cost_usd", "unpriced_requests"}}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	for _, cost := range costs {
		key, u := cost.Key, cost.Total
		if strings.IndexAny(key, "=+-@\t\r") == 0 { // a spreadsheet would run it as a formula
			key = "'" + key
		}
		rows = append(rows, []string{
			key, number(u.Requests), number(u.Input), number(u.Cached), number(u.CacheWrite), number(u.Output),
			strconv.FormatFloat(u.Cost.Dollars(), 'f', -1, 64), number(u.Unpriced),
		})
	}
	return csv.NewWriter(out).WriteAll(rows)
}
