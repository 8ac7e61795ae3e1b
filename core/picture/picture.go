// Package picture makes images fit for models, whether a user or a tool brings them.
package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"net/http"
	"slices"
	"sync"

	"github.com/disintegration/imaging"
	_ "golang.org/x/image/webp" // imaging has the other formats

	"muster/core/llm"
)

const (
	maxMegapixels = 70
	// Every provider takes maxSentBytes, once they are encoded. Models look at no more than maxSentSide.
	maxSentBytes, maxSentSide = 3_700_000, 2000
)

// decoding lets one image at a time take its hundreds of megabytes.
var decoding sync.Mutex

// Is reports whether content begins as a PNG, JPEG, GIF or WebP file does.
func Is(content []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(content))
}

// ForModel keeps the pixels of a PNG of modest size, and turns anything else into a JPEG. Not every server
// takes GIF and WebP, and a photo's metadata tells where it was taken but not the model which way is up.
func ForModel(content []byte) (llm.Image, error) {
	if !Is(content) {
		return llm.Image{}, errors.New("it is not PNG, JPEG, GIF or WebP")
	}
	isPNG := http.DetectContentType(content) == "image/png"
	if isPNG {
		content = onlyPixels(content)
	}
	decoding.Lock()
	defer decoding.Unlock()
	whole, err := decode(content)
	if err != nil {
		return llm.Image{}, err
	}
	size := whole.Bounds().Size()
	if isPNG && len(content) <= maxSentBytes && max(size.X, size.Y) <= 2*maxSentSide {
		return llm.Image{Type: "image/png", Data: content}, nil
	}
	var encoded bytes.Buffer
	err = imaging.Encode(&encoded, shrink(whole, maxSentSide), imaging.JPEG, imaging.JPEGQuality(88))
	return llm.Image{Type: "image/jpeg", Data: encoded.Bytes()}, err
}

// onlyPixels drops a PNG's metadata. Viewers overlook a wrong checksum there, but Go's decoder, which Ollama uses too, does not.
func onlyPixels(png []byte) []byte {
	const signature, framing = 8, 12
	kept := slices.Clone(png[:signature])
	for rest := png[signature:]; len(rest) >= framing; {
		end := min(int64(binary.BigEndian.Uint32(rest))+framing, int64(len(rest)))
		if slices.Contains([]string{"IHDR", "PLTE", "tRNS", "IDAT", "IEND"}, string(rest[4:8])) {
			kept = append(kept, rest[:end]...)
		}
		rest = rest[end:]
	}
	return kept
}

// Thumbnail returns a copy with no side longer than the given one.
func Thumbnail(content []byte, side int) (image.Image, error) {
	decoding.Lock()
	defer decoding.Unlock()
	whole, err := decode(content)
	if err != nil {
		return nil, err
	}
	return shrink(whole, side), nil
}

func decode(content []byte) (whole image.Image, err error) {
	size, _, err := image.DecodeConfig(bytes.NewReader(content))
	if err == nil && int64(size.Width)*int64(size.Height) > maxMegapixels*1e6 {
		return nil, fmt.Errorf("it has more than %d megapixels", maxMegapixels)
	}
	if err == nil {
		whole, err = imaging.Decode(bytes.NewReader(content), imaging.AutoOrientation(true))
	}
	if err != nil {
		return nil, fmt.Errorf("it cannot be read as an image (%w)", err)
	}
	return whole, nil
}

// shrink puts white behind what is transparent, which a JPEG would show as black.
func shrink(whole image.Image, side int) image.Image {
	small := imaging.Fit(whole, side, side, imaging.Linear)
	return imaging.Overlay(imaging.New(small.Rect.Dx(), small.Rect.Dy(), image.White), small, image.Point{}, 1)
}
