package tools

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"muster/core/llm"
)

// maxImageBytes is what every provider takes, once it is encoded.
const maxImageBytes = 3_700_000

func imageType(content []byte) (string, bool) {
	sniffed := http.DetectContentType(content)
	return sniffed, slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, sniffed)
}

// ShowImage adds an image to a call's result, and returns the text that stands for it.
func (w *Workspace) ShowImage(gate Gate, content []byte) (string, error) {
	switch kind, isImage := imageType(content); {
	case !isImage:
		return "", errors.New("it is not PNG, JPEG, GIF or WebP")
	case !w.Sees:
		return "", errors.New("it is an image, which this model cannot see")
	case len(content) > maxImageBytes:
		return "", fmt.Errorf("it is an image of %d bytes, and the limit is %d", len(content), maxImageBytes)
	default:
		gate.Attach(llm.Image{Type: kind, Data: content})
		return fmt.Sprintf("[An image: %s, %d bytes.]", kind, len(content)), nil
	}
}
