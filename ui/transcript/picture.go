package transcript

import (
	"bytes"
	"hash/maphash"
	"image"

	"fyne.io/fyne/v2/canvas"

	"muster/core/llm"
	"muster/core/picture"
	"muster/ui/look"
	"muster/ui/words"
)

const pictureHeight = 140

// Picture adds a small copy of an image that a model was sent, at the left or the right.
func (p *Page) Picture(sent llm.Image, atRight bool) {
	size, _, err := image.DecodeConfig(bytes.NewReader(sent.Data))
	if err != nil || size.Width == 0 || size.Height == 0 {
		p.Note(words.T("Image"))
		return
	}
	scale := min(1, pictureHeight/float32(size.Height))
	const sharpness = 2 // for a dense screen
	small := p.thumbnailOf(sent.Data, int(sharpness*max(scale*float32(max(size.Width, size.Height)), 1)))
	scale = min(scale, (p.right-p.left)/float32(size.Width))
	width, height := max(float32(size.Width)*scale, 1), max(float32(size.Height)*scale, 1)
	var shown *canvas.Image
	p.Row(float32(int(height))+8, "", func(painter *look.Painter, box look.Box) {
		if atRight {
			box.X += box.W - width
		}
		box = look.Box{X: box.X, Y: box.Y + 4, W: width, H: height}
		if shown == nil && small.Image != nil {
			shown = canvas.NewImageFromImage(small.Image)
		}
		if painter.Fill(box.Inset(-1, -1), look.Border, 0); shown != nil {
			painter.Put(shown, box)
		}
	})
}

// thumbnail holds a picture's small copy, once it has been made.
type thumbnail struct{ image.Image }

var pictureSeed = maphash.MakeSeed()

// thumbnailOf decodes off the UI thread, and once for a page: a resize lays it out at every step.
func (p *Page) thumbnailOf(content []byte, side int) *thumbnail {
	key := maphash.Bytes(pictureSeed, content)
	if known := p.thumbnails[key]; known != nil {
		return known
	}
	made := &thumbnail{}
	p.thumbnails[key] = made
	go func() {
		if small, err := picture.Thumbnail(content, side); err == nil {
			p.view.post(func() { made.Image = small; p.view.Refresh() })
		}
	}()
	return made
}
