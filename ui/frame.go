package ui

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	"fyne.io/fyne/v2"

	"muster/store"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/transcript"
	"muster/ui/words"
)

const (
	headerHeight = 48
	// A panel gives way before the middle gets narrower than leastMiddle.
	leastMiddle, leastSidebar, leastRight = 440, 180, 260
	sizesKey                              = "sizes"
)

// sizes are what the user has made of the window.
type sizes struct {
	Window                     fyne.Size
	Sidebar, Right             float32
	SidebarFolded, RightFolded bool
}

// recallSizes is called before there is a UI thread to hold up.
func recallSizes(db *store.Store) sizes {
	s := sizes{Window: fyne.NewSize(1360, 820), Sidebar: 220, Right: 370}
	kept, _ := db.Recall(sizesKey)
	_ = json.Unmarshal([]byte(kept), &s) // without them, the first ones will do
	return s
}

func (w *Window) rememberSizes() {
	w.sizes.Window = w.window.Canvas().Size()
	encoded, _ := json.Marshal(w.sizes) // numbers always encode
	w.pump.Queue(func() (func(), error) { return nil, w.db.Remember(sizesKey, string(encoded)) })
}

// frame is what lies around the panels.
type frame struct {
	sizes                   sizes
	root, middle, right     *fyne.Container
	header                  *look.Surface
	undoButton              *look.Button
	foldSidebar, foldRight  *look.Button
	leftEdge, rightEdge     *look.Divider
	banner                  *transcript.View
	bannerText, sheetTopic  string
	chatSide, headerButtons *fyne.Container
}

func (w *Window) assemble() fyne.CanvasObject {
	w.header, w.banner, w.bannerText = look.NewSurface(headerHeight, w.drawHeader), transcript.New(w.pump.Post), ""
	w.undoButton = look.NewButton("", w.undoLast)
	w.foldSidebar = look.NewIconButton(look.LeftPanel, words.T("Show or hide the sidebar"), w.toggleSidebar)
	w.foldRight = look.NewIconButton(look.RightPanel, words.T("Show or hide the right panel"), w.toggleRight)
	w.headerButtons = look.Row(w.undoButton, w.foldSidebar, w.foldRight)
	objects := []fyne.CanvasObject{w.header, w.headerButtons, w.banner, w.find.Container}
	for _, screen := range slices.Sorted(maps.Keys(w.bodies())) {
		if body := w.bodies()[screen]; !slices.Contains(objects, body) {
			objects = append(objects, body)
		}
	}
	w.middle = look.Arrange(w.placeMiddle, nil, append(objects, w.composer.Container, w.card.Container, w.composer.Suggestions)...)

	w.chatSide = look.Arrange(func(box look.Box) {
		height := float32(int(min(w.subagents.Height(), box.H*0.58)))
		look.Place(w.subagents.Container, box.Row(0, height))
		look.Place(w.tree.Container, box.Row(height, box.H-height-8))
	}, nil, w.subagents.Container, w.tree.Container)
	backdrop := look.NewSurface(0, func(p *look.Painter) { p.Fill(p.Bounds, look.Side, 0) })
	w.right = look.Arrange(func(box look.Box) {
		for _, object := range w.right.Objects {
			look.Place(object, box)
		}
	}, nil)
	w.right.Objects = []fyne.CanvasObject{backdrop, w.chatSide, w.traces.Inspector.View}

	w.leftEdge = look.NewDivider(true, func(to float32) { w.sizes.Sidebar = min(max(to, leastSidebar), 420); w.refresh() })
	w.rightEdge = look.NewDivider(true, func(to float32) { w.sizes.Right = max(w.root.Size().Width-to, leastRight); w.refresh() })
	tips := look.NewTipLayer(w.pump.Post)
	w.root = look.Arrange(func(box look.Box) {
		box.Y = float32(math.Ceil(float64(w.root.Position().Y))) - w.root.Position().Y // the menu bar ends within a pixel, and all would blur
		box.H = float32(int(box.H - box.Y))
		look.Place(tips, box)
		w.placePanels(box)
	}, func() fyne.Size { return fyne.NewSize(720, 440) }, w.sidebar.Container, w.middle, w.right, w.leftEdge, w.rightEdge, tips)
	return w.root
}

func (w *Window) toggleSidebar() {
	w.sizes.SidebarFolded = w.sidebar.Visible()
	w.sizes.RightFolded = w.sizes.RightFolded || !w.sizes.SidebarFolded && w.isNarrow()
	w.refresh()
}

func (w *Window) toggleRight() {
	w.sizes.RightFolded = w.right.Visible()
	w.sizes.SidebarFolded = w.sizes.SidebarFolded || !w.sizes.RightFolded && w.isNarrow()
	w.refresh()
}

// isNarrow is true of a window with room for only one of its panels.
func (w *Window) isNarrow() bool { return w.root.Size().Width < leastSidebar+leastMiddle+leastRight }

func (w *Window) placePanels(box look.Box) {
	hasRight := w.screen == tracesScreen || w.open.ID != "" && (w.screen == chatScreen || w.screen == changesScreen)
	left, right := !w.sizes.SidebarFolded, hasRight && (!w.sizes.RightFolded || w.screen == tracesScreen)
	if left && right && w.isNarrow() { // the traces screen is of no use without its inspector
		left, right = w.screen != tracesScreen, w.screen == tracesScreen
	}
	leftWidth := format.If(left, min(w.sizes.Sidebar, box.W-leastMiddle-format.If[float32](right, leastRight, 0)), 0)
	rightWidth := format.If(right, min(w.sizes.Right, box.W-leastMiddle-leftWidth), 0)
	for object, shown := range map[fyne.CanvasObject]bool{w.sidebar.Container: left, w.leftEdge: left, w.right: right, w.rightEdge: right} {
		look.SetVisible(object, shown)
	}
	look.Place(w.sidebar.Container, look.Box{Y: box.Y, W: leftWidth, H: box.H})
	look.Place(w.middle, look.Box{X: leftWidth, Y: box.Y, W: box.W - leftWidth - rightWidth, H: box.H})
	look.Place(w.right, box.From(box.W-rightWidth))
	w.leftEdge.PlaceAt(leftWidth, box)
	w.rightEdge.PlaceAt(box.W-rightWidth, box)
}

func (w *Window) layOutMiddle() {
	look.SetVisible(w.composer.Suggestions, w.composer.Visible() && w.composer.SuggestionsHeight() > 0)
	look.Relayout(w.middle)
}

func (w *Window) placeMiddle(box look.Box) {
	top, bottom, column := float32(0), box.H, look.Column(box)
	look.PlaceRight(w.headerButtons, box.Inset(12, 0).Row(0, headerHeight))
	below := func(object fyne.CanvasObject, across look.Box, gap float32, height func() float32) {
		if object.Visible() {
			look.Place(object, across.Row(top+gap, height()))
			top += object.Size().Height + gap
		}
	}
	below(w.header, box, 0, func() float32 { return headerHeight })
	below(w.banner, box, 0, func() float32 { return min(w.banner.Height(box.W)+1, box.H/3) })
	below(w.find.Container, column, look.Gap, func() float32 { return look.FieldHeight })
	above := func(object fyne.CanvasObject, height func() float32) {
		if object.Visible() {
			bottom = min(bottom, box.H-16)
			look.Place(object, column.Row(bottom-height(), height()))
			bottom -= object.Size().Height + look.Gap
		}
	}
	above(w.composer.Container, func() float32 { return w.composer.Height(column.W) })
	look.Place(w.composer.Suggestions, column.Row(bottom-w.composer.SuggestionsHeight(), w.composer.SuggestionsHeight()))
	above(w.card.Container, func() float32 { return w.card.Height(column.W, bottom-top-60) })
	look.Place(w.bodies()[w.screen], box.Row(top, bottom-top))
}
