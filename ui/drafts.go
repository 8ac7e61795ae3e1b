package ui

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"muster/core"
	"muster/core/llm"
	"muster/core/permit"
	"muster/core/tools/walk"
	"muster/store"
	"muster/ui/composer"
	"muster/ui/desktop"
	"muster/ui/words"
)

// draftDelay is how long after the last keystroke a draft is saved.
const draftDelay = 500 * time.Millisecond

// draft is a message that has not been sent.
type draft struct {
	text        string
	attachments []composer.Attachment
}

// draftOf parts a long message into the words that were typed, as far as one can tell, and the rest.
func draftOf(message llm.Message) (d draft) {
	if d.text = message.Text; composer.IsLong(d.text) {
		typed, rest, _ := strings.Cut(d.text, "\n\n")
		if composer.IsLong(typed) {
			typed, rest = "", d.text
		}
		d.text, d.attachments = typed, []composer.Attachment{{Text: rest}}
	}
	for i := range message.Images {
		d.attachments = append(d.attachments, composer.Attachment{Name: fmt.Sprint(words.T("Image"), " ", i+1), Image: &message.Images[i]})
	}
	return d
}

// draftOwner gives all the unsent chats of a project one draft, so that New chat cannot strand it.
func draftOwner(record *core.Record) string {
	if record.Updated.IsZero() {
		return record.Project
	}
	return record.ID
}

// The attachments are kept apart, so that a keystroke does not write an image again.
func recallDraft(db *store.Store, owner string) (d draft, err error) {
	attachments, attachmentsErr := db.Recall(store.AttachmentsKey(owner))
	if attachments != "" {
		attachmentsErr = json.Unmarshal([]byte(attachments), &d.attachments)
	}
	d.text, err = db.Recall(store.DraftKey(owner))
	return d, errors.Join(err, attachmentsErr)
}

func (w *Window) restoreDraft(d draft) {
	w.composer.SetAttachments(d.attachments)
	w.composer.Input.Restore(d.text)
}

// saveDraft and attached write only what has changed here: another window may have the same chat open.
func (w *Window) saveDraft() {
	if owner, text := draftOwner(w.open), w.composer.Input.Text; owner != "" && text != w.savedDraft.text {
		w.savedDraft.text = text
		w.pump.Queue(func() (func(), error) { return nil, w.db.Remember(store.DraftKey(owner), text) })
	}
}

// saveSoon saves the message and the definition that are being written, once the typing pauses.
func (w *Window) saveSoon() {
	if w.draftTimer != nil {
		w.draftTimer.Stop()
	}
	w.draftTimer = w.pump.After(draftDelay, func() { w.saveDraft(); w.keepDefinition() })
}

func (w *Window) edited() {
	w.saveSoon()
	w.layOutMiddle()
	w.preload()
}

func (w *Window) attached() {
	owner, attachments := draftOwner(w.open), w.composer.Attachments()
	if w.refresh(); slices.Equal(attachments, w.savedDraft.attachments) {
		return
	}
	w.savedDraft.attachments = attachments
	w.pump.Queue(func() (_ func(), err error) {
		var encoded []byte
		if len(attachments) > 0 {
			encoded, err = json.Marshal(attachments)
		}
		return nil, errors.Join(err, w.db.Remember(store.AttachmentsKey(owner), string(encoded)))
	})
}

// typeIn adds to the message, and returns to it.
func (w *Window) typeIn(text string) {
	w.focusOn(w.focusID)
	if before := w.composer.Input.Text; before != "" && !strings.HasSuffix(before, " ") {
		text = " " + text
	}
	w.composer.Input.Insert(text)
}

func (w *Window) attach(load func(context.Context) (composer.Attachment, error)) {
	w.pump.Go(func(ctx context.Context) (func(), error) {
		attachment, err := load(ctx)
		if err != nil || attachment == (composer.Attachment{}) {
			return nil, err
		}
		return func() { w.composer.Attach(attachment, nil); w.focusOn(w.focusID) }, nil
	})
}

func (w *Window) attachFile(path string) {
	w.attach(func(context.Context) (composer.Attachment, error) { return composer.FromFile(path) })
}

func (w *Window) pickAttachment() {
	if w.open.ID != "" {
		w.pickFile(words.T("Attach an image or a text file"), w.attachFile)
	}
}

func (w *Window) pasteImage() {
	w.attach(func(ctx context.Context) (composer.Attachment, error) {
		content, err := desktop.ClipboardImage(ctx)
		if content == nil {
			return composer.Attachment{}, err
		}
		return composer.FromImage(words.T("Pasted image"), content)
	})
}

// listFiles finds the project's files for completion, the least deep first.
func (w *Window) listFiles() {
	const most = 200_000
	project := w.project
	w.listingFiles.Run(func(ctx context.Context) (func(), error) {
		var mu sync.Mutex
		var files []string
		_, _ = walk.Walk(ctx, project, walk.Visitor{ // what cannot be read is not offered
			Hides: func(path string) bool { return permit.Policy{Project: project}.Hides(project, path) },
			File: func(path string, _ fs.DirEntry) {
				mu.Lock()
				defer mu.Unlock()
				if name, err := filepath.Rel(project, path); err == nil && len(files) < most {
					files = append(files, filepath.ToSlash(name))
				}
			},
		})
		slices.SortFunc(files, func(a, b string) int {
			return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(a, b))
		})
		return func() {
			if project == w.project {
				w.files = files
			}
		}, nil
	})
}
