package chat

import (
	"cmp"
	"fmt"
	"strings"

	"muster/core"
	"muster/core/llm"
	"muster/core/tools"
	"muster/ui/format"
	"muster/ui/inspector"
	"muster/ui/look"
	"muster/ui/transcript"
	"muster/ui/words"
)

const (
	rowHeight = 26
	// liveLines is how much of a running command's output shows without a click.
	liveLines = 10
)

// row is a line that stands for a step: a mark, a name, a subject, and an arrow if a click opens it.
type row struct {
	mark                 look.Mark
	name, subject, extra string
	arrow                look.Mark
	onTap                func()
}

func (r row) addTo(page *transcript.Page) {
	page.Row(rowHeight, format.Join(strings.TrimSpace(r.name+" "+r.subject), r.extra), func(p *look.Painter, box look.Box) {
		quiet := look.Note
		if r.onTap != nil && p.Spot(box, r.onTap) {
			quiet = look.Small
		}
		if box = p.Mark(box, r.mark); r.name != "" {
			box = p.Text(box, r.name, look.Small.Strong()).From(look.Gap)
		}
		// The subject gives way, so that the outcome stays in view.
		subject := quiet.Fit(r.subject, box.W-look.MarkWidth-quiet.Width(" · "+r.extra))
		box = p.Text(box, format.Join(subject, r.extra), quiet)
		p.Mark(box.From(4), r.arrow)
	})
}

// folding returns the item of a row whose detail a click shows or hides. Both are made only when they come into view.
func (c *Chat) folding(node *core.Node, key string, header func() row, detail func(p *transcript.Page, open bool)) transcript.Item {
	item, open := transcript.Item{Key: key, Revision: revision(node)}, c.isOpen(node, key)
	if open {
		item.Key += "/open"
	}
	item.Build = func(p *transcript.Page) {
		r := header()
		r.arrow, r.onTap = look.Fold(open), func() { c.toggle(key) }
		r.addTo(p)
		detail(p, open)
	}
	return item
}

func (c *Chat) thought(node *core.Node, thinking string) []transcript.Item {
	key := node.ID + "/thought"
	items := []transcript.Item{c.folding(node, key, func() row {
		if node.Thought > 0 || node.Status != core.Running {
			return row{subject: format.Sentence(words.F("thought for %s", format.Seconds(node.Thought)))}
		}
		return row{subject: words.T("Thinking…")}
	}, func(*transcript.Page, bool) {})}
	if c.isOpen(node, key) {
		items = append(append(items, transcript.Plain(key, strings.TrimSpace(thinking), look.Note)...), transcript.Space(key+"/below", 6))
	}
	return items
}

func (c *Chat) subagent(agent *core.Node) transcript.Item {
	return transcript.Item{Key: agent.ID, Revision: revision(agent), Build: func(p *transcript.Page) {
		progress := format.Join(words.Count(agent.Count(core.ToolSpan), "tool"), format.Duration(agent.Duration()))
		if agent.Status != core.Done {
			progress = format.State(agent)
		}
		row{look.MarkOf(agent), agent.Name, format.OneLine(agent.Title), progress, look.Folded, func() { c.actions.Open(agent.ID) }}.addTo(p)
	}}
}

func callRow(node *core.Node) row {
	header := row{mark: look.MarkOf(node), name: format.OneLine(node.Name), subject: format.OneLine(node.Title)}
	if added, removed := tools.CountDiff(node.Diff); node.Status == core.Done && node.Diff != "" {
		header.extra = fmt.Sprintf("+%d −%d", added, removed)
	} else if node.Status != core.Done && node.Status != core.Running || node.Phase == core.Asking {
		header.extra = format.State(node)
	}
	if node.Recovered {
		header.extra = format.Join(header.extra, words.T("recovered from text"))
	}
	return header
}

func (c *Chat) call(node *core.Node) transcript.Item {
	if child := node.Subagent(); child != nil {
		return c.subagent(child)
	}
	return c.folding(node, node.ID, func() row { return callRow(node) }, func(p *transcript.Page, open bool) {
		switch {
		case open:
			callDetail(p, node)
		case node.Output != "":
			lines := strings.Split(strings.TrimRight(node.Output, "\n"), "\n")
			p.Code("", strings.Join(lines[max(len(lines)-liveLines, 0):], "\n"))
			p.Space(6)
		}
	})
}

func (c *Chat) compaction(node *core.Node) transcript.Item {
	header := row{mark: look.MarkOf(node), name: words.T("compaction"), subject: format.Title(node.Span)}
	if node.Status != core.Done {
		header.extra = format.State(node)
	}
	return c.folding(node, node.ID, func() row { return header }, func(p *transcript.Page, open bool) {
		if !open {
			return
		}
		p.Text(transcript.Span{Text: words.T("This changes only what the model is sent. The whole history stays here."), Style: look.Note})
		for _, summary := range node.Children {
			p.Space(6)
			p.Panel(look.Card, look.Border, func() { p.Markdown(summary.Message(llm.Assistant).Text + summary.Problem) })
		}
		p.Space(6)
	})
}

func callDetail(p *transcript.Page, node *core.Node) {
	if node.Name == "bash" {
		p.Code("bash", node.Title)
		p.Space(6)
	}
	if node.Diff != "" {
		p.Panel(look.Well, look.Border, func() { p.Diff(node.Title, node.Diff) })
		p.Space(6)
	}
	if result := node.Made(); result != "" {
		p.Code("", result)
		p.Space(6)
	}
	for _, image := range node.Message(llm.ToolResult).Images {
		p.Picture(image, false)
	}
}

func (c *Chat) reviewRow(trace *core.Node, name, subject string) row {
	return row{name: name, subject: subject, arrow: look.Folded, onTap: func() { c.actions.Review(trace.ID) }}
}

func (c *Chat) undo(trace *core.Node) transcript.Item {
	return transcript.Item{Key: trace.ID, Revision: revision(trace), Build: func(p *transcript.Page) {
		if trace.Changed > 0 {
			c.reviewRow(trace, map[string]string{core.UndoName: words.T("Undone"), core.RedoName: words.T("Redone")}[trace.Name], format.OneLine(trace.Title)).addTo(p)
		}
		if trace.Problem != "" {
			c.problem(p, trace, false)
		}
	}}
}

func aside(key, text string) transcript.Item {
	return transcript.Item{Key: key, Build: func(p *transcript.Page) {
		p.Space(4)
		p.Text(transcript.Span{Text: text, Style: look.Note})
		p.Space(4)
	}}
}

// facts heads a span that is shown alone.
func (c *Chat) facts(node *core.Node) transcript.Item {
	return transcript.Item{Key: node.ID + "/facts", Revision: revision(node), Build: func(p *transcript.Page) {
		p.Space(8)
		inspect := transcript.Link{Label: words.T("Inspect in Traces"), OnTap: func() { c.actions.Trace(node.ID) }}
		p.Card(look.Border, format.Label(node.Span), format.Context(cmp.Or(node.Context, node.Fill())), []transcript.Link{inspect}, func() { inspector.Facts(p, node) })
	}}
}
