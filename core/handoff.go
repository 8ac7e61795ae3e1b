package core

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"muster/core/config"
	"muster/core/tools"
)

const (
	handoffTool = "handoff"
	maxHandoffs = 5
)

// handoff returns the tool by which the user's agent passes the conversation on, if it has anyone to pass it to.
func (a *agent) handoff() (tools.Tool, bool) {
	targets := slices.DeleteFunc(a.turn.team.Of(config.Primary), func(other config.Agent) bool { return !slices.Contains(a.role.Handoffs, other.Name) })
	prepare := func(_ *tools.Workspace, args tools.Args) (tools.Action, error) {
		target, err := config.Team{Agents: targets}.Find(config.Primary, args.String("agent"))
		if err == nil && a.successor != nil {
			err = errors.New("the conversation has already gone to " + a.successor.Name)
		}
		return tools.Action{Title: headline("to " + target.Name + ": " + args.String("reason")), Run: func(context.Context, tools.Gate) (string, error) {
			if a.turn.handoffs++; a.turn.handoffs > maxHandoffs {
				return "", errPingPong
			}
			a.successor = &target
			return fmt.Sprintf("Handed off. You are now %s: answer the user.", target.Name), nil
		}}, err
	}
	return tools.Tool{
		Name: handoffTool, Prepare: prepare,
		Description: "Pass this conversation to another agent, which answers the user from then on:" + describeAgents(targets),
		Params:      []tools.Param{{Name: "agent", Type: tools.String, Aliases: []string{"to", "name"}}, {Name: "reason", Type: tools.String}},
	}, len(targets) > 0 && a.mode() == config.Primary && !slices.Contains(a.role.Denied, handoffTool)
}

var errPingPong = ending{Limit, fmt.Sprintf("the agents handed the conversation on %d times without answering. Pick the agent yourself", maxHandoffs)}

// converse runs the user's agent, and each agent that the conversation is then handed to.
// They share one history, and each sends it under its own system prompt.
func (t *turn) converse(ctx context.Context, role config.Agent, sampling config.Sampling, compactOnly bool) (string, error) {
	for {
		a := t.newAgent(role, placement{}, sampling, t.root, t.thread)
		a.inbox, a.workspace.Seen = t.inbox, &t.workplace.seen
		if compactOnly {
			return "", a.compactOnDemand(ctx)
		}
		answer, err := a.run(ctx)
		if a.successor != nil {
			t.engine.emit(HandedOff{ConversationID: t.conversation.ID, Agent: a.successor.Name})
		}
		if a.successor == nil || err != nil {
			return answer, err
		}
		role = *a.successor
	}
}
