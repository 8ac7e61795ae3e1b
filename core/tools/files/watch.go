package files

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"muster/core/proc"
)

// maxWatchedBytes bounds what one watch holds in memory of each: uncommitted, committed and new content.
const maxWatchedBytes = 256 << 20

// Watch finds the files of a git project that change while a command runs. It only reads git's state.
type Watch struct {
	project string
	hides   func(path string) bool
	confine func(argv []string) []string
	before  map[string]watched
	ignored []string
	// written holds each file's information as [Apply] has left it since the watch began.
	written sync.Map
}

type watched struct {
	info fs.FileInfo
	// A file that matches the index is read back from its blob; any other is held as state.
	blob  string
	state State
}

// StartWatch notes the state of the project, until Changes is called. It returns nil outside a git repository.
// Files for which hides is true are left out, so that no secret is copied into the history.
// A repository's settings can make git run programs, so git is confined as the command is.
func StartWatch(ctx context.Context, project string, hides func(path string) bool, confine func(argv []string) []string) *Watch {
	w := &Watch{project: project, hides: hides, confine: confine, before: map[string]watched{}}
	listing, err := w.git(ctx, "ls-files", "-z", "-v", "--stage", "--modified", "--others", "--exclude-standard")
	if err != nil {
		return nil
	}
	ignored, err := w.git(ctx, "ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-standard")
	if err != nil {
		return nil
	}
	watches.Store(w, nil)
	w.ignored = strings.Split(string(ignored), "\x00")
	blobs := map[string]string{}
	for entry := range strings.SplitSeq(strings.TrimSuffix(string(listing), "\x00"), "\x00") {
		tag, name, _ := strings.Cut(entry, " ")
		blob := ""
		if tag != "?" { // "mode blob stage\tname", listed once more with the tag C if it is modified
			var fields string
			if fields, name, _ = strings.Cut(name, "\t"); tag == "H" {
				blob = strings.Fields(fields)[1]
			}
		}
		blobs[name] = blob
	}
	room := int64(maxWatchedBytes)
	for _, name := range slices.Sorted(maps.Keys(blobs)) {
		info, err := os.Lstat(w.path(name))
		if err != nil {
			continue
		}
		file := watched{info: info, blob: blobs[name]}
		if file.blob == "" && info.Size() <= room && !hides(w.path(name)) {
			file.state, _ = Load(w.path(name)) // what cannot be read is not covered
			room -= int64(len(file.state.Content))
		}
		w.before[name] = file
	}
	return w
}

// Changes returns what differs from the start, less what [Apply] wrote meanwhile.
func (w *Watch) Changes(ctx context.Context) []Change {
	defer watches.Delete(w)
	listing, _ := w.git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard") // the command may have removed the repository
	names := slices.AppendSeq(strings.Split(string(listing), "\x00"), maps.Keys(w.before))
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !w.mayHaveChanged(name) })
	blobs := w.readBlobs(ctx, names)
	var changes []Change
	room := int64(maxWatchedBytes)
	for _, name := range names {
		if info, err := os.Lstat(w.path(name)); err == nil && info.Size() <= MaxBytes {
			if info.Size() > room {
				continue
			}
			room -= info.Size()
		}
		old, existed := w.before[name]
		change := Change{Path: w.path(name), Before: old.state, DuringCommand: true}
		if blob, read := blobs[old.blob]; read {
			change.Before = w.checkedOut(ctx, name, old, blob)
		}
		var err error
		if change.After, err = Load(change.Path); err == nil && change.Before.Exists == existed && !change.Before.Equal(change.After) {
			changes = append(changes, change)
		}
	}
	return changes
}

func (w *Watch) mayHaveChanged(name string) bool {
	path := w.path(name)
	old, existed := w.before[name]
	if info, err := os.Lstat(path); err == nil {
		ours, wasWritten := w.written.Load(path)
		if existed && unchanged(old.info, info) || wasWritten && unchanged(ours.(fs.FileInfo), info) || !existed && w.wasIgnored(name) {
			return false
		}
	}
	return !w.hides(path)
}

// readBlobs returns the files' blobs by id, from one process: a formatter can change thousands.
func (w *Watch) readBlobs(ctx context.Context, names []string) map[string][]byte {
	var ids strings.Builder
	room := int64(maxWatchedBytes)
	for _, name := range names {
		if old := w.before[name]; old.blob != "" && old.info.Mode().IsRegular() && old.info.Size() <= min(room, MaxBytes) {
			ids.WriteString(old.blob + "\n")
			room -= old.info.Size()
		}
	}
	blobs := map[string][]byte{}
	if ids.Len() == 0 {
		return blobs
	}
	command := Git(ctx, w.project, w.confine, "cat-file", "--batch")
	command.Stdin = strings.NewReader(ids.String())
	rest, _ := command.Output() // what it could not read is not covered
	for len(rest) > 0 {
		var header []byte
		header, rest, _ = bytes.Cut(rest, []byte("\n"))
		id, size := "", 0
		if _, err := fmt.Sscanf(string(header), "%s blob %d", &id, &size); err == nil && size < len(rest) {
			blobs[id], rest = rest[:size], rest[size+1:]
		}
	}
	return blobs
}

// wasIgnored tells a new file from one that git lists only now, because the ignore rules changed.
// Undoing the latter as if it were new would delete it.
func (w *Watch) wasIgnored(name string) bool {
	return slices.ContainsFunc(w.ignored, func(entry string) bool {
		return entry == name || strings.HasSuffix(entry, "/") && strings.HasPrefix(name, entry)
	})
}

// checkedOut rebuilds a file from its blob. Filters and line-ending settings can make the two
// differ, so the size says which form the file had.
func (w *Watch) checkedOut(ctx context.Context, name string, old watched, blob []byte) State {
	content, size := blob, int(old.info.Size())
	if len(content) != size {
		content = bytes.ReplaceAll(blob, []byte("\n"), []byte("\r\n"))
	}
	if len(content) != size { // a failure of either command fails the check below
		prefix, _ := w.git(ctx, "rev-parse", "--show-prefix")
		content, _ = w.git(ctx, "cat-file", "--filters", "--path="+strings.TrimSuffix(string(prefix), "\n")+name, old.blob)
	}
	if len(content) != size {
		return State{}
	}
	return State{Exists: true, Content: content, Mode: old.info.Mode().Perm()}
}

func (w *Watch) path(name string) string { return filepath.Join(w.project, filepath.FromSlash(name)) }

func (w *Watch) git(ctx context.Context, args ...string) ([]byte, error) {
	return Git(ctx, w.project, w.confine, args...).Output()
}

// Git returns a command that only reads the project's repository.
func Git(ctx context.Context, project string, confine func(argv []string) []string, args ...string) *exec.Cmd {
	argv := confine(append([]string{"git", "--no-optional-locks", "-c", "core.fsmonitor=false"}, args...))
	command := proc.Command(ctx, argv[0], argv[1:]...)
	command.Dir = project
	return command
}

func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}

// watches has those that are under way as its keys.
var watches sync.Map

func noteWrite(path string) {
	if info, err := os.Lstat(path); err == nil {
		for watch := range watches.Range {
			watch.(*Watch).written.Store(path, info)
		}
	}
}
