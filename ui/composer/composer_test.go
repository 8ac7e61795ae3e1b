package composer

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"muster/core/check"
	"muster/core/config"
	"muster/core/llm"
)

func TestCompletion(t *testing.T) {
	state := State{
		Team: config.BuiltIn(), Models: []llm.Model{{Name: "big-qwen:latest"}, {Name: "qwen"}},
		Files: []string{"total/a.go", "my notes.md", "cart/Total.go", "export.go"},
	}
	for before, want := range map[string]string{
		"/": "/new /model /agent /compact /undo /review /workflow /help", "/RE": "/review", "/etc/hosts": "", "see /new": "",
		"/model qwen": "qwen big-qwen", "/agent ": "lead main", "/workflow rese": "research",
		"Fix @tot": "@cart/Total.go @total/a.go", "@ex": "@explorer @export.go", "看看@my": `@"my notes.md"`, "me@tot": "", "@tot ": "",
	} {
		var texts []string
		for _, s := range suggest(before, state).suggestions {
			texts = append(texts, s.text)
		}
		check.Equal(t, before, strings.Join(texts, " "), want)
	}
}

func TestAttachments(t *testing.T) {
	dir := check.Dir(t)
	var small bytes.Buffer
	check.OK(t, png.Encode(&small, image.NewGray(image.Rect(0, 0, 8, 8))))
	for name, c := range map[string]struct{ content, want string }{
		"small.PNG": {small.String(), "image/png 8x8"},
		"cut.png":   {small.String()[:40], "cut.png cannot be attached: it cannot be read as an image"}, "a.zip": {"PK\x03\x04\x00\x00", "neither text nor"},
		"bom.txt": {"\uFEFFa\r\nb\r\n", "Hi\n\n<file name=\"bom.txt\">\na\nb\n</file>"}, "utf16.txt": {"\xff\xfea\x00", ">\na\n<"},
		"long.txt": {strings.Repeat("x", maxTextBytes+1), "the limit is 4 MB"}, "sparse": {"", "the limit is 50 MB"},
	} {
		if check.Write(t, dir, name, c.content); c.content == "" {
			check.OK(t, os.Truncate(filepath.Join(dir, name), 1e9))
		}
		attachment, err := FromFile(filepath.Join(dir, name))
		message := Message("Hi\n", []Attachment{attachment})
		got := fmt.Sprint(err, message.Text)
		for _, sent := range message.Images {
			size, _, err := image.DecodeConfig(bytes.NewReader(sent.Data))
			check.OK(t, err)
			got = fmt.Sprintf("%s %dx%d", sent.Type, size.Width, size.Height)
		}
		check.Contains(t, got, c.want)
	}
	_, err := FromFile(dir)
	check.Contains(t, fmt.Sprint(err), "not a regular file")
}
