package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"muster/core/permit"
	"muster/core/tools/files"
)

var writeFile = Tool{
	Name:        "write_file",
	Description: "Create a file, or replace one that you have read.",
	Params:      []Param{pathParam, {Name: "content", Type: String, Aliases: []string{"contents", "text", "file_text"}}},
	Prepare: func(w *Workspace, args Args) (Action, error) {
		content := args.String("content")
		return w.prepareChange(args.String("path"), "write", func(path permit.Path, before files.State) ([]byte, error) {
			if !before.Exists {
				return []byte(content), nil
			}
			if opened, whole := w.Seen.of(path.Real, before.Content); !opened {
				return nil, errors.New("it exists and you have not read it. Read it first, or use edit_file")
			} else if !whole {
				return nil, errors.New("it changed since you read it, or you read only part of it. Read all of it again, or use edit_file")
			}
			old, err := parseEditable(before)
			if err != nil {
				return nil, err
			}
			return old.apply(old.replace(0, len(old.body), withLF(content)))
		})
	},
}

var editFile = Tool{
	Name:        "edit_file",
	Description: "Replace old_text, which must occur once, in a file.",
	Params: []Param{
		pathParam,
		{Name: "old_text", Type: String, Aliases: []string{"old_string", "old_str", "old", "search"}},
		{Name: "new_text", Type: String, Aliases: []string{"new_string", "new_str", "new", "replace", "replacement"}},
		{Name: "replace_all", Type: Boolean, Optional: true},
	},
	Prepare: func(w *Workspace, args Args) (Action, error) {
		return w.prepareChange(args.String("path"), "edit", func(path permit.Path, before files.State) ([]byte, error) {
			// Whether old_text matches, and the lines near a miss, would tell what the file holds.
			readable := w.Policy().Decide(permit.Need{Kind: permit.Read, Path: path}).Verdict == permit.Allow
			if opened, _ := w.Seen.of(path.Real, nil); !opened && !readable {
				return nil, errors.New("read it with read_file first")
			}
			if !before.Exists {
				return nil, errors.New("it does not exist. Create it with write_file")
			}
			old, err := parseEditable(before)
			if err != nil {
				return nil, err
			}
			edits, err := old.findEdits(withLF(args.String("old_text")), withLF(args.String("new_text")), args.Bool("replace_all"))
			if err != nil {
				return nil, err
			}
			return old.apply(edits)
		})
	},
}

// prepareChange builds the action of a tool that gives a file new content.
func (w *Workspace) prepareChange(name, verb string, rewrite func(permit.Path, files.State) ([]byte, error)) (Action, error) {
	path, shown, err := w.locate(name)
	var change files.Change
	var diff string
	preview := func() (string, error) {
		before, err := files.Load(path.Real)
		if err != nil {
			return "", cannot(verb, shown, err)
		}
		content, err := rewrite(path, before)
		if err == nil && len(content) > files.MaxBytes {
			err = fmt.Errorf("it would grow past the limit of %d MB", files.MaxBytes>>20)
		}
		if err != nil {
			return "", cannot(verb, shown, err)
		}
		change = files.Change{Path: path.Real, Before: before, After: files.State{Exists: true, Content: content, Mode: before.Mode}}
		diff = change.Diff()
		return diff, nil
	}
	run := func(_ context.Context, gate Gate) (string, error) {
		if change.Before.Equal(change.After) {
			return "Nothing changed: " + shown + " already has this text. A file keeps its line endings and byte order mark; only a command can convert them.", nil
		}
		_, knewAll := w.Seen.of(path.Real, change.Before.Content)
		if err := files.Apply(change, gate.Record); err != nil {
			return "", cannot(verb, shown, err)
		}
		if knewAll || !change.Before.Exists {
			w.Seen.noteKnown(path.Real, change.After.Content)
		}
		added, removed := CountDiff(diff)
		if !change.Before.Exists {
			return fmt.Sprintf("Created %s (+%d lines).", shown, added), nil
		}
		return fmt.Sprintf("Changed %s (+%d -%d lines).", shown, added, removed), nil
	}
	return Action{Need: permit.Need{Kind: permit.Write, Path: path}, Title: shown, Preview: preview, Run: run}, err
}

// CountDiff counts the lines that a diff from [files.Change.Diff] adds and removes.
func CountDiff(diff string) (added, removed int) {
	return strings.Count(diff, "\n+"), strings.Count(diff, "\n-")
}
