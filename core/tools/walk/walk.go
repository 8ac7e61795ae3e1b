// Package walk visits the files of a folder that git would not ignore, on every core.
package walk

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"muster/core/crash"
)

// Visitor is told what a walk finds. Its functions are called concurrently.
type Visitor struct {
	// Hides leaves a file or folder out.
	Hides func(path string) bool
	// File gets everything that is not a folder. Links are not followed.
	File func(path string, entry fs.DirEntry)
}

// Skipped counts what a walk left out, apart from ignored files.
type Skipped struct{ Hidden, Unreadable int64 }

type walker struct {
	ctx                context.Context
	fail               context.CancelCauseFunc
	visitor            Visitor
	spare              chan struct{}
	running            sync.WaitGroup
	hidden, unreadable atomic.Int64
}

// Walk visits what is below root. The root itself is visited even if it is ignored.
// A panic, in the visitor too, ends the walk and is its error.
func Walk(ctx context.Context, root string, visitor Visitor) (Skipped, error) {
	walking, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	w := &walker{ctx: walking, fail: fail, visitor: visitor, spare: make(chan struct{}, 2*runtime.GOMAXPROCS(0))}
	root = filepath.Clean(root)
	w.guard(func() { w.folder(root, inheritedRules(root)) })
	w.running.Wait()
	return Skipped{Hidden: w.hidden.Load(), Unreadable: w.unreadable.Load()}, cmp.Or(ctx.Err(), context.Cause(walking))
}

func (w *walker) guard(work func()) {
	var err error
	defer func() {
		if err != nil {
			w.fail(err)
		}
	}()
	defer crash.Survive("the search", &err)
	work()
}

func (w *walker) folder(dir string, rules []rule) {
	const batchSize = 256 // so that one huge folder is shared out too
	entries, err := readDir(dir)
	if err != nil {
		w.unreadable.Add(1)
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".gitignore" }) {
		rules = slices.Concat(rules, readRules(dir, ".gitignore"))
	}
	for ; len(entries) > batchSize; entries = entries[batchSize:] {
		batch := entries[:batchSize]
		w.share(func() { w.visit(dir, batch, rules) })
	}
	w.visit(dir, entries, rules)
}

// readDir is os.ReadDir without the sorting.
func readDir(dir string) ([]fs.DirEntry, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.ReadDir(-1)
}

func (w *walker) visit(dir string, entries []fs.DirEntry, rules []rule) {
	dir = strings.TrimSuffix(dir, string(filepath.Separator))
	for _, entry := range entries {
		path := dir + string(filepath.Separator) + entry.Name()
		switch {
		case w.ctx.Err() != nil:
			return
		case entry.Name() == ".git" || ignores(rules, path, entry.IsDir()):
		case w.visitor.Hides(path):
			w.hidden.Add(1)
		case !entry.IsDir():
			w.visitor.File(path, entry)
		default:
			w.share(func() { w.folder(path, rules) })
		}
	}
}

// share hands work to another goroutine if one is to spare, and else does it.
func (w *walker) share(work func()) {
	select {
	case w.spare <- struct{}{}:
		w.running.Go(func() {
			w.guard(work)
			<-w.spare
		})
	default:
		work()
	}
}
