// Package desktop asks the system for what Fyne lacks: its own file pickers, and images from the
// clipboard. Every call blocks until it has an answer or its context ends, so make it off the UI thread.
package desktop

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// ErrUnavailable means that the system has no such service, or that it does not work.
var ErrUnavailable = errors.New("the system does not offer this")

type wanted int

const (
	folder wanted = iota
	existingFile
	newFile
)

// question is what a picker asks. None of its texts may become part of a script.
type question struct {
	wanted      wanted
	title, name string
	// extensions have no dot.
	extensions []string
}

// PickFolder returns the folder that the user chose, or "" if they cancelled.
func PickFolder(ctx context.Context, title string) (string, error) {
	return pick(ctx, question{wanted: folder, title: title})
}

// PickFile returns the file that the user chose, or "". Extensions are like ".png" or "png".
func PickFile(ctx context.Context, title string, extensions ...string) (string, error) {
	q := question{wanted: existingFile, title: title}
	for _, extension := range extensions {
		q.extensions = append(q.extensions, strings.TrimPrefix(extension, "."))
	}
	return pick(ctx, q)
}

// PickSavePath returns where the user wants a file, or "". They have agreed to replace one that exists.
func PickSavePath(ctx context.Context, title, suggestedName string) (string, error) {
	name := strings.NewReplacer("/", "-", `\`, "-").Replace(suggestedName) // a name must not choose the folder
	return pick(ctx, question{wanted: newFile, title: title, name: name})
}

// ClipboardImage returns the clipboard's image as a PNG of at most 32 MiB, or nil if it holds none.
func ClipboardImage(ctx context.Context) ([]byte, error) {
	// On X11 the answer comes from the program that copied, which may hang.
	ctx, cancel := context.WithTimeoutCause(ctx, 10*time.Second, errors.New("the program that holds it does not answer"))
	defer cancel()
	image, err := clipboardImage(ctx)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the clipboard's image cannot be read: %w", err)
	case len(bytes.TrimSpace(image)) == 0:
		return nil, nil
	case http.DetectContentType(image) != "image/png":
		return nil, errors.New("the clipboard's image is not the PNG that it claims to be")
	}
	return image, nil
}
