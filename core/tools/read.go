package tools

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"muster/core/permit"
	"muster/core/picture"
	"muster/core/tools/files"
)

// lineTokens keeps one minified line from filling a page.
const lineTokens = 500

var (
	pathAliases = []string{"file_path", "file", "filename", "file_name", "target_file"}
	pathParam   = Param{Name: "path", Type: String, Aliases: pathAliases}
	errMissing  = errors.New("it does not exist. Find the right path with list_files")
)

var readFile = Tool{
	Name:        "read_file",
	Description: "Read a text file, with line numbers.",
	Params: []Param{
		pathParam,
		{Name: "offset", Type: Integer, Optional: true, Description: "first line", Aliases: []string{"start_line", "line_start", "start"}},
		{Name: "limit", Type: Integer, Optional: true, Description: "number of lines", Aliases: []string{"lines", "max_lines"}},
	},
	Concurrent: true,
	Prepare: func(w *Workspace, args Args) (Action, error) {
		path, shown, err := w.locate(args.String("path"))
		return Action{
			Need:  permit.Need{Kind: permit.Read, Path: path},
			Title: shown,
			Run: func(ctx context.Context, gate Gate) (string, error) {
				result, err := w.read(gate, path.Real, max(args.Int("offset"), 1), args.Int("limit"))
				if errors.Is(err, errMissing) {
					result = w.namesakes(ctx, filepath.Base(path.Real))
				}
				return result, cannot("read", shown, err)
			},
		}, err
	},
}

func cannot(verb, shown string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s %s: %w", verb, shown, err)
}

// loadText returns a text file's bytes, and the same as UTF-8.
func loadText(path string) (raw, content []byte, err error) {
	state, err := files.Load(path)
	switch content = decode(state.Content); {
	case err != nil:
	case !state.Exists:
		err = errMissing
	case files.IsBinary(content):
		err = fmt.Errorf("it is a binary file of %d bytes (or UTF-16 text without a byte order mark)", len(state.Content))
	}
	return state.Content, content, err
}

func (w *Workspace) read(gate Gate, path string, first, limit int) (string, error) {
	raw, content, err := loadText(path)
	if picture.Is(raw) && files.IsBinary(raw) {
		return w.ShowImage(gate, raw)
	}
	if err != nil {
		return "", err
	}
	body := parseText(string(content)).body
	count := strings.Count(body, "\n")
	if body != "" && !strings.HasSuffix(body, "\n") {
		count++
	}
	if first > max(count, 1) {
		return "", fmt.Errorf("offset %d is past its last line, %d", first, count)
	}
	result := page{room: w.Budget}
	perLine := min(lineTokens, w.Budget)
	if limit == 1 { // the way to see more of a long line
		perLine = w.Budget
	}
	var whole []int
	number := 0
	for line := range strings.Lines(body) { // not split, which for short lines takes many times the file's size
		if number++; number < first {
			continue
		}
		line = strings.TrimSuffix(line, "\n")
		if limit > 0 && result.lines == limit || !result.add(numbered(number, clipLine(line, perLine))) {
			break
		}
		if Head(line, perLine) == line {
			whole = append(whole, number)
		}
	}
	last := first + result.lines - 1
	w.Seen.noteRead(path, raw, whole, count)
	switch {
	case count == 0:
		result.note("The file is empty.")
	case last < count:
		result.note("Lines %d-%d of %d. For more, use offset %d.", first, last, count, last+1)
	case first > 1:
		result.note("Lines %d-%d of %d.", first, last, count)
	}
	if len(whole) < result.lines && limit != 1 {
		result.note("To see more of a long line, read it alone, with limit 1.")
	}
	if !utf8.Valid(content) {
		result.note("The file is not UTF-8: the characters of its legacy encoding show as \uFFFD.")
	}
	return result.String(), nil
}

func numbered(number int, line string) string { return strconv.Itoa(number) + "\t" + line }
