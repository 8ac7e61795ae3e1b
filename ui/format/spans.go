package format

import (
	"strconv"
	"strings"
	"time"

	"muster/core"
	"muster/core/llm"
	"muster/core/permit"
	"muster/ui/words"
)

// Label names a span in a tree.
func Label(span core.Span) string {
	switch span.Kind {
	case core.GenerationSpan:
		return words.T("generation")
	case core.CompactionSpan:
		return words.T("compaction")
	default:
		return OneLine(span.Name)
	}
}

// Title is a span's title on one line, translated if the engine wrote it.
func Title(span core.Span) string {
	if span.Kind == core.CompactionSpan || span.Kind == core.StepSpan || span.Replays != "" {
		return OneLine(words.Message(span.Title))
	}
	return OneLine(span.Title)
}

// Status names a status.
func Status(status core.Status) string {
	return map[core.Status]string{
		core.Running: words.T("Running"), core.Done: words.T("Done"), core.Failed: words.T("Failed"), core.Rejected: words.T("Rejected"),
		core.Cancelled: words.T("Stopped"), core.Limit: words.T("Reached a limit"), core.Incomplete: words.T("Incomplete"), core.Interrupted: words.T("Interrupted"),
	}[status]
}

// Model names a model in a menu, with what to know before picking it.
func Model(model llm.Model) string {
	label := llm.BareName(model.Name)
	if model.Remote {
		label = Join(label, words.T("sends code off this machine"))
	}
	if !model.Tools {
		label = Join(label, words.T("not trained for tools"))
	}
	return label
}

// Mode names an approval mode, and says what it allows.
func Mode(mode permit.Mode) (name, meaning string) {
	switch mode {
	case permit.ReadOnly:
		return words.T("Read only"), words.T("no edits and no commands")
	case permit.Auto:
		return words.T("Auto"), words.T("edits run, commands run in a sandbox")
	case permit.All:
		return words.T("Allow all"), words.T("everything runs, with no sandbox")
	default:
		return words.T("Ask first"), words.T("edits and commands wait for you")
	}
}

// State says what an agent is doing, or how it ended.
func State(agent *core.Node) string {
	if agent.Status != core.Running {
		return Status(agent.Status)
	}
	switch busy := agent.Busy(); busy.Phase {
	case core.Queued:
		return words.T("Queued for the model")
	case core.Compacting:
		return words.T("Compacting the context…")
	case core.Preparing:
		return words.T("Preparing a tool call…")
	case core.Asking:
		return words.T("Waiting for your approval")
	case "":
		if busy.Kind == core.StepSpan || busy.Kind == core.AgentSpan && busy != agent {
			return words.T("Waiting for subagents…")
		}
		return words.T("Thinking…")
	case core.RunningTool:
		if busy.Subagent() != nil {
			return words.T("Waiting for subagents…")
		}
		return words.F("Running %s…", OneLine(busy.Name))
	case core.Writing:
		if agent.Kind == core.AgentSpan {
			return words.T("Writing its report…")
		}
		return words.T("Writing…")
	default:
		return words.T("Thinking…")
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
		return words.F("thought for %s", Seconds(step.Thought))
	case step.Kind == core.CompactionSpan && step.Status == core.Done:
		return words.F("compacted: %s", Title(step))
	case step.Kind != core.ToolSpan || step.Status == core.Running:
		return ""
	case step.Status == core.Done:
		return words.F("ran %s", subject)
	}
	return strings.ToLower(Status(step.Status)) + " " + subject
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
	return words.F("context %d%% of %s", (100*fill.Tokens+int64(fill.Window)/2)/int64(fill.Window), size)
}

// ReadingTime is how long a new approval ignores answers. One that comes sooner, such as the second
// half of a double click, was not meant for it.
const ReadingTime = 300 * time.Millisecond

// Request says what an approval is for: a verb, and the path or host if there is one.
func Request(approval core.Approval) (verb, subject string) {
	switch approval.Need.Kind {
	case permit.Write:
		return words.T("wants to edit"), approval.Title
	case permit.Command:
		return words.T("wants to run a command"), ""
	case permit.MCP:
		return words.T("wants to use"), approval.Need.Tool
	case permit.Spend:
		return words.T("has reached a limit"), ""
	case permit.Web:
		return words.T("wants to fetch from"), approval.Need.Host
	default:
		return words.T("wants to read"), Path(approval.Need.Path.Real)
	}
}

// Chain names an agent after those that it works for.
func Chain(names []string) string { return strings.Join(names, " › ") }

// Standing explains why a file is not simply put back, or is "" if it is.
func Standing(standing core.Standing) string {
	return map[core.Standing]string{
		core.AlreadyBack:     words.T("is as it was before the turn"),
		core.ChangedByOthers: words.T("was also changed by you or by a command, and undoing it takes that back too"),
		core.OnlyObserved:    words.T("changed while a command ran, perhaps by your own hand"),
		core.Unreachable:     words.T("can no longer be read as a regular file"),
	}[standing]
}

// UndoLimits says what undo cannot take back.
func UndoLimits() string {
	return words.T("Undo never touches git's state. It does not cover what commands did outside the project, to ignored, secret or very large files, to links, in a project without git, or over the network.")
}
