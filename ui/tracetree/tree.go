// Package tracetree is the collapsible tree of traces, running or past: narrow beside the chat,
// and wide, with a waterfall, on the traces screen.
package tracetree

import (
	"cmp"
	"slices"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/ui/look"
)

// Actions are a tree's callbacks. Each gets a span's id.
type Actions struct {
	// Pick is a click on a row, Move an arrow key and Enter that key. Move may be nil.
	Pick, Move, Enter func(spanID string)
	// Open is the link in a narrow tree's header.
	Open func(spanID string)
}

// Tree makes rows of the open nodes only, and draws only those in view.
type Tree struct {
	*fyne.Container
	List *look.KeyList

	actions Actions
	wide    bool
	header  *look.Surface
	roots   []*core.Node
	rows    []row
	// revision is that of the roots when the rows were made.
	revision int
	// given is the span that the owner last marked. The cursor starts there, and keys move it.
	given, cursor string
	// chosen holds what the user has opened (true) or closed, by span, and folded what holds for the rest.
	chosen map[string]bool
	folded *bool
}

// row is a span. A task call and its subagent share one, which is the subagent's.
type row struct {
	*core.Node
	depth int
}

func shown(node *core.Node) *core.Node { return cmp.Or(node.Subagent(), node) }

// New returns an empty tree.
func New(wide bool, empty string, actions Actions) *Tree {
	t := &Tree{actions: actions, wide: wide, chosen: map[string]bool{}}
	t.header = look.NewSurface(headerHeight, t.drawHeader)
	t.List = look.NewKeyList(look.Rows{
		Count: func() int { return len(t.rows) }, Height: func(int) float32 { return t.rowHeight() }, Draw: t.drawRow, Empty: empty,
	}, look.Keys{Current: t.current, Move: t.move, Other: t.typed}, !wide)
	t.Container = look.Titled(t.header, t.List)
	return t
}

// Set shows the roots as they are now, with one span marked, or none.
func (t *Tree) Set(roots []*core.Node, marked *core.Node) {
	if len(roots) == 0 || len(t.roots) == 0 || roots[0].ID != t.roots[0].ID {
		t.List.Rewind()
		clear(t.chosen)
		t.folded, t.given = nil, ""
	}
	revision := 0
	for _, root := range roots {
		revision += root.Revision
	}
	if revision != t.revision || !slices.Equal(roots, t.roots) {
		t.roots, t.revision = slices.Clone(roots), revision
		t.flatten()
	}
	if marked == nil && t.given != "" {
		t.given, t.cursor = "", ""
	} else if marked != nil && shown(marked).ID != t.given {
		t.reveal(shown(marked))
	}
	t.header.Refresh()
	t.List.Refresh()
}

func (t *Tree) reveal(node *core.Node) {
	if t.given, t.cursor = node.ID, node.ID; t.current() < 0 {
		for above := node.Parent; above != nil; above = above.Parent {
			t.chosen[above.ID] = true
		}
		t.flatten()
	}
	t.List.Reveal(t.current())
}

func (t *Tree) flatten() {
	t.rows = t.rows[:0]
	var add func(*core.Node, int)
	add = func(node *core.Node, depth int) {
		if t.rows = append(t.rows, row{node, depth}); len(node.Children) > 0 && t.isOpen(row{node, depth}) {
			for _, child := range node.Children {
				add(shown(child), depth+1)
			}
		}
	}
	for _, root := range t.roots {
		add(root, 0)
	}
}

// isOpen starts from the latest root being open throughout, and earlier ones closed.
func (t *Tree) isOpen(r row) bool {
	if open, chosen := t.chosen[r.ID]; chosen {
		return open
	}
	if t.folded != nil { // a wide tree has one root, and nothing to show without it
		return !*t.folded || t.wide && r.depth == 0
	}
	return r.depth > 0 || r.Node == t.roots[len(t.roots)-1]
}

func (t *Tree) fold(r row, open bool) {
	t.chosen[r.ID] = open
	t.redraw()
}

func (t *Tree) foldAll(folded bool) {
	clear(t.chosen)
	t.folded = &folded
	t.redraw()
}

func (t *Tree) redraw() {
	t.List.Hold()
	t.flatten()
	t.header.Refresh()
	t.List.Refresh()
}

func (t *Tree) current() int {
	return slices.IndexFunc(t.rows, func(r row) bool { return r.ID == t.cursor })
}

func (t *Tree) move(index int) {
	t.cursor = t.rows[index].ID
	if t.List.Reveal(index); t.actions.Move != nil {
		t.actions.Move(t.cursor)
	}
}

func (t *Tree) typed(key fyne.KeyName) {
	index := t.current()
	if index < 0 {
		return
	}
	r := t.rows[index]
	open := len(r.Children) > 0 && t.isOpen(r)
	switch {
	case key == fyne.KeyReturn || key == fyne.KeyEnter:
		t.actions.Enter(r.ID)
	case key == fyne.KeyRight && open:
		t.move(index + 1)
	case key == fyne.KeySpace || key == fyne.KeyRight || key == fyne.KeyLeft && open:
		t.fold(r, !open)
	case key == fyne.KeyLeft && r.depth > 0:
		for t.rows[index].depth >= r.depth {
			index--
		}
		t.move(index)
	}
}
