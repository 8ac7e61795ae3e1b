//go:build unix

package proc

import (
	"slices"
	"testing"
	"time"

	"muster/core/check"
)

func TestTheLoginShellsPathIsFound(t *testing.T) {
	home := check.Dir(t)
	t.Setenv("HOME", home)
	check.Write(t, home, ".bash_profile", "printf 'Welcome!'\nexport PATH=/from/profile:/usr/bin\n")
	check.Equal(t, "PATH", shellPath("/bin/bash", time.Minute), "/from/profile:/usr/bin")

	check.Write(t, home, ".bash_profile", "sleep 600\n")
	check.Equal(t, "PATH from a profile that hangs", shellPath("/bin/bash", 200*time.Millisecond), "")
}

func TestChildrenGetTheUsersOwnVariables(t *testing.T) {
	t.Setenv("MUSTER_TEST_SCALE", "2")
	check.OK(t, SetOwn("MUSTER_TEST_SCALE", "3"))
	check.Equal(t, "passed on", slices.Contains(Environ(), "MUSTER_TEST_SCALE=2"), true)
}

func TestWhosePathComesFirst(t *testing.T) {
	check.Equal(t, "from the desktop", mergePaths("/usr/bin:/bin", "/home/bin:/usr/bin"), "/home/bin:/usr/bin:/bin")
	check.Equal(t, "from a virtual environment", mergePaths("/venv/bin:/usr/bin", "/home/bin:/usr/bin"), "/venv/bin:/usr/bin:/home/bin")
	check.Equal(t, "with no shell", mergePaths("/usr/bin", ""), "/usr/bin")
}
