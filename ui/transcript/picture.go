package transcript

import (
	"bytes"
	"image"

	"fyne.io/fyne/v2/canvas"

	"muster/core/llm"
	"muster/core/picture"
	"muster/ui/look"
	"muster/ui/words"
)

const pictureHeight = 140

// Picture adds a small copy of an image that a model was sent, at the left or the right. It is decoded off the UI thread.
func (p *Page) Picture(sent llm.Image, atRight bool) {
	size, _, err := image.DecodeConfig(bytes.NewReader(sent.Data))
	if err != nil || size.Width == 0 || size.Height == 0 {
		p.Note(words.T("Image"))
		return
	}
	scale := min(1, pictureHeight/float32(size.Height), (p.right-p.left)/float32(size.Width))
	width, height := max(float32(size.Width)*scale, 1), max(float32(size.Height)*scale, 1)
	var shown *canvas.Image
	go func() {
		const sharpness = 2 // for a dense screen
		if small, err := picture.Thumbnail(sent.Data, int(sharpness*max(width, height))); err == nil {
			p.view.post(func() { shown = canvas.NewImageFromImage(small); p.view.Refresh() })
		}
	}()
	p.Row(float32(int(height))+8, "", func(painter *look.Painter, box look.Box) {
		if atRight {
			box.X += box.W - width
		}
		box = look.Box{X: box.X, Y: box.Y + 4, W: width, H: height}
		if painter.Fill(box.Inset(-1, -1), look.Border, 0); shown != nil {
			painter.Put(shown, box)
		}
	})
}
