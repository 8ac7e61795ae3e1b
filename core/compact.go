package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"muster/core/llm"
	"muster/core/tools"
)

// Sizes in this file are unscaled estimates. The shares are of the room, which is what the window
// has left after the reply, the system prompt, the tools and the task.
const (
	recentShare = 0.3
	// latestShare lets the last step stay whole even if it is large: the model has not seen its results yet.
	latestShare = 0.7
	// maskedShare must be reached by masking alone. Freeing less would break the cache every few steps.
	maskedShare  = 0.6
	summaryShare = 0.2

	maxReplyRoom = 8192
	// A result is bounded however large the window, as reading it is most of a step's time.
	minResultTokens, maxResultTokens = 100, 12000
	// smallResult is not worth masking.
	smallResult = 60

	// The most needed comes first, in case the summary is cut off.
	summaryRequest = "Summarise the conversation so far in under %d words, for yourself to go on from: what is left to do, " +
		"what you changed, and what you found (with file paths, names and values). Write only the summary."
	summaryLead = "[Summary of the earlier steps, which no longer fit in the context]\n"
)

// capacity is how large a request may be, with room left for the reply.
func (a *agent) capacity() int64 {
	return int64(float64(a.options.Window-min(a.options.Window/4, maxReplyRoom)) / a.thread.scale)
}

func (a *agent) room() int64 {
	return a.capacity() - a.prompt.Estimate() - a.thread.estimate(a.pinned())
}

func (a *agent) share(share float64) int64 { return int64(share * float64(a.room())) }

// pinned is the task, and the conversation's first prompt if that is short: a later one is often just "go on".
func (a *agent) pinned() view {
	if h := a.thread; h.task > 0 && slices.Contains(h.view, 0) && h.sizes[0] < a.capacity()/10 {
		return view{0, h.task}
	}
	return view{a.thread.task}
}

// resultBudget bounds each result of a reply, so that together they fit as the latest step.
func (a *agent) resultBudget(calls int) int64 {
	return min(max(a.room()/2/int64(calls), minResultTokens), maxResultTokens)
}

func (a *agent) fill(prompt llm.Prompt, v view) Fill {
	return Fill{Tokens: a.thread.scaled(prompt.Estimate() + a.thread.estimate(v)), Window: a.options.Window, Scale: a.thread.scale}
}

// makeRoom compacts the history if the next request would not fit.
func (a *agent) makeRoom(ctx context.Context) error {
	h := a.thread
	if a.prompt.Estimate()+h.estimate(h.view) <= a.capacity() {
		return nil
	}
	if a.room() > 0 {
		return a.compact(ctx, false)
	}
	what, size, remedy := "the system prompt and tools take", a.prompt.Estimate(), "Raise"
	if size < a.capacity() {
		what, size, remedy = "the message alone takes", h.sizes[h.task], "Shorten it, put the text in a file, raise"
	}
	return ending{Limit, fmt.Sprintf("%s about %d tokens, too many for the %d-token window of %s. %s the provider's context setting, or pick a model with a larger window",
		what, h.scaled(size), a.options.Window, a.modelName, remedy)}
}

// nothingToCompact is a notice: the user who asked has done nothing wrong.
const nothingToCompact = "There is nothing to compact yet."

func (a *agent) compactOnDemand(ctx context.Context) error {
	defer a.seat.Leave()
	if len(a.thread.view) == 0 {
		a.turn.notice(nothingToCompact)
		return nil
	}
	if err := a.connect(ctx); err != nil {
		return causeOr(ctx, err)
	}
	if old := a.thread.view[:a.recentStart(true)]; len(old.without(a.pinned())) == 0 {
		a.turn.notice(nothingToCompact)
		return nil
	}
	return a.compact(ctx, true)
}

// compact masks old tool results and, if that frees too little, summarises the old steps.
// The view changes only if it succeeds.
func (a *agent) compact(ctx context.Context, onDemand bool) (err error) {
	h := a.thread
	before := a.fill(a.prompt.Prompt, h.view)
	span := a.span.child(Span{Kind: CompactionSpan, Name: "compaction", Agent: a.role.Name, Detail: Detail{Phase: Compacting}})
	defer func() { span.end(err) }()

	split := a.recentStart(onDemand)
	old, recent := h.view[:split], h.view[split:]
	masked, count := a.mask(span, old)
	next, how := slices.Concat(masked, recent), fmt.Sprintf("masked old results (%d)", count)
	pinned := a.pinned()
	if size := h.estimate(next.without(pinned)); onDemand || size > a.share(maskedShare) {
		summary, err := a.summarise(ctx, span, old.without(pinned), masked.without(pinned))
		switch {
		case err == nil:
			next, how = slices.Concat(pinned.without(recent), view{summary}, recent), fmt.Sprintf("summarised old messages (%d)", len(old.without(pinned)))
		case onDemand || size > a.room() || statusOf(err) != Failed:
			return fmt.Errorf("the history could not be summarised, and is unchanged: %w", err)
		}
	}
	if onDemand && h.estimate(next) >= h.estimate(h.view) {
		span.update(func(s *Span) { s.Title = "nothing, as the history is shorter than its summary" })
		a.turn.notice(nothingToCompact)
		return nil
	}
	h.view = next
	span.update(func(s *Span) {
		s.Context, s.Kept = a.fill(a.prompt.Prompt, next), &Kept{Thread: h.id, Ranges: next.ranges(), Next: len(h.messages)}
		s.Title = fmt.Sprintf("%s, from %d to %d tokens", how, before.Tokens, s.Context.Tokens)
	})
	return nil
}

// recentStart returns where in the view the steps begin that stay as they are.
// It never parts a call from its results.
func (a *agent) recentStart(onlyLatest bool) int {
	h := a.thread
	start, allowed, size := len(h.view), a.share(latestShare), int64(0)
	for i := len(h.view) - 1; i > 0; i-- {
		if h.view[i] != h.task {
			size += h.sizes[h.view[i]]
		}
		if size > allowed {
			break
		}
		if role := h.messages[h.view[i]].Role; role != llm.ToolResult {
			start = i
			if role == llm.Assistant && onlyLatest {
				break
			} else if role == llm.Assistant {
				allowed = a.share(recentShare)
			}
		}
	}
	return start
}

// mask returns the messages with a stand-in for each large result.
func (a *agent) mask(span *liveSpan, old view) (masked view, count int) {
	h := a.thread
	masked = slices.Clone(old)
	for i, position := range old {
		if result := h.messages[position]; result.Role == llm.ToolResult && h.sizes[position] > smallResult {
			result.Images = nil
			result.Text = fmt.Sprintf("%s… [The rest was removed to save context. Call again if you need it.]", tools.Head(result.Text, smallResult/3))
			masked[i] = h.addAside(span.id, result)
			count++
		}
	}
	return masked, count
}

// summarise returns the position of a summary of the old messages. What is too long for one
// request is read in parts, each after the summary of those before.
func (a *agent) summarise(ctx context.Context, span *liveSpan, old, masked view) (summary int, err error) {
	h := a.thread
	if len(old) == 0 {
		return 0, errors.New("it holds only the task and the latest step")
	}
	prompt := a.usePrompt(llm.Prompt{System: a.prompt.System})
	options := a.options
	options.Format = ""
	options.MaxOutput = int(max(h.scaled(a.share(summaryShare)), minResultTokens))
	request := view{h.addAside(span.id, llm.Message{Role: llm.User, Text: fmt.Sprintf(summaryRequest, options.MaxOutput/3)})}
	if a.thinks { // thinking would use up the few tokens that it has
		options.Think = "false"
	}
	// The server's count may be off from the estimate by a little.
	fits := int64(0.95*float64(options.Window-options.MaxOutput)/h.scale) - prompt.Estimate() - h.estimate(request)
	lead := a.pinned()
	if h.estimate(lead)+h.estimate(old) > fits {
		old = masked
	}
	for len(old) > 0 {
		part := a.firstPart(span, old, fits-h.estimate(lead))
		reply, err := retrying(ctx, func() (llm.Reply, error) {
			return a.attempt(ctx, exchange{under: span, options: options, prompt: prompt, view: slices.Concat(lead, part, request)})
		})
		text := strings.TrimSpace(reply.Text)
		if err != nil || text == "" {
			return 0, cmp.Or(err, errors.New("the model's summary was empty"))
		}
		if reply.CutOff {
			text += "\n[The summary was cut off here.]"
		}
		summary = h.addAside(span.id, llm.Message{Role: llm.User, Text: summaryLead + text})
		old = old[len(part):]
		lead = append(a.pinned(), summary)
	}
	return summary, nil
}

// firstPart returns the whole steps at the start that fit. If not even the first does, it returns
// that step in shortened words.
func (a *agent) firstPart(span *liveSpan, old view, room int64) view {
	h := a.thread
	end, size := 0, int64(0)
	for i, position := range old {
		size += h.sizes[position]
		if i+1 < len(old) && h.messages[old[i+1]].Role == llm.ToolResult {
			continue
		}
		if size <= room {
			end = i + 1
			continue
		}
		if end > 0 {
			break
		}
		part := make(view, i+1)
		for j, message := range h.messagesOf(old[:i+1]) {
			text := tools.Head(fmt.Sprint(message.Text, callsInWords(message.Calls)), room/int64(len(part))-smallResult/3)
			part[j] = h.addAside(span.id, llm.Message{Role: llm.User, Text: fmt.Sprintf("[%s, shortened] %s", message.Role, text)})
		}
		return part
	}
	return old[:end]
}

func callsInWords(calls []llm.Call) (words string) {
	for _, call := range calls {
		words += fmt.Sprintf("\nCalled %s %s", call.Name, tools.Head(string(call.Args), smallResult))
	}
	return words
}
