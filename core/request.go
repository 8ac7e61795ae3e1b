package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"muster/core/config"
	"muster/core/llm"
)

// Turn is a request to answer a prompt.
type Turn struct {
	// ConversationID is that of an earlier conversation, or new from NewID.
	ConversationID string
	Project        string
	// Prompt may be /compact, /workflow NAME INPUT or /review BASE. If it is empty, the last
	// turn is taken up again.
	Prompt string
	Images []llm.Image
	// Title, if set, is the part of the prompt that names the turn.
	Title string
	// Replaces, if set, is the last turn. This one takes its place in the history.
	Replaces string
	Agent    string
	// Subagent, if set, is an earlier one that gets the prompt instead.
	Subagent *Span
	Settings config.Settings
	Team     config.Team
}

// order is a turn that has been understood.
type order struct {
	Turn
	role     config.Agent
	compact  bool
	workflow *config.Workflow
	input    string
}

const compactCommand = "/compact"

var commandLine = regexp.MustCompile(`(?is)^\s*/(compact\s*$|review|workflow)(?:\s+|$)((\S*)\s*(.*?))\s*$`)

// IsCommand reports whether a prompt is one for the engine, and not for an agent.
func IsCommand(prompt string) bool { return commandLine.MatchString(prompt) }

// Check reports an agent or a workflow that is unknown or broken, as Start would.
func (request Turn) Check() error {
	_, err := request.understand()
	return err
}

func (request Turn) understand() (o order, err error) {
	o.Turn = request
	if len(o.Prompt) > maxMessageBytes {
		return o, fmt.Errorf("the message has %d MB, and the limit is %d MB. Put the text in a file, and name that", len(o.Prompt)>>20, maxMessageBytes>>20)
	}
	if o.role, err = o.Team.Find(config.Primary, cmp.Or(o.Agent, config.DefaultAgent)); err != nil {
		if len(o.Team.Problems) > 0 { // its file may be the broken one
			err = fmt.Errorf("%w. There is a problem in %s", err, o.Team.Problems[0])
		}
		return o, err
	}
	match := commandLine.FindStringSubmatch(o.Prompt)
	switch {
	case match == nil || o.Subagent != nil:
		return o, nil
	case strings.EqualFold(match[1], "review"):
		return o, o.useWorkflow("review", match[2])
	case strings.EqualFold(match[1], "workflow"):
		return o, o.useWorkflow(match[3], match[4])
	}
	o.compact = true
	return o, nil
}

func (o *order) useWorkflow(name, input string) error {
	found, err := o.Team.FindWorkflow(name)
	o.workflow, o.input = &found, input
	return err
}

// takeUpAgain works out what an empty prompt resumes: the last turn, or the given subagent, and
// for a step of a workflow the whole workflow.
func (o *order) takeUpAgain(store Store) error {
	if o.Prompt != "" || o.Subagent != nil && o.Subagent.Job == "" {
		return nil
	}
	turns, err := store.Turns(o.ConversationID)
	if err != nil {
		return err
	}
	if o.Subagent != nil {
		turns, o.Subagent = slices.DeleteFunc(turns, func(turn Span) bool { return turn.ID != o.Subagent.TraceID }), nil
	}
	switch {
	case len(turns) == 0 || turns[0].Status == Done:
		return errors.New("the last turn is done, so there is nothing to take up again. Give a prompt")
	case turns[0].Workflow != "":
		return o.useWorkflow(turns[0].Workflow, turns[0].Input)
	case strings.EqualFold(turns[0].Title, compactCommand):
		o.Prompt, o.compact = compactCommand, true
		return nil
	}
	outline, err := store.Outline(turns[0].ID)
	if err != nil {
		return err
	}
	if steps := outline.Node(turns[0].ID).Children; len(steps) > 0 && steps[0].Kind == AgentSpan {
		o.Subagent = &steps[0].Span
	}
	return nil
}

// root describes the turn's trace.
func (o order) root() Span {
	root := Span{Name: o.role.Name, Agent: o.role.Name, Detail: Detail{Title: cmp.Or(headline(o.Title), headline(o.Prompt), "Continue"), Replaces: o.Replaces}}
	if o.workflow != nil {
		root.Name, root.Agent, root.Workflow, root.Input = "workflow", "", o.workflow.Name, o.input
	}
	return root
}

// carryOut does what the turn is for, and returns its answer.
func (t *turn) carryOut(ctx context.Context, o order) (string, error) {
	// The prompt is saved before anything can fail, so that it is never lost.
	if o.Prompt != "" && !o.compact && o.Subagent == nil {
		t.thread.assign(t.root.id, o.Prompt, o.Images...)
	}
	if o.Subagent != nil || o.workflow != nil { // nobody would read it
		t.inbox.close(t.thread)
	}
	defer t.inbox.close(t.thread)
	for _, server := range t.engine.ConnectMCP(ctx, t.conversation.Project, t.settings, t.team) {
		if t.mcpTools = append(t.mcpTools, server.Tools...); server.Err != nil {
			t.notice(fmt.Sprintf("This turn goes without the MCP server %s: %s", server.Name, strings.Join(strings.Fields(server.Err.Error()), " ")))
		}
	}
	sampling := t.settings.Sampling
	if sampling.Model = cmp.Or(sampling.Model, t.settings.ModelOf(o.role)); sampling.Model == "" {
		var err error
		sampling.Model, err = promptly(ctx, t.settings.Providers[config.DefaultProvider], func(ctx context.Context) (string, error) {
			return t.engine.chooseModel(ctx, t.settings)
		})
		if err != nil {
			return "", err
		}
	}
	switch {
	case o.Subagent != nil:
		return t.resumeSubagent(ctx, *o.Subagent, o.Prompt, sampling)
	case o.workflow != nil:
		return t.runWorkflow(ctx, *o.workflow, o.input, sampling)
	}
	return t.converse(ctx, o.role, sampling, o.compact)
}
