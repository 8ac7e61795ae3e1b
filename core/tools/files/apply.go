package files

import (
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"muster/core/permit"
)

// applying makes check-then-replace one step for all the agents of this process.
var applying sync.Mutex

// Apply makes the change if the file is still in its Before state. It calls record first,
// and touches nothing if that fails. A new file with no After.Mode gets the usual one.
func Apply(change Change, record func(...Change) error) error {
	applying.Lock()
	defer applying.Unlock()
	if err := change.checkCurrent(); err != nil {
		return err
	}
	dir := filepath.Dir(change.Path)
	existing := dir
	for !exists(existing) && existing != filepath.Dir(existing) {
		change.NewDir, existing = existing, filepath.Dir(existing)
	}
	if change.After.Exists && change.After.Mode == 0 {
		change.After.Mode = newFileMode
	}
	if err := record(change); err != nil {
		return fmt.Errorf("nothing was written, because the old content could not be saved for undo: %w", err)
	}
	// Working from an open folder keeps a link that appears now from redirecting the write.
	root, err := os.OpenRoot(existing)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := change.checkCurrent(); err != nil { // recording took a while
		return err
	}
	name := Display(existing, change.Path)
	if change.After.Exists {
		err = change.write(root, name)
	} else {
		err = root.Remove(name)
	}
	if err == nil {
		noteWrite(change.Path)
	} else {
		change.RemoveNewDirs()
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (c Change) checkCurrent() error {
	current, err := Load(c.Path)
	if err == nil && !current.Equal(c.Before) {
		return ErrStale
	}
	return err
}

func (c Change) write(root *os.Root, name string) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	old, _ := root.Lstat(name) // nil for a new file
	if old != nil && hasOtherNames(old) {
		return c.writeInPlace(root, name)
	}
	temporary := filepath.Join(filepath.Dir(name), c.temporaryPrefix()+rand.Text()[:8]+".tmp")
	file, link, err := createUnnamed(root, temporary)
	if err != nil { // not every file system can
		link = func() error { return nil }
		if file, err = root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
	}
	err = c.After.fill(file, old)
	if err == nil {
		err = c.checkCurrent() // the sync took a while too
	}
	if err == nil {
		err = link()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		_ = root.Remove(temporary) // it may never have had its name
	}
	return err
}

// writeInPlace is for a file whose other names a rename would leave with the old content.
func (c Change) writeInPlace(root *os.Root, name string) error {
	file, err := root.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err = c.After.fill(file, nil); err != nil {
		err = errors.Join(err, c.Before.fill(file, nil)) // that needs no more room than it had
	}
	return errors.Join(err, file.Close())
}

func (s State) fill(file *os.File, replaces fs.FileInfo) error {
	if _, err := file.WriteAt(s.Content, 0); err != nil {
		return err
	}
	if replaces != nil {
		copyOwner(file, replaces)
	}
	return errors.Join(file.Truncate(int64(len(s.Content))), file.Chmod(s.Mode), file.Sync())
}

// temporaryPrefix tells the copies of one file from those of its neighbours.
func (c Change) temporaryPrefix() string {
	return fmt.Sprintf(".muster-%08x-", crc32.ChecksumIEEE([]byte(filepath.Base(c.Path))))
}

// TidyUp removes what a process left that ended while it made the change.
func (c Change) TidyUp() {
	dir := filepath.Dir(c.Path)
	entries, _ := os.ReadDir(dir) // it may never have been made
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), c.temporaryPrefix()) && strings.HasSuffix(entry.Name(), ".tmp") {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // it does no harm where it is
		}
	}
	c.RemoveNewDirs()
}

// RemoveNewDirs removes the folders that were made for the file, as far as they are empty.
func (c Change) RemoveNewDirs() {
	for dir := filepath.Dir(c.Path); c.NewDir != "" && permit.Within(c.NewDir, dir); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && (!info.IsDir() || os.Remove(dir) != nil) {
			return
		}
	}
}
