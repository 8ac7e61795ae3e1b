package export

import (
	"bufio"
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	gtext "github.com/yuin/goldmark/text"

	"muster/core"
	"muster/core/fence"
	"muster/core/llm"
)

// Conversation writes a conversation as Markdown. Thinking, calls and subagents are there, folded.
func Conversation(out io.Writer, record *core.Record) error {
	d := document{bufio.NewWriter(out)}
	total := record.Total()
	d.add("# " + plain(record.Title))
	d.add(fmt.Sprintf("%s · requests: %d · tokens: %d · cost: $%.4f", plain(record.Project), total.Requests, total.Sum(), total.Cost.Dollars()))
	if total.Unpriced > 0 {
		d.add(fmt.Sprintf("The cost leaves out %d requests of unknown price.", total.Unpriced))
	}
	for _, trace := range record.Traces {
		d.add("## You · " + trace.Started.Format("2 Jan 2006 15:04"))
		if d.quote(trace.Task()); trace.Task().Text == "" {
			d.add(plain(trace.Name + ": " + trace.Title))
		}
		d.add("## " + plain(trace.Name))
		d.work(trace)
	}
	return d.Flush()
}

type document struct{ *bufio.Writer }

func (d document) add(block string) {
	if block = strings.TrimSpace(block); block != "" {
		_, _ = d.WriteString(block + "\n\n") // Flush reports it
	}
}

// plain keeps a line from being read as markup.
func plain(line string) string {
	return strings.NewReplacer("*", `\*`, "_", `\_`, "`", "\\`", "[", `\[`, `\`, `\\`, "<", `\<`, "\n", " ").Replace(line)
}

func (d document) quote(message llm.Message) {
	if message.Text != "" {
		d.add("> " + strings.NewReplacer("\n", "\n> ", "<", `\<`, "![", `\![`).Replace(message.Text))
	}
	if len(message.Images) > 0 {
		d.add(fmt.Sprintf("Images attached: %d", len(message.Images)))
	}
}

func (d document) code(language, text string) {
	marks := "```"
	for strings.Contains(text, marks) {
		marks += "`"
	}
	if text != "" {
		d.add(marks + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + marks)
	}
}

func (d document) folded(summary string, body func()) {
	d.add("<details><summary>" + html.EscapeString(strings.Join(strings.Fields(summary), " ")) + "</summary>")
	body()
	d.add("</details>")
}

// reply keeps a model's Markdown, but not its images and HTML, which a viewer would fetch. It closes
// a code block that the reply was cut off in, which would swallow all that follows.
func (d document) reply(text string) {
	source, escapes := []byte(text), map[int]bool{}
	_ = ast.Walk(goldmark.DefaultParser().Parse(gtext.NewReader(source)), func(node ast.Node, _ bool) (ast.WalkStatus, error) { // it returns no error
		var written []gtext.Segment
		switch node := node.(type) {
		case *ast.Image:
			escapes[node.Pos()] = true
		case *ast.RawHTML:
			written = node.Segments.Sliced(0, node.Segments.Len())
		case *ast.HTMLBlock:
			written = append(node.Lines().Sliced(0, node.Lines().Len()), node.ClosureLine)
		}
		for _, segment := range written {
			for at := max(segment.Start, 0); at < segment.Stop; at++ {
				escapes[at] = source[at] == '<' || source[at] == '!'
			}
		}
		return ast.WalkContinue, nil
	})
	var safe strings.Builder
	for at, b := range source {
		if escapes[at] {
			safe.WriteByte('\\')
		}
		safe.WriteByte(b)
	}
	d.add(safe.String() + "\n" + openFence(text))
}

// openFence returns the marks of a code block at the left edge that a text leaves open, or "".
func openFence(text string) (open string) {
	for line := range strings.Lines(text) {
		open = fence.After(open, line)
	}
	return open
}

func (d document) work(node *core.Node) {
	for _, step := range node.Children {
		d.step(step)
	}
	if d.reply(node.Message(llm.Assistant).Text); node.Status != core.Done {
		d.add("*" + plain(strings.TrimSuffix(string(node.Status)+": "+node.Problem, ": ")) + "*")
	}
}

func (d document) step(node *core.Node) {
	switch reply := node.Message(llm.Assistant); {
	case node.Kind == core.GenerationSpan:
		if reply.Thinking != "" {
			d.folded("Thinking", func() { d.code("", reply.Thinking) })
		}
		d.reply(reply.Text)
	case node.Kind == core.MessageSpan:
		d.quote(llm.Message{Text: node.Given()})
	case node.Subagent() != nil:
		d.step(node.Subagent())
	case node.Kind == core.ToolSpan:
		d.folded(fmt.Sprintf("%s %s (%s)", node.Name, node.Title, node.Status), func() {
			d.code("diff", node.Diff)
			d.code("", node.Made())
		})
	default:
		d.folded(node.Name+" "+node.Title, func() {
			d.quote(node.Task())
			d.work(node)
		})
	}
}
