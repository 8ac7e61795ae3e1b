package permit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// seatbeltBase allows what a build needs and nothing that reaches another program. Seatbelt has
// no private loopback, so there is no network at all.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
`

// wrap builds a Seatbelt command line. Later rules win. Paths go in as parameters, so that no
// name can be read as part of the profile.
func wrap(l layout, argv []string) []string {
	profile, args := seatbeltBase, []string{"/usr/bin/sandbox-exec"}
	add := func(rule string, paths ...string) {
		for _, path := range paths {
			name := fmt.Sprint("P", len(args))
			args = append(args, "-D", name+"="+path)
			profile += fmt.Sprintf("(%s (subpath (param %q)))\n", rule, name)
		}
	}
	if temp, err := filepath.EvalSymlinks(os.TempDir()); err == nil {
		add("allow file-write*", temp, "/private/tmp")
	}
	around := func(path string) bool { return Within(path, l.project) }
	add("deny file-read-data file-write*", slices.DeleteFunc(slices.Clone(l.hidden), func(path string) bool { return !around(path) })...)
	add("allow file-read-data", l.project)
	add("allow file-write*", l.writable...)
	add("deny file-write*", l.readOnly...)
	add("deny file-read-data file-write* file-link", slices.DeleteFunc(slices.Clone(l.hidden), around)...)
	return slices.Concat(args, []string{"-p", profile, "--"}, argv)
}
