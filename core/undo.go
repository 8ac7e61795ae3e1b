package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"muster/core/config"
	"muster/core/llm"
	"muster/core/permit"
	"muster/core/tools"
	"muster/core/tools/files"
)

// The names of the traces that take changes back. Their own changes can be undone like any.
const (
	UndoName = "undo"
	RedoName = "redo"
)

const maxNoteTokens = 300

// Standing says whether a changed file can be put back without a second thought.
type Standing int

const (
	// Undoable means that the file is just as the agents left it.
	Undoable Standing = iota
	// AlreadyBack means that it is as it was before the turn.
	AlreadyBack
	// ChangedByOthers means that undoing it would also take back what the agents did not write.
	ChangedByOthers
	// OnlyObserved means that it changed while a command ran, perhaps by the user's hand.
	OnlyObserved
	// Unreachable means that it can no longer be read, or is no regular file now.
	Unreachable
)

// ChangedFile is all that one turn did to one file.
type ChangedFile struct {
	files.Change
	Agents   []string
	Standing Standing
	current  files.State
}

// Changes lists the files that a trace changed, by path.
func (e *Engine) Changes(traceID string) ([]ChangedFile, error) {
	changes, err := e.options.Store.Changes(traceID)
	if err != nil {
		return nil, err
	}
	byPath := map[string][]Change{}
	var newDirs []string
	for _, change := range changes {
		byPath[change.Path] = append(byPath[change.Path], change)
		if change.NewDir != "" {
			newDirs = append(newDirs, change.NewDir)
		}
	}
	var changed []ChangedFile
	for _, steps := range byPath {
		file := summarise(steps)
		if index := slices.IndexFunc(newDirs, func(dir string) bool { return permit.Within(dir, file.Path) }); index >= 0 {
			file.NewDir = newDirs[index]
		}
		if !file.Before.Equal(file.After) {
			changed = append(changed, file)
		}
	}
	slices.SortFunc(changed, func(a, b ChangedFile) int { return cmp.Compare(a.Path, b.Path) })
	return changed, nil
}

func summarise(steps []Change) ChangedFile {
	file := ChangedFile{Change: files.Change{Path: steps[0].Path, Before: steps[0].Before, After: steps[0].Before, DuringCommand: true}}
	// A step is recorded before it is made, and a crash or a full disk can come in between.
	mixed, ifNotMade := false, file.Before
	for _, step := range steps {
		// Between two steps, or during a command, somebody else may have had a hand in it.
		mixed = mixed || step.DuringCommand || !step.Before.Equal(file.After) && !step.Before.Equal(ifNotMade)
		ifNotMade = step.Before
		file.After, file.DuringCommand = step.After, file.DuringCommand && step.DuringCommand
		if !slices.Contains(file.Agents, step.Agent) {
			file.Agents = append(file.Agents, step.Agent)
		}
	}
	var err error
	switch file.current, err = files.Load(file.Path); {
	case err != nil:
		file.Standing = Unreachable
	case file.current.Equal(file.Before):
		file.Standing = AlreadyBack
	case file.DuringCommand:
		file.Standing = OnlyObserved
	case !mixed && file.current.Equal(ifNotMade):
		file.After = ifNotMade
	case mixed || !file.current.Equal(file.After):
		file.Standing = ChangedByOthers
	}
	return file
}

// Undo puts the given files of a trace back, whatever their standing, as a trace of its own in the
// conversation. A file that has changed since [Engine.Changes] looked at it is left alone.
func (e *Engine) Undo(conversation Conversation, trace Span, picked []ChangedFile) (Result, error) {
	var names []string
	for _, file := range picked {
		names = append(names, files.Display(conversation.Project, file.Path))
	}
	name, note := UndoName, "[I took back the last changes to: %s]"
	if trace.Name == UndoName {
		name, note = RedoName, "[I restored the changes that I had taken back, to: %s]"
	}
	t, err := e.begin(conversation, config.Defaults(), Span{Name: name, Detail: Detail{Title: headline(strings.Join(names, ", "))}})
	if err != nil {
		return Result{}, err
	}
	var restored []string
	var problems []error
	for i, file := range picked {
		back := files.Change{Path: file.Path, Before: file.current, After: file.Before}
		err := files.Apply(back, func(changes ...files.Change) error { return t.saveChanges(t.root, name, changes) })
		if err != nil {
			problems = append(problems, fmt.Errorf("%s was not put back: %w", names[i], err))
			continue
		}
		restored = append(restored, names[i])
		file.RemoveNewDirs()
	}
	if len(restored) > 0 { // the model would go on as if its edits were there
		t.thread.add(t.root.id, llm.Message{Role: llm.User, Text: fmt.Sprintf(note, tools.Head(strings.Join(restored, ", "), maxNoteTokens))})
	}
	return t.finish(strings.Join(restored, "\n"), errors.Join(problems...)), nil
}

func (t *turn) saveChanges(span *liveSpan, agent string, changes []files.Change) error {
	if len(changes) == 0 {
		return nil
	}
	var attributed []Change
	for _, change := range changes {
		attributed = append(attributed, Change{Change: change, TraceID: t.root.id, SpanID: span.id, Agent: agent})
	}
	if err := t.engine.options.Store.SaveChanges(attributed); err != nil {
		return err
	}
	t.root.update(func(s *Span) { s.Changed += len(changes) })
	return nil
}

// WithStanding filters changed files.
func WithStanding(changed []ChangedFile, standings ...Standing) []ChangedFile {
	return slices.DeleteFunc(slices.Clone(changed), func(file ChangedFile) bool { return !slices.Contains(standings, file.Standing) })
}
