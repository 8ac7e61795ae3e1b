package look

import (
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
)

const tipDelay = 450 * time.Millisecond

// tips is the window's one tooltip. It is made of plain shapes, as a pop-up would take the input.
var tips struct {
	layer *fyne.Container
	post  func(func())
	// turn counts the pointer's moves, so that a tip which is no longer wanted never shows.
	turn int
}

// NewTipLayer returns what must lie over all else for tooltips to show.
func NewTipLayer(post func(func())) fyne.CanvasObject {
	tips.layer, tips.post = container.NewWithoutLayout(), post
	return tips.layer
}

// Tip explains a box while the pointer rests on it. Call it after Spot for the same box.
func (p *Painter) Tip(text string) {
	p.spots[len(p.spots)-1].tip = text
}

// HideTip is for when what the tip explains goes away under the pointer.
func HideTip() {
	if tips.turn++; tips.layer != nil && len(tips.layer.Objects) > 0 {
		tips.layer.Objects = nil
		canvas.Refresh(tips.layer)
	}
}

func showTip(owner fyne.CanvasObject, at spot) {
	if HideTip(); at.tip == "" || tips.layer == nil {
		return
	}
	turn := tips.turn
	time.AfterFunc(tipDelay, func() {
		tips.post(func() {
			if turn == tips.turn && owner.Visible() {
				drawTip(owner, at)
			}
		})
	})
}

func drawTip(owner fyne.CanvasObject, at spot) {
	driver := fyne.CurrentApp().Driver()
	origin := driver.AbsolutePositionForObject(owner).Subtract(driver.AbsolutePositionForObject(tips.layer))
	var p Painter
	p.begin(tips.layer.Size())
	lines := Small.Wrap(at.tip, 360)
	box := Box{Y: origin.Y + at.Y + at.H + 6, H: 8 + 18*float32(len(lines))}
	for _, line := range lines {
		box.W = max(box.W, float32(int(Small.Width(line)))+18)
	}
	box.X = float32(int(max(min(origin.X+at.X+(at.W-box.W)/2, p.Bounds.W-box.W-4), 4)))
	if box.Y+box.H > p.Bounds.H {
		box.Y -= at.H + box.H + 12
	}
	p.Frame(box, Chosen, Border, 6)
	p.Lines(box.Inset(8, 0).Row(4, 18), lines, Small)
	tips.layer.Objects = p.objects
	canvas.Refresh(tips.layer)
}
