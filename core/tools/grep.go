package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"muster/core/permit"
	"muster/core/tools/files"
	"muster/core/tools/walk"
)

const (
	matchTokens = 60
	// matchesPerFile keeps one file from crowding out the others, unless it is the only one.
	matchesPerFile = 10
	// keptMatches bounds the memory of a search that matches everywhere.
	keptMatches = 500
)

var grepSearch = Tool{
	Name:        "grep_search",
	Description: "Search file contents with a regular expression.",
	Params: []Param{
		{Name: "pattern", Type: String, Aliases: []string{"query", "regex", "search", "text"}},
		folderParam,
		{Name: "glob", Type: String, Optional: true, Description: "e.g. *.go", Aliases: []string{"include", "file_pattern"}},
	},
	Concurrent: true,
	Prepare: func(w *Workspace, args Args) (Action, error) {
		if args.String("pattern") == "" {
			return Action{}, errors.New("pattern is empty. To see the files, use list_files")
		}
		root, shown, err := w.locate(args.String("path"))
		title := `"` + args.String("pattern") + `"`
		if shown != "." {
			title += " in " + shown
		}
		return Action{
			Need:  permit.Need{Kind: permit.Read, Path: root},
			Title: title,
			Run: func(ctx context.Context, _ Gate) (string, error) {
				result, err := w.grep(ctx, root.Real, args.String("pattern"), args.String("glob"))
				return result, cannot("search", shown, err)
			},
		}, err
	},
}

// fileMatches are the first matching lines of a file, and how many it has.
type fileMatches struct {
	name  string
	lines []string
	count int
	// legacy is set when the file is not UTF-8 and that may have mattered.
	legacy bool
}

// findings gathers the matches of a search. Only the files first in order keep their lines.
type findings struct {
	mu         sync.Mutex
	files      []fileMatches
	fileCount  int
	count      int
	legacy     int
	unreadable int64
}

func (f *findings) add(found fileMatches, err error) {
	if err == nil && found.count == 0 && !found.legacy {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.unreadable++
	}
	if found.legacy {
		f.legacy++
	}
	if found.count == 0 {
		return
	}
	f.fileCount++
	f.count += found.count
	place, _ := slices.BinarySearchFunc(f.files, found, func(a, b fileMatches) int { return cmp.Compare(a.name, b.name) })
	f.files = slices.Insert(f.files, place, found)
	f.files = f.files[:min(len(f.files), keptMatches)]
}

func (w *Workspace) grep(ctx context.Context, root, pattern, glob string) (string, error) {
	if info, err := os.Stat(root); err == nil && !info.IsDir() { // one file: say why it cannot be searched
		if _, _, err := loadText(root); err != nil {
			return "", err
		}
	}
	matcher, asText := compileMatcher(pattern)
	found, skipped, err := w.searchFiles(ctx, root, glob, matcher)
	// A small model takes "no matches" for the answer, and does not try the other case.
	anyCase := err == nil && found.count == 0 && !matcher.folded && matcher.ascii // folding other letters is slow
	if anyCase {
		matcher, _ = compileMatcher("(?i)" + matcher.pattern.String())
		found, skipped, err = w.searchFiles(ctx, root, glob, matcher)
	}
	if err != nil {
		return "", err
	}
	result := page{room: min(w.Budget, 2*overviewTokens)}
	for _, file := range found.files {
		lines := file.lines
		if found.count > keptMatches/5 && found.fileCount > 1 {
			lines = lines[:min(len(lines), matchesPerFile)]
		}
		if slices.ContainsFunc(lines, func(line string) bool { return !result.add(file.name + ":" + line) }) {
			break
		}
	}
	switch {
	case found.count == 0:
		result.note("No matches. Binary files and those that git ignores are not searched.")
	case result.lines < found.count:
		result.note("%d of %d matching lines, in %d files. Narrow the pattern, path or glob.", result.lines, found.count, found.fileCount)
	}
	if anyCase && found.count > 0 {
		result.note("Nothing matches exactly. These lines do if letter case is ignored.")
	}
	if found.legacy > 0 {
		result.note("%d files are not UTF-8: the characters of their legacy encoding cannot match, and show as \uFFFD.", found.legacy)
	}
	if asText {
		result.note("The pattern is not a valid regular expression, so it was searched for as plain text.")
	}
	skipped.Unreadable += found.unreadable
	result.noteSkipped(skipped)
	return result.String(), nil
}

func (w *Workspace) searchFiles(ctx context.Context, root, glob string, matcher matcher) (*findings, walk.Skipped, error) {
	found := &findings{}
	skipped, err := w.eachFile(ctx, root, glob, func(path string, entry fs.DirEntry) {
		if entry.Type().IsRegular() {
			found.add(w.searchFile(path, matcher))
		}
	})
	return found, skipped, err
}

var searchBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (w *Workspace) searchFile(path string, matcher matcher) (fileMatches, error) {
	var found fileMatches
	err := eachPiece(path, func(piece []byte, linesBefore int) {
		earlier := found.count
		matcher.eachLine(piece, func(number int, line []byte, at int) {
			if found.count++; found.count <= keptMatches {
				found.lines = append(found.lines, fmt.Sprintf("%d:%s", linesBefore+number, excerpt(string(line), at)))
			}
		})
		found.legacy = found.legacy || (found.count > earlier || !matcher.ascii) && !utf8.Valid(piece)
	})
	if found.count > 0 {
		found.name = files.Display(w.Project, path)
	}
	return found, err
}

var errTooLarge = errors.New("too large to search")

// eachPiece gives a file's text in pieces of whole lines, so that a large one takes no more memory
// than a small one. A binary file has none.
func eachPiece(path string, take func(piece []byte, linesBefore int)) error {
	const step = 64 << 10
	file, err := walk.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it was only read
	buffer := searchBuffers.Get().(*bytes.Buffer)
	defer searchBuffers.Put(buffer)
	buffer.Reset()
	buffer.Grow(4 * step)
	lines, plain := 0, true
	for read := 0; read <= files.MaxBytes; read += step {
		size, err := buffer.ReadFrom(io.LimitReader(file, step))
		content := buffer.Bytes()
		if err != nil || read == 0 && files.IsBinary(decode(content)) {
			return err
		}
		if size < step {
			if lines == 0 {
				content = wholeText(content)
			}
			take(content, lines)
			return nil
		}
		if read == 0 { // most files have ended by now, and spare these calls
			if info, err := os.Stat(path); err != nil || info.Size() > files.MaxBytes {
				break
			}
			plain = bytes.Equal(decode(content), content) // one with a byte order mark is decoded whole
		}
		if last := bytes.LastIndexByte(content[len(content)-step:], '\n'); last >= 0 && plain {
			piece := buffer.Next(len(content) - step + last + 1)
			take(piece, lines)
			lines += bytes.Count(piece, []byte("\n"))
		}
	}
	return errTooLarge
}

func wholeText(content []byte) []byte {
	if content = decode(content); bytes.IndexByte(content, '\n') < 0 {
		return bytes.ReplaceAll(content, []byte("\r"), []byte("\n"))
	}
	return content
}

// excerpt shortens a long line to the part around its match.
func excerpt(line string, at int) string {
	if len(Head(line, matchTokens)) == len(line) {
		return strings.ToValidUTF8(line, "\uFFFD")
	}
	lead := tail(line[:at], matchTokens/3)
	if len(lead) < at {
		lead = "…" + lead
	}
	return clipLine(lead+line[at:], matchTokens)
}
