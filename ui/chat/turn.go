package chat

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"muster/core"
	"muster/core/llm"
	"muster/core/tools"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/transcript"
	"muster/ui/words"
)

// Remedy is a screen on which a problem can be put right.
type Remedy int

// The remedies.
const (
	GetModel Remedy = iota
	Providers
	Limits
	Prices
	Subagents
)

// remedies go by a problem's words, which are all that is stored of it. The first that fits counts.
var remedies = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		GetModel:  regexp.MustCompile(`ollama pull|neither running nor installed`),
		Providers: regexp.MustCompile(`provider's|API key|Check the server`),
		Limits:    regexp.MustCompile(`raise limits\.`),
		Prices:    regexp.MustCompile(`no known price`),
		Subagents: regexp.MustCompile(`subagents\.max_total|stronger model`),
	}
})

func (c *Chat) remedy(node *core.Node) (links []transcript.Link) {
	labels := []string{words.T("Get a model"), words.T("Open Providers"), words.T("Open Limits"), words.T("Open Prices"), words.T("Open Models")}
	for i, pattern := range remedies() {
		if pattern.MatchString(node.Problem) {
			return append(links, transcript.Link{Label: labels[i], OnTap: func() { c.actions.Fix(Remedy(i)) }})
		}
	}
	return nil
}

// ending is what follows an agent's steps: its state while it runs, and then its problem and changes.
func (c *Chat) ending(node *core.Node) transcript.Item {
	canResume := c.record.Running() == nil && (node.Kind == core.AgentSpan || node == c.record.Last())
	return transcript.Item{Key: fmt.Sprint(node.ID, "/end", canResume), Revision: revision(node), Text: node.Problem + " ", Build: func(p *transcript.Page) {
		switch busy := node.Busy(); {
		case node.Status == core.Running && (busy == node || busy.Kind == core.GenerationSpan):
			if reply := busy.Message(llm.Assistant); busy.Phase == core.Preparing || reply.Text+reply.Thinking == "" {
				row{mark: look.MarkOf(node), subject: format.State(node)}.addTo(p)
			}
		case node.Status != core.Running && node.Status != core.Done:
			c.problem(p, node, canResume)
		}
		if node.Changed > 0 && node.Status != core.Running {
			c.reviewRow(node, words.T("Files changed"), words.T("Review or undo")).addTo(p)
		}
		if node.Status != core.Running {
			p.Links(c.turnLinks(node)...)
		}
	}}
}

func (c *Chat) turnLinks(node *core.Node) (links []transcript.Link) {
	if answer := node.Made(); answer != "" {
		links = append(links, transcript.Link{Label: words.T("Copy"), OnTap: func() { transcript.Copy(answer) }})
	}
	// Another answer would not know of the files that this one changed.
	if node == c.record.Last() && node.Made() != "" && node.Changed == 0 && node.Task().Text != "" {
		links = append(links, transcript.Link{Label: words.T("Retry"), OnTap: func() { c.actions.Again(node) }})
	}
	label := format.Join(words.T("Trace"), format.Duration(node.Duration()))
	if node.Total.Requests > 0 {
		label = format.Join(label, format.Tokens(node.Total), format.ShortCost(node.Total))
	}
	return append(links, transcript.Link{Label: label, OnTap: func() { c.actions.Trace(node.ID) }})
}

func (c *Chat) problem(p *transcript.Page, node *core.Node, canResume bool) {
	mark, links := look.MarkOf(node), c.remedy(node)
	if canResume {
		label := format.If(node.Status == core.Failed, words.T("Try again"), words.T("Continue"))
		links = append(links, transcript.Link{Label: label, OnTap: func() { c.actions.Resume(format.If(node.Kind == core.AgentSpan, node.ID, "")) }})
	}
	p.Space(8)
	p.Card(mark.Color(), format.State(node), "", links, func() {
		if problem := format.Problem(node.Span); problem != "" {
			p.Text(transcript.Span{Text: format.Explanation(problem), Style: look.Body})
		}
	})
}

// prompt is the user's message. A long one shows its start until it is unfolded.
func (c *Chat) prompt(key string, message llm.Message, edit func()) []transcript.Item {
	const foldedTokens, foldedLines = 400, 14
	lines := strings.SplitAfterN(tools.Head(message.Text, foldedTokens), "\n", foldedLines+1)
	start, open := strings.Join(lines[:min(len(lines), foldedLines)], ""), c.toggled[key]%2 == 1
	var links []transcript.Link
	if start != message.Text {
		start = strings.TrimSpace(start) + "…"
		label := format.If(open, words.T("Show less"), words.T("Show all"))
		links = append(links, transcript.Link{Label: label, OnTap: func() { c.toggle(key) }})
	}
	if edit != nil {
		links = append(links, transcript.Link{Label: words.T("Edit"), OnTap: edit})
	}
	items := []transcript.Item{{Key: fmt.Sprint(key, open), Text: start, Build: func(p *transcript.Page) {
		p.Space(12)
		for _, image := range message.Images {
			p.Picture(image, true)
		}
		p.Bubble(start)
		p.Row(20, "", func(painter *look.Painter, box look.Box) {
			for _, link := range links {
				box = painter.Link(box, link.Label, look.Caption, link.OnTap)
				box.W -= look.Gap
			}
		})
	}}}
	if open {
		items = append(items, transcript.Plain(key+"/all", message.Text, look.Small)...)
	}
	return items
}

func (c *Chat) welcome() transcript.Item {
	return transcript.Item{Key: "welcome " + c.record.Project, Build: func(p *transcript.Page) {
		p.Space(max(c.View.Size().Height/2-170, 8))
		p.Text(transcript.Span{Text: words.F("What should we do in %s?", filepath.Base(c.record.Project)), Style: look.Title})
		p.Space(6)
		p.Text(transcript.Span{Style: look.Body.In(look.Muted), Text: words.T("Ask about the code, or describe a change. Every step is shown as it happens, and all of it is saved.")})
		p.Space(16)
		for _, starter := range []string{
			words.T("Explain how this project is laid out, and where to start reading"),
			words.T("Have subagents look for likely bugs, and list the five worst"),
			words.T("Find out how the tests are run, run them, and fix what fails"),
		} {
			p.Row(46, "", func(painter *look.Painter, box look.Box) {
				box = box.Row(0, 38)
				painter.Frame(box, look.Card, look.Border, 8)
				painter.Choice(box, false, func() { c.actions.Start(starter) })
				painter.Text(box.Inset(12, 0), starter, look.Style{Face: look.Face{Size: 13}})
			})
		}
	}}
}
