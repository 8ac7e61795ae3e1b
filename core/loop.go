package core

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"muster/core/config"
	"muster/core/crash"
	"muster/core/llm"
)

const (
	maxBadReplies = 2
	maxReformats  = 2

	badCallNote = "Your reply was empty, or its tool call was malformed. Answer in text, or call one of these with valid JSON arguments: "
	cutOffNote  = "Your reply was cut off at the length limit, and nothing ran. Think less, and write large files in several smaller edits."
	loopNote    = "You are repeating the same calls and getting the same results. Do something different, or answer with what you have."
	schemaNote  = "Your answer does not follow the schema: %v. Reply with the corrected JSON and nothing else."
	wrapUpNote  = "You cannot call tools any more. Write your report now: what you found, what you changed, and what is left."
)

var errLoop = ending{Limit, "it kept repeating the same calls with the same results. Put the task another way, or pick a stronger model"}

// run takes the agent from its task to its answer.
func (a *agent) run(ctx context.Context) (answer string, err error) {
	defer crash.Survive(a.name, &err)
	defer a.seat.Leave()
	ctx, stop := a.deadline.start(ctx, a.role.Permissions.Limits.TimeoutSeconds)
	defer stop()
	a.countWorking(1)
	defer a.countWorking(-1)
	if err := a.connect(ctx); err != nil {
		return "", causeOr(ctx, err)
	}
	if answer, err = a.loop(ctx); err != nil || a.schema == nil || a.successor != nil {
		return answer, err
	}
	return a.conform(ctx, answer)
}

// loop asks the model and runs its calls until it answers in text. It serves the user's agent,
// subagents and workflow steps alike.
func (a *agent) loop(ctx context.Context) (string, error) {
	var repeats loopDetector
	badReplies, earlierReport := 0, ""
	for step := 1; ; step++ {
		if limit := a.role.StepLimit(a.mode()); limit > 0 && step > limit {
			return a.outOfSteps(ctx, limit)
		}
		if err := a.turn.checkProject(); err != nil {
			return "", err
		}
		reply, err := a.generate(ctx, a.prompt)
		answer := strings.TrimSpace(reply.Text)
		switch {
		case err != nil:
			return answer, err
		case len(reply.Calls) > 0:
			badReplies = 0
			switch repetition := repeats.observe(reply.Calls, a.runCalls(ctx, reply.Calls)); {
			case a.successor != nil:
				return "", nil
			case a.mode() == config.Primary && a.turn.handoffs > maxHandoffs:
				return "", errPingPong
			case repetition == repeating:
				a.note(loopNote)
			case repetition == stuck:
				report, _ := a.wrapUp(ctx, "") // the loop is the ending, whatever becomes of the report
				return report, causeOr(ctx, errLoop)
			}
		case answer != "" && !reply.Malformed:
			if a.inbox.closeIfEmpty() {
				return earlierReport + answer, cutOff(reply)
			}
			if a.mode() == config.Subagent && a.schema == nil { // its caller sees only what it ends with
				earlierReport += answer + "\n\n"
			}
		case badReplies == maxBadReplies:
			return a.wrapUp(ctx, "its replies were empty or malformed")
		case reply.CutOff:
			badReplies++
			a.note(cutOffNote)
		default:
			badReplies++
			a.note(badCallNote + a.toolNames())
		}
	}
}

func cutOff(reply llm.Reply) error {
	if reply.CutOff {
		return ending{Incomplete, "the reply was cut off at the model's length limit"}
	}
	return nil
}

func (a *agent) toolNames() string {
	var names []string
	for _, tool := range a.tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, ", ")
}

// outOfSteps gets a report. That is all that a subagent owes; the user's own agent has not finished.
func (a *agent) outOfSteps(ctx context.Context, limit int) (string, error) {
	a.shortfall = fmt.Sprintf("it used all its %d steps", limit)
	report, err := a.wrapUp(ctx, a.shortfall)
	if err == nil && a.mode() == config.Primary {
		err = ending{Limit, a.shortfall + ". Continue, or raise its max_iterations"}
	}
	return report, err
}

// wrapUp takes one last step without tools, so that an agent which cannot go on still reports.
func (a *agent) wrapUp(ctx context.Context, reason string) (string, error) {
	a.note(wrapUpNote)
	reply, err := a.generate(ctx, a.usePrompt(llm.Prompt{System: a.prompt.System}))
	report := strings.TrimSpace(reply.Text)
	if err == nil && (report == "" || reply.Malformed) {
		return "", ending{Incomplete, reason + ", and its report is empty"}
	}
	return report, cmp.Or(err, cutOff(reply))
}

// conform returns the answer as JSON that follows the agent's schema. A retry has the server hold
// the model to the schema, which cannot be done in a request that offers tools.
func (a *agent) conform(ctx context.Context, answer string) (string, error) {
	for retries := 0; ; retries++ {
		valid, fault := a.schema.Extract(answer)
		if budget := a.reportBudget(); fault == nil && a.parent != nil && llm.EstimateTokens(valid) > budget { // cut short, it would not be JSON
			fault = fmt.Errorf("it must be shorter than %d tokens", budget)
		}
		if fault == nil {
			return valid, nil
		}
		if retries == maxReformats {
			return answer, ending{Incomplete, "its answer does not follow the output schema: " + fault.Error()}
		}
		a.note(fmt.Sprintf(schemaNote, fault))
		a.options.Format = string(a.role.OutputSchema)
		reply, err := a.generate(ctx, a.usePrompt(llm.Prompt{System: a.prompt.System}))
		if answer = reply.Text; err != nil {
			return answer, err
		}
	}
}

// note steers the model as user text: a second system message would change the cached prefix.
func (a *agent) note(text string) {
	a.thread.add(cmp.Or(a.lastStep, a.span.id), llm.Message{Role: llm.User, Text: text})
}
