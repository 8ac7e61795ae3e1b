package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"muster/core/llm"
	"muster/core/permit"
	"muster/core/tools/files"
	"muster/core/tools/walk"
)

// overviewTokens bounds a listing or a search, which a model usually makes only to pick what to read.
const overviewTokens = 2000

var folderParam = Param{Name: "path", Type: String, Optional: true, Aliases: append([]string{"dir", "directory", "folder", "dir_path"}, pathAliases...)}

var listFiles = Tool{
	Name:        "list_files",
	Description: "List the files under a folder.",
	Params:      []Param{folderParam, {Name: "pattern", Type: String, Optional: true, Description: "glob, e.g. *.go", Aliases: []string{"glob"}}},
	Concurrent:  true,
	Prepare: func(w *Workspace, args Args) (Action, error) {
		root, shown, err := w.locate(args.String("path"))
		return Action{
			Need:  permit.Need{Kind: permit.Read, Path: root},
			Title: strings.TrimSpace(shown + " " + args.String("pattern")),
			Run: func(ctx context.Context, _ Gate) (string, error) {
				result, err := w.list(ctx, root.Real, args.String("pattern"))
				return result, cannot("list", shown, err)
			},
		}, err
	},
}

// eachFile visits the files at or below root that match the glob and that the agent may see.
func (w *Workspace) eachFile(ctx context.Context, root, glob string, visit func(path string, entry fs.DirEntry)) (walk.Skipped, error) {
	glob = strings.TrimPrefix(filepath.ToSlash(strings.TrimSpace(glob)), "./")
	if !doublestar.ValidatePattern(glob) {
		return walk.Skipped{}, fmt.Errorf("%q is not a valid glob", glob)
	}
	info, err := os.Lstat(root)
	if errors.Is(err, fs.ErrNotExist) {
		return walk.Skipped{}, errMissing
	} else if err != nil {
		return walk.Skipped{}, err
	}
	if !info.IsDir() {
		visit(root, fs.FileInfoToDirEntry(info))
		return walk.Skipped{}, nil
	}
	matches := func(path string) bool {
		if !strings.Contains(glob, "/") {
			return glob == "" || doublestar.MatchUnvalidated(glob, filepath.Base(path))
		}
		// Models write a glob from the folder they gave, or from the project.
		return doublestar.MatchUnvalidated(glob, files.Display(root, path)) || doublestar.MatchUnvalidated(glob, files.Display(w.Project, path))
	}
	policy := w.Policy()
	return walk.Walk(ctx, root, walk.Visitor{
		Hides: func(path string) bool { return policy.Hides(root, path) },
		File: func(path string, entry fs.DirEntry) {
			if matches(path) {
				visit(path, entry)
			}
		},
	})
}

func (p *page) noteSkipped(skipped walk.Skipped) {
	if skipped.Hidden > 0 {
		p.note("Left out: %d secret or restricted paths.", skipped.Hidden)
	}
	if skipped.Unreadable > 0 {
		p.note("Left out: %d paths that are unreadable or over %d MB.", skipped.Unreadable, files.MaxBytes>>20)
	}
}

// names returns the wanted files, sorted.
func (w *Workspace) names(ctx context.Context, root, glob string, wanted func(fs.DirEntry) bool) (names []string, _ walk.Skipped, _ error) {
	var mu sync.Mutex
	skipped, err := w.eachFile(ctx, root, glob, func(path string, entry fs.DirEntry) {
		if wanted(entry) {
			name := filepath.ToSlash(files.Display(w.Project, path))
			mu.Lock()
			defer mu.Unlock()
			names = append(names, name)
		}
	})
	slices.Sort(names)
	return names, skipped, err
}

func (w *Workspace) list(ctx context.Context, root, glob string) (string, error) {
	names, skipped, err := w.names(ctx, root, glob, func(fs.DirEntry) bool { return true })
	if err != nil {
		return "", err
	}
	// A big tree is shown to the depth that fits, which says more than its first few folders in full.
	budget := min(w.Budget, overviewTokens)
	shallowest := strings.Count(filepath.ToSlash(files.Display(w.Project, filepath.Join(root, "x"))), "/") + 1
	entries, buffer := names, make([]string, len(names))
	for depth := shallowest + 4; depth >= shallowest && !fits(entries, budget); depth-- {
		entries = foldBelow(names, depth, buffer[:0])
	}
	result := page{room: budget}
	for _, entry := range entries {
		if !result.add(entry) {
			break
		}
	}
	switch {
	case len(names) == 0:
		result.note("No files. Those that git ignores are not listed.")
	case result.lines < len(entries):
		result.note("%d of %d entries. Give a path or a pattern to see the rest.", result.lines, len(entries))
	case len(entries) < len(names):
		result.note("%d files in all. List a folder to see into it.", len(names))
	}
	result.noteSkipped(skipped)
	return result.String(), nil
}

// namesakes offers the files that a model may have meant by one that is missing. Small ones get the folder wrong.
func (w *Workspace) namesakes(ctx context.Context, name string) string {
	const most = 5
	if w.Policy().Decide(permit.Need{Kind: permit.Read, Path: permit.Path{Named: w.Project, Real: w.Project}}).Verdict != permit.Allow {
		return ""
	}
	names, _, _ := w.names(ctx, w.Project, "", func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), name) }) // it is only a hint
	if len(names) == 0 {
		return ""
	}
	return "Files of that name: " + strings.Join(names[:min(len(names), most)], ", ")
}

func fits(lines []string, budget int64) bool {
	for _, line := range lines {
		if budget -= llm.EstimateTokens(line) + 1; budget < 0 {
			return false
		}
	}
	return true
}

// foldBelow replaces the sorted names that have more than depth parts by their folder and a count,
// and appends the outcome to entries.
func foldBelow(names []string, depth int, entries []string) []string {
	for i := 0; i < len(names); {
		if strings.Count(names[i], "/") < depth {
			entries = append(entries, names[i])
			i++
			continue
		}
		dir, first := strings.Join(strings.SplitAfterN(names[i], "/", depth+1)[:depth], ""), i
		for i < len(names) && strings.HasPrefix(names[i], dir) {
			i++
		}
		entries = append(entries, fmt.Sprintf("%s (%d files)", dir, i-first))
	}
	return entries
}
