// Package files reads and replaces whole files without losing anybody's change.
// Every path given to it is absolute, with its links already followed.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"muster/core/permit"
)

// MaxBytes is the size of the largest file that is read, searched, changed or kept for undo.
const MaxBytes = 32 << 20

// ErrStale means that a file is no longer as it was when a change to it was worked out.
var ErrStale = errors.New("the file changed in the meantime")

// State is a file at one moment. The zero State is a file that does not exist.
type State struct {
	Exists  bool
	Content []byte
	Mode    fs.FileMode
}

// Equal compares content and permissions.
func (s State) Equal(other State) bool {
	return s.Exists == other.Exists && s.Mode == other.Mode && bytes.Equal(s.Content, other.Content)
}

// Change is a file going from one state to another.
type Change struct {
	Path          string
	Before, After State
	// NewDir is the outermost folder that was made for the file, if any.
	NewDir string
	// DuringCommand marks a change that was only observed: a command or the user made it.
	DuringCommand bool
}

// IsBinary applies git's test: a zero byte near the start.
func IsBinary(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0
}

// Display names a path from the project folder if it is inside, and in full if not.
func Display(project, path string) string {
	if relative, err := filepath.Rel(project, path); err == nil && permit.Within(project, path) {
		return filepath.ToSlash(relative)
	}
	return path
}

// Load reads a regular file. A missing one is no error.
func Load(path string) (State, error) {
	if err := checkUnmoved(path); err != nil {
		return State{}, err
	}
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return State{}, nil
	case err != nil:
		return State{}, err
	case info.IsDir():
		return State{}, errors.New("it is a folder. Use list_files")
	case !info.Mode().IsRegular(): // opening a pipe would block, and a device may never end
		return State{}, errors.New("it is a pipe, socket or device, not a regular file")
	case info.Size() > MaxBytes:
		return State{}, fmt.Errorf("it has %d MB, and the limit is %d MB. Use a command such as head or grep", info.Size()>>20, MaxBytes>>20)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return State{}, err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !os.SameFile(info, opened) {
		return State{}, ErrStale
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(file, MaxBytes))
	return State{Exists: true, Content: content.Bytes(), Mode: info.Mode().Perm()}, err
}

// checkUnmoved catches a link put in the way after the path was permitted.
func checkUnmoved(path string) error {
	now, err := permit.Resolve("", path)
	if err == nil && now.Real != path {
		return fmt.Errorf("it is now a link to %s", now.Real)
	}
	return err
}
