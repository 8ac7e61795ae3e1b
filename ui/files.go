package ui

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/dialog"

	"muster/core/permit"
	"muster/core/tools/files"
	"muster/ui/composer"
	"muster/ui/desktop"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

// askSystem has the system's own picker choose a path, or the fallback where there is none.
func (w *Window) askSystem(pick func(context.Context) (string, error), fallback func(), then func(path string)) {
	w.picking.Run(func(ctx context.Context) (func(), error) { // one that is open already closes
		switch path, err := pick(ctx); {
		case errors.Is(err, desktop.ErrUnavailable):
			return fallback, nil
		case path == "":
			return nil, err
		default:
			return func() { then(path) }, nil
		}
	})
}

func (w *Window) showFileDialog(picker *dialog.FileDialog) {
	picker.Show()
	picker.Resize(w.window.Canvas().Size().Subtract(fyne.NewSquareSize(120)))
}

func (w *Window) browse() {
	title := words.T("Pick a project folder")
	w.askSystem(func(ctx context.Context) (string, error) { return desktop.PickFolder(ctx, title) }, func() {
		w.showFileDialog(dialog.NewFolderOpen(func(folder fyne.ListableURI, err error) {
			if w.refuse(err); folder != nil {
				w.openProject(folder.Path())
			}
		}, w.window))
	}, w.openProject)
}

func (w *Window) pickFile(title string, then func(path string), extensions ...string) {
	w.askSystem(func(ctx context.Context) (string, error) { return desktop.PickFile(ctx, title, extensions...) }, func() {
		w.showFileDialog(dialog.NewFileOpen(func(file fyne.URIReadCloser, err error) {
			if w.refuse(err); file != nil && file.Close() == nil {
				then(file.URI().Path())
			}
		}, w.window))
	}, then)
}

// saveAs asks where to, and then calls write off the UI thread.
func (w *Window) saveAs(name string, write func(io.Writer) error) {
	title := words.T("Export")
	save := func(path string, mayReplace bool) {
		w.pump.Go(func(context.Context) (func(), error) { return nil, writeExport(path, mayReplace, write) })
	}
	w.askSystem(func(ctx context.Context) (string, error) { return desktop.PickSavePath(ctx, title, name) }, func() {
		look.Question{
			Title: title, Confirm: words.T("Save"), Blanks: []look.Blank{{Label: words.T("A new file"), Text: filepath.Join("~", name)}},
			OnConfirm: func(answers []string) error { save(strings.TrimSpace(answers[0]), false); return nil },
		}.Ask(w.window.Canvas())
	}, func(path string) { save(path, true) })
}

// writeExport leaves no half file, and none that others can read.
func writeExport(name string, mayReplace bool, write func(io.Writer) error) error {
	var content bytes.Buffer
	home, _ := os.UserHomeDir() // an absolute path needs none
	path, err := permit.Resolve(home, name)
	if err = errors.Join(err, write(&content)); err != nil {
		return err
	}
	before, err := files.Load(path.Real)
	if err == nil && before.Exists && !mayReplace {
		err = errors.New(words.F("%s exists, and was left as it is. Export again under another name", format.Path(path.Real)))
	}
	if err != nil {
		return err
	}
	change := files.Change{Path: path.Real, Before: before, After: files.State{Exists: true, Content: content.Bytes(), Mode: 0o600}}
	return files.Apply(change, func(...files.Change) error { return nil })
}

// dropped opens a folder, imports a model, names a file of the project, and attaches any other.
func (w *Window) dropped(_ fyne.Position, uris []fyne.URI) {
	for _, uri := range uris {
		path, project, inChat := uri.Path(), w.project, w.screen == chatScreen && w.open.ID != ""
		w.pump.Queue(func() (func(), error) {
			info, statErr := os.Stat(path)
			resolved, err := permit.Resolve("", path)
			switch extension := strings.ToLower(filepath.Ext(path)); {
			case statErr != nil || err != nil:
				return nil, errors.Join(statErr, err)
			case extension == ".gguf":
				return func() { w.showModels(); w.getModels.Import(path) }, nil
			case inChat && resolved.Real != project && permit.Within(project, resolved.Real) && !slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, extension):
				return func() { w.typeIn(composer.Mention(files.Display(project, resolved.Real)) + " ") }, nil
			case info.IsDir() || !inChat:
				return func() { w.openProject(path) }, nil
			}
			return func() { w.attachFile(path) }, nil
		})
	}
}
