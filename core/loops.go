package core

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"muster/core/llm"
)

type repetition int

const (
	progressing repetition = iota
	// repeating is reported once, when a loop first shows.
	repeating
	stuck
)

// cycles gives, for loops of one, two and three steps, how many steps of it earn a nudge and a stop.
var cycles = [...]struct{ nudge, stop int }{{3, 5}, {4, 8}, {6, 12}}

// loopDetector spots steps that recur with the same calls and the same results. Running the
// tests again after an edit is no loop, because the edit differs.
type loopDetector struct{ steps [][sha256.Size]byte }

func (d *loopDetector) observe(calls []llm.Call, results []llm.Message) repetition {
	var step []byte
	for i, call := range calls {
		var args any
		_ = json.Unmarshal(call.Args, &args) // printed decoded, because servers shuffle the keys
		step = fmt.Appendf(step, "%s %v %q", call.Name, args, results[i].Text)
	}
	d.steps = append(d.steps, sha256.Sum256(step))
	for i, cycle := range cycles {
		period, length := i+1, i+1
		for last := len(d.steps) - 1; length <= last && d.steps[last-length] == d.steps[last-length+period]; {
			length++
		}
		switch {
		case length >= cycle.stop:
			return stuck
		case length == cycle.nudge:
			return repeating
		case length > cycle.nudge:
			return progressing // nudged already, and it would pass for a longer cycle too
		}
	}
	return progressing
}
