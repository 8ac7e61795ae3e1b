// Package cli is Muster's command line: the way into the window, and the headless commands.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"muster/assets"
	"muster/core/config"
	"muster/store"
	"muster/store/export"
	"muster/ui/format"
)

// Streams are the process's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// interactive reports whether somebody can see a question and answer it.
func (s Streams) interactive() bool { return isTerminal(s.In) && isTerminal(s.Err) }

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// say writes a line to stderr. What it quotes from a model cannot drive the terminal.
func (s Streams) say(text string, args ...any) {
	fmt.Fprintln(s.Err, format.Visible(fmt.Sprintf(text, args...)))
}

func (s Streams) printJSON(value any) error { return export.JSON(s.Out, value) }

// usageError is a fault in the command line or the settings.
type usageError struct{ error }

func badUsage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// Main runs a command line and returns its exit code: 0 done, 1 any other ending, 2 bad usage or settings.
func Main(args []string, streams Streams, openWindow func(project string) error) int {
	cobra.MousetrapHelpText = "" // on Windows, cobra would refuse a double click
	parsed := false
	root := &cobra.Command{
		Use:               "muster [DIR]",
		Short:             "A coding agent for models that run on your own machine. With no command, it opens the window.",
		Version:           assets.Version,
		Args:              cobra.MaximumNArgs(1),
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
		PersistentPreRun:  func(*cobra.Command, []string) { parsed = true },
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return openWindow("")
			}
			project, err := config.ResolveProject(args[0])
			if err != nil {
				return badUsage(err)
			}
			return openWindow(project)
		},
	}
	root.AddCommand(runCommand(streams), traceCommand(streams), costsCommand(streams), undoCommand(streams), exportCommand(streams), keyCommand(streams))
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	streams.say("muster: %v", err)
	if !parsed {
		streams.say("See %s --help.", command.CommandPath())
	}
	if _, usage := errors.AsType[usageError](err); usage || !parsed || errors.Is(err, store.ErrNotFound) && len(command.Flags().Args()) > 0 {
		return 2
	}
	return 1
}

// withStore runs work on the user's database.
func withStore(work func(config.Home, *store.Store) error) error {
	home, err := config.FindHome()
	if err != nil {
		return badUsage(err)
	}
	db, err := store.Open(home.Database())
	if err != nil {
		return err
	}
	return errors.Join(work(home, db), db.Close())
}
