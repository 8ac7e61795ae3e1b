package cli

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"muster/core"
	"muster/core/config"
	"muster/core/permit"
	"muster/core/tools/files"
	"muster/store"
	"muster/ui/format"
)

func undoCommand(streams Streams) *cobra.Command {
	var named []string
	command := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Take back a trace's file changes; by default the latest in this folder's project",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return withStore(func(home config.Home, db *store.Store) error {
				span, err := spanOr(db, args, func() (core.Span, error) { return latestChangeHere(db) })
				if err != nil {
					return err
				}
				trace, traceErr := db.Span(span.TraceID)
				conversation, err := db.Conversation(span.ConversationID)
				if err := errors.Join(traceErr, err); err != nil {
					return err
				}
				engine := core.New(core.Options{Store: db, Home: home})
				defer engine.Close()
				return undo(streams, engine, conversation, trace, named)
			})
		},
	}
	command.Flags().StringArrayVar(&named, "file", nil, "undo only this `PATH`, even if others changed it too; may be repeated")
	return command
}

func latestChangeHere(db *store.Store) (core.Span, error) {
	here, err := config.ResolveProject(".")
	if err != nil {
		return core.Span{}, err
	}
	projects, err := db.RecentProjects(-1)
	if err != nil {
		return core.Span{}, err
	}
	project := ""
	for _, known := range projects {
		if permit.Within(known, here) && len(known) > len(project) {
			project = known
		}
	}
	span, err := db.LatestChange(project)
	if errors.Is(err, store.ErrNotFound) {
		return span, fmt.Errorf("no turn has changed files in %s. Run this in the project's folder, or give a trace's id", here)
	}
	return span, err
}

func undo(streams Streams, engine *core.Engine, conversation core.Conversation, trace core.Span, named []string) error {
	changed, err := engine.Changes(trace.ID)
	if err != nil {
		return err
	}
	var picked []core.ChangedFile
	if len(named) > 0 {
		picked, err = pickNamed(conversation.Project, changed, named)
	} else {
		picked, err = pickSafe(streams, conversation.Project, trace.ID, changed)
	}
	if err != nil {
		return err
	}
	if len(picked) == 0 {
		return errors.New("nothing was undone. " + format.UndoLimits())
	}
	result, err := engine.Undo(conversation, trace, picked)
	if err != nil {
		return err
	}
	if result.Answer != "" {
		what := fmt.Sprintf("Undid %q", trace.Title)
		if trace.Name == core.UndoName {
			what = "That trace was an undo, so its files are changed again. For an earlier turn, give its id"
		}
		defer streams.say("%s. To take this back: muster undo %s", what, result.TraceID)
	}
	return report(streams, result, false)
}

func pickNamed(project string, changed []core.ChangedFile, named []string) ([]core.ChangedFile, error) {
	var paths []string
	for _, name := range named {
		path, err := permit.Resolve(project, name)
		if err != nil || !slices.ContainsFunc(changed, func(file core.ChangedFile) bool { return file.Path == path.Real }) {
			return nil, badUsage(fmt.Errorf("that trace did not change %s. Give the path from the project's folder", name))
		}
		paths = append(paths, path.Real)
	}
	return slices.DeleteFunc(changed, func(file core.ChangedFile) bool {
		return !slices.Contains(paths, file.Path) || file.Standing == core.AlreadyBack
	}), nil
}

// pickSafe takes what only the agents changed. If others changed one of those files too, it asks or refuses.
func pickSafe(streams Streams, project, traceID string, changed []core.ChangedFile) ([]core.ChangedFile, error) {
	for _, file := range changed {
		if standing := format.Standing(file.Standing); standing != "" {
			streams.say("%s %s.", files.Display(project, file.Path), standing)
		}
	}
	byName := fmt.Sprintf("muster undo %s --file PATH", traceID)
	if len(core.WithStanding(changed, core.ChangedByOthers)) > 0 {
		if !streams.interactive() {
			return nil, errors.New("nothing was undone, because later changes would be lost. Pick the files with: " + byName)
		}
		streams.say("Undo all the same? [y/N]")
		line, _ := bufio.NewReader(streams.In).ReadString('\n') // no answer is no
		if choices[strings.ToLower(strings.TrimSpace(line))] != core.AllowOnce {
			return nil, errors.New("nothing was undone")
		}
	}
	if len(core.WithStanding(changed, core.OnlyObserved)) > 0 {
		streams.say("Files that changed during a command are undone only by name: %s", byName)
	}
	return core.WithStanding(changed, core.Undoable, core.ChangedByOthers), nil
}
