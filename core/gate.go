package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"muster/core/config"
	"muster/core/crash"
	"muster/core/llm"
	"muster/core/permit"
	"muster/core/tools"
	"muster/core/tools/files"
)

const (
	// quickTool is how long an agent keeps its slot, and so its warm cache, while its tools run.
	quickTool = 2 * time.Second
	// maxPreviews bounds how often a change is worked out anew for a file that keeps changing.
	// It is high because each sibling that edits the same file can cost one.
	maxPreviews = 100
)

// call is one tool call on its way through the gate. Every call of every agent passes here.
type call struct {
	llm.Call
	agent  *agent
	span   *liveSpan
	action tools.Action
	// refusal is set for a call that is malformed or not this agent's to make.
	refusal error
	images  []llm.Image
}

// runCalls gives each call exactly one result, in call order. Neighbouring calls that change
// nothing run together; any other waits for those before it, and is waited for.
func (a *agent) runCalls(ctx context.Context, calls []llm.Call) (results []llm.Message) {
	defer time.AfterFunc(quickTool, a.seat.Leave).Stop()
	a.workspace.Budget = a.resultBudget(len(calls))
	first := a.thread.reserve(len(calls))
	var together sync.WaitGroup
	for i, asked := range calls {
		index := slices.IndexFunc(a.tools, func(tool tools.Tool) bool { return tool.Name == asked.Name })
		alone := index >= 0 && !a.tools[index].Concurrent
		if alone {
			together.Wait()
		}
		c := a.admit(ctx, asked, index)
		finish := func() {
			output, err := c.run(ctx)
			result := resultOf(asked, describeResult(output, err))
			result.Images = c.images
			a.thread.put(first+i, c.span.id, result)
			c.span.end(err)
		}
		if alone {
			finish()
		} else {
			together.Go(finish)
		}
	}
	together.Wait()
	return a.thread.messages[first:]
}

// admit opens a call's span, and checks its tool and its arguments.
func (a *agent) admit(ctx context.Context, asked llm.Call, toolIndex int) *call {
	c := &call{Call: asked, agent: a}
	c.span = a.span.child(Span{Kind: ToolSpan, Name: asked.Name, Agent: a.role.Name, Detail: Detail{Phase: RunningTool, Recovered: asked.Recovered}})
	switch {
	case ctx.Err() != nil:
		c.refusal = context.Cause(ctx)
	case toolIndex < 0:
		c.refusal = ending{Rejected, fmt.Sprintf("%s has no tool %q. Its tools are: %s", a.role.Name, asked.Name, a.toolNames())}
	default:
		c.action, c.refusal = c.prepare(ctx, a.tools[toolIndex])
	}
	title := c.action.Title
	if title == "" {
		title = headline(string(asked.Args))
	}
	c.span.update(func(s *Span) { s.Title = title })
	a.ran = append(a.ran, asked.Name+" "+headline(title))
	return c
}

func (c *call) prepare(ctx context.Context, tool tools.Tool) (_ tools.Action, err error) {
	defer crash.Survive(c.Name, &err)
	if tool.Foreign != nil {
		return tool.Foreign.Prepare(&c.agent.workspace, c.Args)
	}
	args, err := tool.Parse(c.Args)
	switch {
	case err != nil:
		return tools.Action{}, err
	case tool.Name == config.TaskTool:
		return c.delegate(ctx, args)
	}
	return tool.Prepare(&c.agent.workspace, args)
}

// run previews, permits and runs the action.
func (c *call) run(ctx context.Context) (output string, err error) {
	if c.refusal != nil {
		return "", c.refusal
	}
	defer crash.Survive(c.Name, &err)
	for previews := 1; ; previews++ {
		diff, err := c.preview()
		if err != nil {
			return "", err
		}
		confinement, err := c.permit(ctx, c.action.Need, diff)
		if kind := c.action.Need.Kind; err == nil && kind != 0 && kind != permit.Read { // it leaves a mark outside
			err = cmp.Or(c.agent.turn.checkProject(), c.agent.turn.save())
		}
		if need := c.action.Need; statusOf(err) == Rejected && need.Kind == permit.Read && !permit.Within(c.agent.workspace.Project, need.Path.Real) {
			return "For the project's own files, give a relative path. list_files shows them.", err // small models make up absolute ones
		} else if err != nil {
			return "", err
		}
		output, err := c.action.Run(ctx, tools.Gate{
			Confinement: confinement,
			Permit:      func(need permit.Need) error { _, err := c.permit(ctx, need, ""); return err },
			Progress:    func(output string) { c.span.update(func(s *Span) { s.Output = output }) },
			Attach:      func(image llm.Image) { c.images = append(c.images, image) },
			Record:      c.record,
		})
		// The diff that was approved no longer applies, so there is a new one to approve.
		if !errors.Is(err, files.ErrStale) || previews == maxPreviews {
			return output, causeOr(ctx, err)
		}
	}
}

func (c *call) preview() (diff string, err error) {
	// A preview reads the file, and its errors quote it.
	if c.action.Preview == nil || c.agent.policy().Decide(c.action.Need).Verdict == permit.Deny {
		return "", nil
	}
	diff, err = c.action.Preview()
	c.span.update(func(s *Span) { s.Diff = diff })
	return diff, err
}

// permit returns once the need is allowed, by the policy or by the user.
func (c *call) permit(ctx context.Context, need permit.Need, diff string) (permit.Confinement, error) {
	t := c.agent.turn
	decide := func() permit.Decision { return c.agent.policy().Decide(need) }
	decision := decide()
	if decision.Verdict == permit.Ask {
		c.agent.seat.Leave()
		c.span.setPhase(Asking)
		asked := time.Now()
		c.agent.waiting(func() {
			decision = t.engine.approvals.ask(ctx, decide, Approval{
				ConversationID: t.conversation.ID, Project: t.conversation.Project, SpanID: c.span.id, Chain: c.agent.chain(),
				Tool: c.Name, Title: c.action.Title, Need: need, Diff: diff, Reason: decision.Reason, Offer: decision.Offer,
			})
		})
		c.span.update(func(s *Span) { s.Phase, s.Waited = RunningTool, s.Waited+time.Since(asked) })
	}
	switch {
	case ctx.Err() != nil && need.Kind != 0:
		return 0, context.Cause(ctx)
	case decision.Verdict != permit.Allow:
		return 0, ending{Rejected, decision.Reason}
	}
	c.span.update(func(s *Span) { s.AllowedBy = decision.Reason })
	return decision.Confinement, nil
}

// record saves changes for undo.
func (c *call) record(changes ...files.Change) error {
	a := c.agent
	if err := a.turn.saveChanges(c.span, a.name, changes); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, change := range changes {
		if name := files.Display(a.workspace.Project, change.Path); !slices.Contains(a.changed, name) {
			a.changed = append(a.changed, name)
		}
	}
	return nil
}

// describeResult is what the model reads. Results have no error flag, so the text has to say it.
func describeResult(output string, err error) string {
	if err == nil {
		return output
	}
	verdict := "Error: "
	switch statusOf(err) {
	case Rejected:
		verdict = "Rejected: "
	case Cancelled:
		verdict = "Cancelled: "
	default:
	}
	return strings.TrimSpace(verdict + err.Error() + "\n" + output)
}
