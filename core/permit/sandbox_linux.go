package permit

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// wrap builds a bubblewrap command line. Later mounts cover earlier ones.
func wrap(l layout, argv []string) []string {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return nil
	}
	args := []string{
		program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--setenv", "TMPDIR", "/tmp",
	}
	// Other programs keep their sockets here, and a socket works even on a read-only mount.
	private := []string{"/tmp", "/var/tmp", "/run/user"}
	for _, dir := range private {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			args = append(args, "--tmpfs", dir)
		}
	}
	if l.temp != "" {
		args = append(args, "--bind", l.temp, "/tmp")
	}
	var masked []string
	for _, path := range append(listeningSockets(), l.hidden...) {
		switch {
		case Within(path, l.project): // hidden first, so that the project can be mounted into it
			args = append(args, "--tmpfs", path)
		case Within(l.project, path) || !slices.ContainsFunc(private, func(dir string) bool { return Within(dir, path) }):
			masked = append(masked, path)
		}
	}
	args = append(args, "--ro-bind", l.project, l.project)
	for _, path := range l.writable {
		args = append(args, "--bind", path, path)
	}
	for _, path := range l.readOnly {
		args = append(args, "--ro-bind-try", path, path)
	}
	for _, path := range outermost(masked) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			args = append(args, "--tmpfs", path, "--remount-ro", path)
		} else if err == nil {
			args = append(args, "--ro-bind", "/dev/null", path)
		}
	}
	return slices.Concat(args, []string{"--chdir", l.project, "--"}, argv)
}

// listeningSockets finds the socket files of services such as Docker and D-Bus, through
// which a command could act outside the sandbox.
func listeningSockets() []string {
	table, _ := os.ReadFile("/proc/net/unix") // bubblewrap itself fails without /proc
	var sockets []string
	for line := range strings.Lines(string(table)) {
		if _, name, found := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); found {
			sockets = append(sockets, "/"+name)
		}
	}
	slices.Sort(sockets)
	var existing []string
	// A container sees sockets that were mounted into it, but not their entries in the table.
	for _, socket := range append(slices.Compact(sockets), "/run/docker.sock", "/run/podman/podman.sock") {
		real, err := filepath.EvalSymlinks(socket)
		if info, statErr := os.Stat(real); err == nil && statErr == nil && info.Mode().Type() == fs.ModeSocket {
			existing = append(existing, real)
		}
	}
	return existing
}

func outermost(paths []string) []string {
	slices.Sort(paths)
	var kept []string
	for _, path := range paths {
		if !slices.ContainsFunc(kept, func(dir string) bool { return Within(dir, path) }) {
			kept = append(kept, path)
		}
	}
	return kept
}
