package transcript

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/png"
	"reflect"
	"slices"
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/test"
	"pgregory.net/rapid"

	"muster/core/check"
	"muster/core/llm"
	"muster/ui/look"
)

// newView returns a view, and the functions that it has posted to the UI thread.
func newView(t *testing.T) (*View, chan func()) {
	test.NewTempApp(t).Settings().SetTheme(look.Theme{})
	posted := make(chan func(), 1000)
	v := New(func(f func()) { posted <- f })
	v.Frame = func(box look.Box) look.Box { return box }
	v.Resize(fyne.NewSize(300, 200))
	return v, posted
}

func markdownItem(source string) Item {
	return Item{Key: source, Build: func(p *Page) { p.Markdown(source) }}
}

func copyAll(v *View) string {
	v.TypedShortcut(&fyne.ShortcutSelectAll{})
	return v.selectedText()
}

func onScreen(v *View) (texts []string) {
	for _, object := range test.WidgetRenderer(v).Objects() {
		if text, ok := object.(*canvas.Text); ok {
			texts = append(texts, text.Text)
		}
	}
	return texts
}

func TestAModelsTextIsNotAltered(t *testing.T) {
	v, _ := newView(t)
	for source, want := range map[string]string{
		"snake_case_name, List<T>, __init__.py and 2 * 3 * 4 or 2*3*4 or a**2+b**2": "",
		"<div>\n<b>raw</b>\n</div>":                        "",
		"~/a and ~/b, about ~5 or ~6, x~y~z":               "",
		"one\ntwo\n\nthree":                                "",
		strings.Repeat("很長的一句話，", 20):                      "",
		strings.Repeat("x", 500):                           "",
		`\*not\* &amp; **bold** ` + "`a\\*b&amp;`":         `*not* & bold a\*b&amp;`,
		"```go\n\tif a {  // **x**\n\n\t}\n```":            "\tif a {  // **x**\n\n\t}",
		"3. a\n   - b\n4. c":                               "3. a\n• b\n4. c",
		"[safe](http://evil.test) ![alt](http://x.test/i)": "safe (http://evil.test) alt (http://x.test/i)",
		"| a | b |\n|-|-|\n| 1 | `2` |":                    "a\tb\n1\t2",
		"rm \u202egnp.x \x1b[2K":                           `rm \u202egnp.x \x1b[2K`,
	} {
		if want == "" {
			want = source
		}
		v.Load([]Item{markdownItem(source)}, false)
		check.Equal(t, "text", copyAll(v), want)
	}
}

func TestStreamingEndsInTheSameLayoutAndStaysInside(t *testing.T) {
	v, _ := newView(t)
	blocks := rapid.SliceOfN(rapid.SampledFrom([]string{
		"Some **bold** words that go on for long enough to wrap, `with code` too.\n", "\n", "\n", "# Title\n", "- item\n", "  - inner\n", "1. one\n",
		"```\n", "    indented\n", "> quote\n", "| a | b |\n|---|---|\n", "| 1 | 2 |\n", "---\n", "中文沒有空格所以每個字之間都可以換行，標點符號除外。\n",
	}), 1, 12)
	describe := func(p *Page) (lines []string) {
		for _, l := range p.lines {
			lines = append(lines, fmt.Sprint(l.y, l.text()))
		}
		return append(lines, fmt.Sprint(p.panels))
	}
	check.Property(t, 200, func(t *rapid.T) {
		source := []rune(strings.Join(blocks.Draw(t, "blocks"), ""))
		v.Load(nil, true)
		for end := 0; end < len(source); {
			end = min(end+rapid.IntRange(1, 20).Draw(t, "chunk"), len(source))
			v.Update([]Item{{Key: "reply", Revision: end, Build: func(p *Page) { p.Stream(string(source[:end])) }}})
		}
		streamed := describe(v.page(0))
		v.Load([]Item{{Key: "whole", Build: func(p *Page) { p.Stream(string(source)) }}}, true)
		if whole := describe(v.page(0)); !reflect.DeepEqual(streamed, whole) {
			t.Fatalf("streamed %q\nwhole    %q", streamed, whole)
		}
		for _, l := range v.page(0).lines {
			if end := l.xAt(len(l.text())); end > 300+14 {
				t.Fatalf("%q ends at %v", l.text(), end)
			}
		}
	})
}

func TestOnlyWhatIsInViewIsLaidOutAndItFollowsUntilScrolled(t *testing.T) {
	v, _ := newView(t)
	built := 0
	var items []Item
	add := func() {
		text := fmt.Sprint("message ", len(items))
		items = append(items, Item{Key: text, Build: func(p *Page) { built++; p.Markdown(text) }})
	}
	last := func() string { texts := onScreen(v); return texts[len(texts)-1] }
	for range 5000 {
		add()
	}
	v.Load(items, true)
	check.Equal(t, "a screenful was laid out", built < 15, true)
	add()
	v.Update(items)
	check.Equal(t, "following", last(), "message 5000")

	v.Scrolled(&fyne.ScrollEvent{Scrolled: fyne.Delta{DY: 110}})
	add()
	v.Update(items)
	check.Equal(t, "after scrolling up", last(), "message 4990")
	v.Scrolled(&fyne.ScrollEvent{Scrolled: fyne.Delta{DY: -500}})
	add()
	v.Update(items)
	check.Equal(t, "after scrolling back", last(), "message 5002")
}

func TestDraggingSelectsAcrossMessages(t *testing.T) {
	v, _ := newView(t)
	v.Load([]Item{markdownItem("alpha beta"), markdownItem("gamma delta")}, false)
	v.MouseDown(&desktop.MouseEvent{Button: desktop.MouseButtonPrimary, PointEvent: fyne.PointEvent{Position: fyne.NewPos(look.Body.Width("alpha "), 10)}})
	v.Dragged(&fyne.DragEvent{PointEvent: fyne.PointEvent{Position: fyne.NewPos(look.Body.Width("gamma"), 32)}})
	v.TypedShortcut(&fyne.ShortcutCopy{})
	check.Equal(t, "clipboard", fyne.CurrentApp().Clipboard().Content(), "beta\n\ngamma")
}

func TestADiffHasLineNumbersAndIsColouredLater(t *testing.T) {
	v, posted := newView(t)
	v.Load([]Item{{Key: "diff", Build: func(p *Page) { p.Diff("a.go", "@@ -41,2 +51,2 @@\n x\n-return a\n+return b\n") }}}, false)
	check.Equal(t, "plain", strings.Join(onScreen(v), "|"), "51|x|42|-|return a|52|+|return b")
	(<-posted)()
	check.Equal(t, "coloured", strings.Join(onScreen(v), "|"), "51|x|42|-|return| a|52|+|return| b")
}

func TestALongTextInPiecesIsCopiedWhole(t *testing.T) {
	v, _ := newView(t)
	code := strings.Repeat("a := 1\n\nb := 2\n", 2000)
	for source, want := range map[string]string{
		strings.Repeat("渲", 30_000): "", strings.Repeat("two *words* ", 6000) + ".": "", strings.Repeat("a line\n", 9000) + ".": "",
		strings.Repeat("A paragraph.\n\n", 3000) + ".": "", "````\n" + code + "```\n\nend\n````\n\n**Done**": code + "```\n\nend\n\nDone",
	} {
		items := Markdown("key", source, false)
		v.Load(items, false)
		check.Equal(t, "there are pieces", len(items) > 1, true)
		check.Equal(t, "the copy of "+source[:12]+" is the same", copyAll(v) == cmp.Or(want, source), true)
	}
}

func TestFindGoesRoundOverWrappedLinesAndMarkup(t *testing.T) {
	v, _ := newView(t)
	v.Load(slices.Concat(Markdown("a", strings.Repeat("filler ", 5)+"the **ROUND** trip", false), Markdown("b", "İ nothing", false), Markdown("c", "İİ the round trip", false)), true)
	var found []string
	for _, direction := range []int{-1, -1, -1, 1} {
		nth, count := v.Find("The round trip", direction)
		found = append(found, fmt.Sprint(nth, "/", count, " ", v.selectedText()))
	}
	check.Equal(t, "matches", strings.Join(found, ", "), "2/2 the round trip, 1/2 the ROUND trip, 2/2 the round trip, 1/2 the ROUND trip")
	_, count := v.Find("absent", 1)
	check.Equal(t, "matches of an absent text", count, 0)
}

func TestAPictureOutlastsALayout(t *testing.T) {
	v, posted := newView(t)
	var encoded bytes.Buffer
	check.OK(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 900, 200))))
	isShown := func() bool {
		return slices.ContainsFunc(test.WidgetRenderer(v).Objects(), func(o fyne.CanvasObject) bool { _, is := o.(*canvas.Image); return is })
	}
	v.Load([]Item{{Key: "picture", Build: func(p *Page) { p.Picture(llm.Image{Data: encoded.Bytes()}, false) }}}, false)
	check.Equal(t, "shown before it is decoded", isShown(), false)
	(<-posted)()
	v.Resize(fyne.NewSize(400, 200))
	check.Equal(t, "shown at once at another width", isShown(), true)
}
