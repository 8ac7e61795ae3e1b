package desktop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func pick(ctx context.Context, q question) (path string, err error) {
	programs := [][]string{zenity(q)}
	// Outside Plasma, kdialog's dialog does not accept a folder.
	if q.wanted != folder || strings.Contains(os.Getenv("XDG_CURRENT_DESKTOP"), "KDE") {
		programs = append(programs, kdialog(q))
	}
	path, err = askPortal(ctx, q)
	for _, arguments := range programs {
		if errors.Is(err, ErrUnavailable) {
			var output []byte
			output, err = run(ctx, nil, arguments[0], arguments[1:]...)
			path = strings.TrimSuffix(string(output), "\n")
		}
		if declined(err) {
			return "", nil
		}
	}
	return path, err
}

// declined tells exit code 1, by which these programs say "cancelled" or "there is none".
func declined(err error) bool {
	exit, ended := errors.AsType[*exec.ExitError](err)
	return ended && exit.ExitCode() == 1
}

// patterns has the upper case too, in which cameras write.
func (q question) patterns() (label string, all []string) {
	for _, extension := range q.extensions {
		all = append(all, "*."+strings.ToLower(extension), "*."+strings.ToUpper(extension))
	}
	return strings.Join(q.extensions, ", "), all
}

func zenity(q question) []string {
	arguments := []string{"zenity", "--file-selection", "--title=" + q.title}
	switch label, patterns := q.patterns(); {
	case q.wanted == folder:
		return append(arguments, "--directory")
	case q.wanted == newFile:
		return append(arguments, "--save", "--confirm-overwrite", "--filename="+filepath.Join(os.Getenv("HOME"), q.name))
	case len(patterns) > 0:
		return append(arguments, "--file-filter="+label+" | "+strings.Join(patterns, " "))
	}
	return arguments
}

func kdialog(q question) []string {
	option := [...]string{folder: "--getexistingdirectory", existingFile: "--getopenfilename", newFile: "--getsavefilename"}[q.wanted]
	arguments := []string{"kdialog", "--title=" + q.title, option, "--", filepath.Join(os.Getenv("HOME"), q.name)}
	if label, patterns := q.patterns(); len(patterns) > 0 {
		return append(arguments, label+" ("+strings.Join(patterns, " ")+")")
	}
	return arguments
}

func clipboardImage(ctx context.Context) ([]byte, error) {
	// xclip serves under Wayland too, where the window is an X11 one.
	program, list, fetch := "xclip", []string{"-out", "-selection", "clipboard", "-target", "TARGETS"}, []string{"-out", "-selection", "clipboard", "-target", "image/png"}
	install := "xclip"
	if os.Getenv("WAYLAND_DISPLAY") != "" {
		install = "wl-clipboard"
		if _, err := exec.LookPath("wl-paste"); err == nil {
			program, list, fetch = "wl-paste", []string{"--list-types"}, []string{"--type", "image/png"}
		}
	}
	types, err := run(ctx, nil, program, list...)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("%w without the package %s. Install it", ErrUnavailable, install)
	case err != nil && !declined(err):
		return nil, err
	case !slices.Contains(strings.Fields(string(types)), "image/png"):
		return nil, nil
	}
	return run(ctx, nil, program, fetch...)
}
