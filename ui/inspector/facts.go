package inspector

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"muster/core"
	"muster/core/llm"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/transcript"
	"muster/ui/words"
)

// Facts adds a span's figures, a row each.
func Facts(p *transcript.Page, node *core.Node) {
	fact := func(applies bool, name, value string) {
		if applies && value != "" {
			p.Fact(name, value)
		}
	}
	total, isTool := node.Total, node.Kind == core.ToolSpan
	fact(true, words.T("Status"), format.State(node))
	fact(true, words.T("Problem"), format.Sentence(words.Message(format.Problem(node.Span))))
	fact(true, words.T("Model"), node.FullModel())
	fact(true, words.T("Started"), node.Started.Format(words.T("2 Jan 2006")+" 15:04:05"))
	fact(true, words.T("Time"), format.Duration(node.Duration()))
	fact(isTool && node.Waited > 0, words.T("Of that, waiting for approval"), format.Duration(node.Waited))
	fact(isTool, words.T("Allowed by"), words.Message(node.AllowedBy))
	fact(node.Recovered, words.T("Call"), words.T("recovered from text"))
	if node.Request != nil {
		generationFacts(p, node.Span)
	}
	fact(total.Requests > 1, words.T("Requests"), words.Number(total.Requests))
	cached := words.Number(total.Cached)
	if node.Request != nil && !node.CacheReported {
		cached = words.T("not reported")
	}
	fact(total.Requests > 0, words.T("Input · cached · output"),
		format.If(total.Estimated > 0, "~", "")+format.Join(words.Number(total.Input), cached, words.Number(total.Output)))
	fact(total.CacheWrite > 0, words.T("Written to the cache"), words.Number(total.CacheWrite))
	fact(total.Requests > 0, words.T("Cost"), format.Cost(total))
}

func generationFacts(p *transcript.Page, span core.Span) {
	if writing := span.Duration() - span.FirstToken; span.FirstToken > 0 {
		p.Fact(words.T("Queued · first token"), format.Join(format.Duration(span.Waited), format.Duration(span.FirstToken)))
		if writing.Milliseconds() >= 50 { // a reply that came in one piece has no pace
			p.Fact(words.T("Speed"), words.F("%.0f tokens/s", float64(span.Usage.Output)/writing.Seconds()))
		}
	}
	options := span.Request.Options
	p.Fact(words.T("Temperature · thinking"), format.Join(strconv.FormatFloat(options.Temperature, 'g', -1, 64), cmp.Or(options.Think, words.T("default"))))
	p.Fact(words.T("Window · longest reply"), format.Join(words.Number(int64(options.Window)), words.Number(int64(options.MaxOutput))))
}

// contextBar shows what a request was made of. Servers count only the whole, so the shares are estimates.
func contextBar(p *transcript.Page, request llm.Request, usage core.Usage) {
	sizes := [4]int64{llm.Prompt{System: request.System}.Estimate(), llm.Prompt{Tools: request.Tools}.Estimate()}
	for _, message := range request.Messages {
		sizes[format.If(message.Role == llm.ToolResult, 3, 2)] += message.Estimate()
	}
	estimate := max(sizes[0]+sizes[1]+sizes[2]+sizes[3], 1)
	counted := cmp.Or(usage.Sum()-usage.Output, estimate)
	colors := [4]look.Color{look.Accent, look.Violet, look.Amber, look.Green}
	var labels []string
	for i, name := range []string{words.T("system"), words.T("tools"), words.T("messages"), words.T("tool results")} {
		labels = append(labels, fmt.Sprint(name, " ~", format.Compact(sizes[i]*counted/estimate)))
	}
	p.Space(6)
	p.Text(transcript.Span{Text: words.T("What filled the context"), Style: look.Small.Strong()})
	p.Row(18, "", func(painter *look.Painter, box look.Box) {
		bar := box.Row(4, 10)
		for i, size := range sizes {
			if bar.W = box.W * float32(size) / float32(estimate); size > 0 {
				painter.Fill(look.Box{X: bar.X, Y: bar.Y, W: max(bar.W-1, 1), H: bar.H}, colors[i], 2)
			}
			bar.X += bar.W
		}
	})
	for first := 0; first < len(labels); first += 2 {
		p.Row(18, strings.Join(labels[first:first+2], "\t"), func(painter *look.Painter, box look.Box) {
			painter.Text(painter.Dot(box, colors[first], 9), labels[first], look.Note)
			painter.Text(painter.Dot(box.From(box.W/2), colors[first+1], 9), labels[first+1], look.Note)
		})
	}
}
