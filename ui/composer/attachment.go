package composer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"muster/core/config"
	"muster/core/llm"
	"muster/core/picture"
	"muster/core/tools/files"
	"muster/ui/format"
	"muster/ui/words"
)

const (
	// Typing slows down with the length of the box's text, so a paste beyond either of these is attached.
	maxInlineBytes, maxInlineLines = 4000, 50

	maxTextBytes, maxFileBytes = 4e6, 50e6
	// MaxAttachments bounds those of one message.
	MaxAttachments = 20
)

// Attachment is a long text or an image that goes with a message.
type Attachment struct {
	Name  string
	Text  string     `json:",omitempty"`
	Image *llm.Image `json:",omitempty"`
}

// IsLong reports whether a text should be attached, and not put in the box.
func IsLong(text string) bool {
	return len(text) > maxInlineBytes || strings.Count(text, "\n") > maxInlineLines
}

// Message joins what was typed with its attachments.
func Message(typed string, attachments []Attachment) llm.Message {
	message := llm.Message{Text: strings.TrimRight(typed, " \n")}
	for _, a := range attachments {
		switch {
		case a.Image != nil:
			message.Images = append(message.Images, *a.Image)
		case a.Name == "": // it was pasted
			message.Text += "\n\n" + a.Text
		default:
			message.Text += fmt.Sprintf("\n\n<file name=%q>\n%s\n</file>", a.Name, strings.TrimSuffix(a.Text, "\n"))
		}
	}
	if message.Text = strings.TrimLeft(message.Text, "\n"); strings.TrimSpace(message.Text) == "" && len(message.Images) > 0 {
		message.Text = words.T("Look at this.")
	}
	return message
}

// fromText attaches a text. The name is empty for a paste.
func fromText(name, text string) (Attachment, error) {
	if len(text) > maxTextBytes {
		return Attachment{}, errors.New(words.F("that is %s of text, and the limit is %s. Put it in a file in the project, and name that with @", format.Bytes(int64(len(text))), format.Bytes(maxTextBytes)))
	}
	return Attachment{Name: name, Text: text}, nil
}

// FromFile attaches an image or a text file. Like FromImage, it is slow.
func FromFile(path string) (Attachment, error) {
	name := filepath.Base(path)
	switch info, err := os.Stat(path); {
	case err != nil:
		return Attachment{}, err
	case !info.Mode().IsRegular():
		return Attachment{}, errors.New(words.F("%s is not a regular file", name))
	case info.Size() > maxFileBytes:
		return Attachment{}, errors.New(words.F("%s has %s, and the limit is %s", name, format.Bytes(info.Size()), format.Bytes(maxFileBytes)))
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return Attachment{}, err
	}
	if picture.Is(content) {
		return FromImage(name, content)
	}
	text := config.PlainText(content)
	if files.IsBinary([]byte(text)) {
		return Attachment{}, errors.New(words.F("%s is neither text nor a PNG, JPEG, GIF or WebP image", name))
	}
	return fromText(name, text)
}

// FromImage attaches an image, scaled down if need be.
func FromImage(name string, content []byte) (Attachment, error) {
	sent, err := picture.ForModel(content)
	if err != nil {
		return Attachment{}, errors.New(words.F("%s cannot be attached: %s", name, words.Message(err.Error())))
	}
	return Attachment{Name: name, Image: &sent}, nil
}

// isEditable is true of a text that the box can still cope with.
func (a Attachment) isEditable() bool {
	const times = 8
	return a.Image == nil && len(a.Text) <= times*maxInlineBytes && strings.Count(a.Text, "\n") <= times*maxInlineLines
}

func (a Attachment) label() (name, size string) {
	if name = format.OneLine(a.Name); name == "" {
		name = words.T("Pasted text")
	}
	if a.Image != nil {
		return name, format.Bytes(int64(len(a.Image.Data)))
	}
	return name, words.Count(strings.Count(strings.TrimSuffix(a.Text, "\n"), "\n")+1, "line")
}
