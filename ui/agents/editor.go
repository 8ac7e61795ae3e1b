package agents

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"

	"muster/core/config"
	"muster/core/permit"
	"muster/core/tools/files"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

// Draft is a definition that is being written.
type Draft struct {
	// File is empty for a new agent, whose name will decide it.
	File string
	// Before is the file as it was opened.
	Before files.State
	Text   string
}

// Open reads a definition's file to be edited.
func Open(file string) (Draft, error) {
	path, err := permit.Resolve("", file)
	if err != nil {
		return Draft{}, err
	}
	state, err := files.Load(path.Real)
	return Draft{File: file, Before: state, Text: config.PlainText(state.Content)}, err
}

// Save checks the draft and writes it, unless somebody else's text would be lost. It returns the
// file and its new content.
func (d Draft) Save(agentsDir string) (file string, content []byte, err error) {
	file, content = d.File, []byte(d.Text)
	if strings.Contains(string(d.Before.Content), "\r\n") {
		content = []byte(strings.ReplaceAll(d.Text, "\n", "\r\n"))
	}
	if !strings.EqualFold(filepath.Ext(file), ".toml") { // a workflow is checked against the whole team, once saved
		for _, definition := range config.ParseAgents(file, content) {
			if definition.Err != nil {
				return "", nil, fmt.Errorf("not saved: %w", definition.Err)
			}
			if file == "" {
				file = filepath.Join(agentsDir, definition.Name+".md")
			}
		}
	}
	path, err := permit.Resolve("", file)
	if err == nil {
		change := files.Change{Path: path.Real, Before: d.Before, After: files.State{Exists: true, Content: content, Mode: d.Before.Mode}}
		err = files.Apply(change, func(...files.Change) error { return nil })
	}
	switch {
	case errors.Is(err, files.ErrStale) && d.File == "":
		err = fmt.Errorf("not saved: %s exists. Choose another name", format.Path(file))
	case errors.Is(err, files.ErrStale):
		err = fmt.Errorf("not saved: %s has changed since you opened it. Copy your text, cancel, and open it again", format.Path(file))
	}
	return file, content, err
}

// Editor edits one draft. It keeps it while other screens are shown, until Save or Cancel.
type Editor struct {
	*fyne.Container
	Input *widget.Entry

	draft  *Draft
	header *look.Surface
}

// NewEditor returns an editor with no draft.
func NewEditor(save func(Draft), cancel func()) *Editor {
	e := &Editor{Input: widget.NewMultiLineEntry()}
	e.Input.TextStyle.Monospace, e.Input.Wrapping = true, fyne.TextWrapWord
	buttons := look.Row(look.NewPrimaryButton(words.T("Save"), func() {
		if draft := e.Draft(); draft != nil {
			save(*draft)
		}
	}), look.NewButton(words.T("Cancel"), cancel))
	e.header = look.NewSurface(0, func(p *look.Painter) {
		if e.draft != nil && e.draft.File != "" {
			p.Text(p.Bounds, look.Note.FitEnd(format.Path(e.draft.File), p.Bounds.W), look.Note)
		} else {
			p.Text(p.Bounds, words.T("A new agent, for all your projects"), look.Note)
		}
	})
	e.Container = look.Arrange(func(box look.Box) {
		const barHeight = 48
		column, width := look.Column(box), buttons.MinSize().Width
		bar := column.Row(0, barHeight)
		look.Place(buttons, bar.From(bar.W-width))
		bar.W -= width + look.Gap
		look.Place(e.header, bar)
		look.Place(e.Input, column.Row(barHeight, box.H-barHeight))
	}, nil, e.header, buttons, e.Input)
	return e
}

// Set starts on a draft, or with nil drops the one that there is.
func (e *Editor) Set(draft *Draft) {
	if e.draft = draft; draft != nil {
		e.Input.SetText(draft.Text)
		e.header.Refresh()
	}
}

// Draft returns the draft with what has been typed, or nil.
func (e *Editor) Draft() *Draft {
	if e.draft != nil {
		e.draft.Text = e.Input.Text
	}
	return e.draft
}
