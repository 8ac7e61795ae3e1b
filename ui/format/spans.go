package format

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"muster/core"
	"muster/core/permit"
)

// Label names a span in a tree.
func Label(span core.Span) string {
	if span.Kind == core.GenerationSpan {
		return "generation"
	}
	return OneLine(span.Name)
}

var outcomes = map[core.Status]string{
	core.Done: "Done", core.Failed: "Failed", core.Rejected: "Rejected", core.Cancelled: "Stopped",
	core.Limit: "Reached a limit", core.Incomplete: "Incomplete", core.Interrupted: "Interrupted",
}

// State says what an agent is doing, or how it ended.
func State(agent *core.Node) string {
	if agent.Status != core.Running {
		return outcomes[agent.Status]
	}
	switch busy := agent.Busy(); busy.Phase {
	case core.Queued:
		return "Queued for the model"
	case core.Compacting:
		return "Compacting the context…"
	case core.Preparing:
		return "Preparing a tool call…"
	case core.Asking:
		return "Waiting for your approval"
	case "":
		if busy.Kind == core.StepSpan || busy.Kind == core.AgentSpan && busy != agent {
			return "Waiting for subagents…"
		}
		return "Thinking…"
	case core.RunningTool:
		if busy.Subagent() != nil {
			return "Waiting for subagents…"
		}
		return "Running " + OneLine(busy.Name) + "…"
	case core.Writing:
		if agent.Kind == core.AgentSpan {
			return "Writing its report…"
		}
		return "Writing…"
	default:
		return "Thinking…"
	}
}

// Problem is what there is to add to a span's state. A stop needs no explanation.
func Problem(span core.Span) string {
	if span.Status == core.Cancelled {
		return ""
	}
	return span.Problem
}

// Milestone is the lasting line for a step that has ended, or "" if it leaves none.
func Milestone(step core.Span) string {
	subject := OneLine(step.Name + " " + step.Title)
	switch {
	case step.Kind == core.GenerationSpan && step.Thought > 0:
		return "thought for " + Seconds(step.Thought)
	case step.Kind == core.CompactionSpan && step.Status == core.Done:
		return "compacted: " + step.Title
	case step.Kind != core.ToolSpan || step.Status == core.Running:
		return ""
	case step.Status == core.Done:
		return "ran " + subject
	}
	return strings.ToLower(outcomes[step.Status]) + " " + subject
}

// Context is the meter of a model's window, or "" before its first request.
func Context(fill core.Fill) string {
	if fill.Window == 0 {
		return ""
	}
	size := strconv.Itoa(fill.Window)
	if fill.Window%1024 == 0 {
		size = strconv.Itoa(fill.Window/1024) + "k"
	}
	return fmt.Sprintf("context %d%% of %s", (100*fill.Tokens+int64(fill.Window)/2)/int64(fill.Window), size)
}

// ReadingTime is how long a new approval ignores answers. One that comes sooner, such as the second
// half of a double click, was not meant for it.
const ReadingTime = 300 * time.Millisecond

// Request says what an approval is for: a verb, and the path or host if there is one.
func Request(approval core.Approval) (verb, subject string) {
	switch approval.Need.Kind {
	case permit.Write:
		return "wants to edit", approval.Title
	case permit.Command:
		return "wants to run a command", ""
	case permit.MCP:
		return "wants to use", approval.Need.Tool
	case permit.Spend:
		return "has reached a limit", ""
	case permit.Web:
		return "wants to fetch from", approval.Need.Host
	default:
		return "wants to read", Path(approval.Need.Path.Real)
	}
}

// Chain names an agent after those that it works for.
func Chain(names []string) string { return strings.Join(names, " › ") }

// Standing explains why a file is not simply put back, or is "" if it is.
func Standing(standing core.Standing) string {
	return map[core.Standing]string{
		core.AlreadyBack:     "is as it was before the turn",
		core.ChangedByOthers: "was also changed by you or by a command, and undoing it takes that back too",
		core.OnlyObserved:    "changed while a command ran, perhaps by your own hand",
		core.Unreachable:     "can no longer be read as a regular file",
	}[standing]
}

// UndoLimits says what undo cannot take back.
const UndoLimits = "Undo never touches git's state. It does not cover what commands did outside the project, " +
	"to ignored, secret or very large files, to links, in a project without git, or over the network."
