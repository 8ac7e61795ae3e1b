// Command eval measures how many tasks an agent solves with a real model. It is no part of the
// product, which it knows only by its command line. See docs/evaluation.md.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"
)

// setup is all that a result depends on. Runs with the same one share a results file.
type setup struct {
	Model, Agent, Settings, Peer string
	Window                       int
	Limit                        time.Duration
}

type result struct {
	Task            string
	HeldOut, Solved bool
	Time            time.Duration
	// FirstToken runs from the agent's start to the first byte of a reply. It is zero if none came.
	FirstToken          time.Duration
	Requests, Recovered int
	Evaluated           int64
	Answer              string
}

func main() {
	var s setup
	flag.StringVar(&s.Model, "model", "", "the Ollama model")
	flag.StringVar(&s.Agent, "agent", "main", "Muster's agent")
	flag.StringVar(&s.Settings, "settings", "", "a line of TOML for Muster, such as 'think = false'")
	flag.StringVar(&s.Peer, "peer", "", "a `program` that runs another agent in place of Muster")
	flag.IntVar(&s.Window, "window", 16384, "the context window")
	flag.DurationVar(&s.Limit, "limit", 10*time.Minute, "the time for each task")
	part := flag.String("tasks", "all", "all, tuning or held-out")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := evaluate(ctx, s, *part)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(1)
	}
}

func evaluate(ctx context.Context, s setup, part string) error {
	if s.Model == "" || !slices.Contains([]string{"all", "tuning", "held-out"}, part) {
		return errors.New("usage: make eval MODEL=name [ARGS='-tasks all|tuning|held-out ...']")
	}
	tasks, tasksErr := loadTasks()
	dir, err := filepath.Abs(fmt.Sprintf("bin/eval/%.4x", sha256.Sum256(fmt.Append(nil, s))))
	if err := errors.Join(tasksErr, err, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, "results.jsonl"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	var results []result
	for lines := json.NewDecoder(file); lines.More(); {
		var r result
		if err := lines.Decode(&r); err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
		results = append(results, r)
	}
	fmt.Printf("%+v\nResults and traces are in %s. Delete it to start over.\n", s, dir)

	server, err := startServer(ctx, s, dir)
	if err != nil {
		return err
	}
	defer server.stop()
	for _, t := range tasks {
		if part != "all" && t.HeldOut != (part == "held-out") || slices.ContainsFunc(results, func(r result) bool { return r.Task == t.ID }) {
			continue
		}
		r, err := attempt(ctx, s, server, dir, t)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if err := json.NewEncoder(file).Encode(r); err != nil {
			return err
		}
		fmt.Printf("%-20s solved: %-5v %6.1f s\n", r.Task, r.Solved, r.Time.Seconds())
		results = append(results, r)
	}
	fmt.Print(summarise(results))
	return nil
}

func summarise(results []result) string {
	var out bytes.Buffer
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "tasks\tsolved\ttime\tmedian first token\tno reply\trequests\ttokens evaluated\trecovered calls")
	for _, heldOut := range []bool{false, true} {
		var sum result
		var firstTokens []time.Duration
		count, solved := 0, 0
		for _, r := range results {
			if r.HeldOut != heldOut {
				continue
			}
			if count++; r.Solved {
				solved++
			}
			if r.FirstToken > 0 {
				firstTokens = append(firstTokens, r.FirstToken)
			}
			sum.Time, sum.Requests, sum.Evaluated, sum.Recovered = sum.Time+r.Time, sum.Requests+r.Requests, sum.Evaluated+r.Evaluated, sum.Recovered+r.Recovered
		}
		if slices.Sort(firstTokens); len(firstTokens) > 0 {
			sum.FirstToken = firstTokens[len(firstTokens)/2]
		}
		fmt.Fprintf(table, "%s\t%d of %d\t%.0f s\t%.1f s\t%d\t%d\t%d\t%d\n", map[bool]string{false: "tuning", true: "held out"}[heldOut],
			solved, count, sum.Time.Seconds(), sum.FirstToken.Seconds(), count-len(firstTokens), sum.Requests, sum.Evaluated, sum.Recovered)
	}
	_ = table.Flush() // a buffer cannot fail
	return out.String()
}
