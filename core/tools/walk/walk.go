// Package walk visits the files of a folder that git would not ignore, on every core.
package walk

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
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
	visitor            Visitor
	spare              chan struct{}
	running            sync.WaitGroup
	hidden, unreadable atomic.Int64
}

// Walk visits what is below root. The root itself is visited even if it is ignored.
func Walk(ctx context.Context, root string, visitor Visitor) (Skipped, error) {
	w := &walker{ctx: ctx, visitor: visitor, spare: make(chan struct{}, 2*runtime.GOMAXPROCS(0))}
	w.folder(root, inheritedRules(root))
	w.running.Wait()
	return Skipped{Hidden: w.hidden.Load(), Unreadable: w.unreadable.Load()}, ctx.Err()
}

func (w *walker) folder(dir string, rules []rule) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		w.unreadable.Add(1)
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".gitignore" }) {
		rules = slices.Concat(rules, readRules(dir, ".gitignore"))
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case w.ctx.Err() != nil:
			return
		case entry.Name() == ".git" || ignores(rules, path, entry.IsDir()):
		case w.visitor.Hides(path):
			w.hidden.Add(1)
		case !entry.IsDir():
			w.visitor.File(path, entry)
		default:
			w.descend(path, rules)
		}
	}
}

func (w *walker) descend(dir string, rules []rule) {
	select {
	case w.spare <- struct{}{}:
		w.running.Go(func() {
			w.folder(dir, rules)
			<-w.spare
		})
	default:
		w.folder(dir, rules)
	}
}
