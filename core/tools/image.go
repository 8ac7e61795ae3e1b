package tools

import (
	"errors"
	"fmt"

	"muster/core/picture"
)

// ShowImage adds an image to a call's result, and returns the text that stands for it.
func (w *Workspace) ShowImage(gate Gate, content []byte) (string, error) {
	if !w.Sees {
		return "", errors.New("it is an image, which this model cannot see")
	}
	shown, err := picture.ForModel(content)
	if err != nil {
		return "", err
	}
	gate.Attach(shown)
	return fmt.Sprintf("[An image: %s, %d bytes.]", shown.Type, len(shown.Data)), nil
}
