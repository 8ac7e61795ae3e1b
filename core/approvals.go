package core

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"muster/core/permit"
)

// Approval is a question to the user.
type Approval struct {
	ID             string
	ConversationID string
	Project        string
	SpanID         string
	// Chain names the agent that asks, after those that it works for.
	Chain []string
	Tool  string
	Title string
	Need  permit.Need
	Diff  string
	// Reason is what makes the question unusual, if anything does.
	Reason string
	// Offer is what an answer with a wider scope would grant. Without one, the scope is once.
	Offer *permit.Grant
}

// Choice is the user's decision on an approval.
type Choice int

// The choices. The zero value is the safe one.
const (
	Reject Choice = iota
	AllowOnce
	AllowInConversation
	AllowInProject
)

// approvals is the one queue of questions, over all conversations.
type approvals struct {
	engine  *Engine
	mu      sync.Mutex
	waiting map[string]*question
}

type question struct {
	Approval
	decide func() permit.Decision
	answer chan permit.Decision
}

// ask blocks until the user answers, the policy changes so that decide no longer asks, or ctx ends.
func (q *approvals) ask(ctx context.Context, decide func() permit.Decision, approval Approval) permit.Decision {
	if q.engine.options.Unattended {
		reason := "it needs approval"
		if approval.Reason != "" {
			reason += " (" + approval.Reason + ")"
		}
		return permit.Decision{Verdict: permit.Deny, Reason: reason + ", and nobody is here to give it"}
	}
	approval.ID = NewID()
	asked := &question{Approval: approval, decide: decide, answer: make(chan permit.Decision, 1)}
	q.mu.Lock()
	if q.waiting == nil {
		q.waiting = map[string]*question{}
	}
	q.waiting[approval.ID] = asked
	q.engine.publish(approval)
	q.mu.Unlock()
	q.review(asked) // the policy may have changed since the caller decided
	select {
	case decision := <-asked.answer:
		return decision
	case <-ctx.Done():
		q.take(approval.ID)
		return permit.Decision{Verdict: permit.Deny}
	}
}

// take removes a question. Only the first taker gets it, so the first answer wins.
func (q *approvals) take(id string) *question {
	q.mu.Lock()
	defer q.mu.Unlock()
	asked := q.waiting[id]
	if asked != nil {
		delete(q.waiting, id)
		q.engine.publish(Settled{ConversationID: asked.ConversationID, ApprovalID: id})
	}
	return asked
}

// reconsider settles the questions that the policy now answers.
func (q *approvals) reconsider() {
	q.mu.Lock()
	waiting := slices.Collect(maps.Values(q.waiting))
	q.mu.Unlock()
	for _, asked := range waiting {
		q.review(asked)
	}
}

func (q *approvals) review(asked *question) {
	if decision := asked.decide(); decision.Verdict != permit.Ask && q.take(asked.ID) != nil {
		asked.answer <- decision
	}
}

// Answer settles an approval. The model reads the message of a rejection. The error is that
// of saving a grant; the call itself is allowed all the same.
func (e *Engine) Answer(approvalID string, choice Choice, message string) error {
	asked := e.approvals.take(approvalID)
	if asked == nil {
		return nil
	}
	if choice == Reject {
		reason := "the user said no"
		if message = strings.TrimSpace(message); message != "" {
			reason += ": " + message
		}
		asked.answer <- permit.Decision{Verdict: permit.Deny, Reason: reason}
		return nil
	}
	// The grant comes first, so that the agent's very next call is covered.
	defer func() { asked.answer <- permit.Decision{Verdict: permit.Allow, Reason: "the user"} }()
	if choice == AllowOnce || asked.Offer == nil {
		return nil
	}
	grant := Grant{Grant: *asked.Offer, Project: asked.Project}
	if choice == AllowInConversation {
		grant.ConversationID = asked.ConversationID
	}
	defer e.approvals.reconsider()
	return e.options.Store.AddGrant(grant)
}
