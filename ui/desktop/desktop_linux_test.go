package desktop

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"muster/assets"
	"muster/core/check"
	"muster/core/proc"
	"muster/ui/screentest"
)

// serve starts a server for the length of the test, and returns the first line that it prints.
func serve(t *testing.T, program string, arguments ...string) string {
	server := proc.Command(context.Background(), program, arguments...)
	output, err := server.StdoutPipe()
	check.OK(t, err)
	check.OK(t, server.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGTERM) // the group, for the services that a bus started
		_ = server.Wait()
	})
	line, err := bufio.NewReader(output).ReadString('\n')
	check.OK(t, err)
	return strings.TrimSpace(line)
}

// newSession gives the test a home and a display of its own, and no bus.
func newSession(t *testing.T) (home string) {
	home = check.Dir(t)
	for name, value := range map[string]string{
		"HOME": home, "XDG_RUNTIME_DIR": home, "XDG_CONFIG_HOME": "", "XDG_DATA_HOME": "", "XDG_CACHE_HOME": "", "WAYLAND_DISPLAY": "",
		"LC_ALL": "C.UTF-8", "DBUS_SESSION_BUS_ADDRESS": "unix:path=" + filepath.Join(home, "no-bus"), "XDG_CURRENT_DESKTOP": "test",
		"GDK_BACKEND": "x11", "GSETTINGS_BACKEND": "memory", "GSK_RENDERER": "cairo", "GTK_A11Y": "none", "NO_AT_BRIDGE": "1", "GIO_USE_VFS": "local",
		"DISPLAY": screentest.Start(t).Address,
	} {
		t.Setenv(name, value)
	}
	return home
}

// The title would do harm, or show otherwise, if anything took it for more than text.
const title = `--help "$(id)" <b>專案`

// answer waits for the dialog that ask opens, and then calls act until it is answered.
func answer(t *testing.T, ask func() (string, error), act func()) (path string, err error) {
	t.Helper()
	answered := make(chan struct{})
	go func() { path, err = ask(); close(answered) }()
	for deadline := time.After(time.Minute); ; {
		select {
		case <-answered:
			return path, err
		case <-deadline:
			t.Fatal("the dialog was not answered")
		case <-time.After(500 * time.Millisecond):
			if name, _ := xdotool("search", "--onlyvisible", "--name", "help", "windowfocus", "getwindowname"); name == title+"\n" {
				act()
			}
		}
	}
}

func xdotool(arguments ...string) (string, error) {
	output, err := exec.Command("xdotool", arguments...).Output()
	return string(output), err
}

func copyAs(t *testing.T, kind string, content []byte) {
	copier := exec.Command("xclip", "-selection", "clipboard", "-target", kind) // it ends with the display
	copier.Stdin = bytes.NewReader(content)
	check.OK(t, copier.Run())
	wait := fmt.Sprintf("until [ $(xclip -out -selection clipboard -target %s | wc -c) = %d ]; do sleep 0.1; done", kind, len(content))
	check.OK(t, exec.Command("timeout", "60", "sh", "-c", wait).Run())
}

func testPickers(t *testing.T, home string) {
	dir := filepath.Join(home, "c++ 100%")
	check.Write(t, dir, "a.png", "")
	press := func(key string) func() { return func() { _, _ = xdotool("key", key) } } // answer tries again
	enter := func(path string) func() {
		copyAs(t, "UTF8_STRING", []byte(path)) // typing would race with the dialog's completion
		return func() {
			_, _ = xdotool("key", "alt+Home", "sleep", "0.3", "key", "ctrl+l", "ctrl+a", "ctrl+v", "sleep", "0.5", "key", "Return")
		}
	}
	pickFolder := func() (string, error) { return PickFolder(t.Context(), title) }

	path, err := answer(t, pickFolder, enter(dir))
	check.Equal(t, "folder", fmt.Sprint(path, err), dir+"<nil>")
	path, err = answer(t, func() (string, error) { return PickFile(t.Context(), title, ".png") }, enter(dir+"/a.png"))
	check.Equal(t, "file", fmt.Sprint(path, err), dir+"/a.png<nil>")
	path, err = answer(t, func() (string, error) { return PickSavePath(t.Context(), title, "-a/b $c.md") }, press("Return"))
	check.Equal(t, "new file", fmt.Sprint(filepath.Base(path), err), "-a-b $c.md<nil>")
	path, err = answer(t, pickFolder, press("Escape"))
	check.Equal(t, "cancelled", fmt.Sprint(path, err), "<nil>")

	ctx, cancel := context.WithCancel(t.Context())
	_, err = answer(t, func() (string, error) { return PickFolder(ctx, title) }, cancel)
	check.Equal(t, "error once the context ends", err, context.Canceled)
	check.OK(t, exec.Command("timeout", "20", "sh", "-c", "while xdotool search --onlyvisible --name help; do sleep 0.1; done").Run())
}

func TestZenityPicks(t *testing.T) { testPickers(t, newSession(t)) }

func TestThePortalPicks(t *testing.T) {
	home := newSession(t)
	check.Write(t, home, ".config/xdg-desktop-portal/portals.conf", "[preferred]\ndefault=none\norg.freedesktop.impl.portal.FileChooser=gtk\n")
	// Without the document portal, which would mount a file system.
	check.Write(t, home, "dbus-1/services/org.freedesktop.portal.Documents.service", "[D-BUS Service]\nName=org.freedesktop.portal.Documents\nExec=/bin/false\n")
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", serve(t, "dbus-daemon", "--session", "--nofork", "--print-address"))
	// A busy machine may take longer to start it than a picker waits.
	check.OK(t, exec.Command("dbus-send", "--print-reply", "--dest="+portalName, "/", "org.freedesktop.DBus.Peer.Ping").Run())
	programs := t.TempDir()
	for _, name := range []string{"xdotool", "xclip", "timeout", "sh", "sleep", "wc"} { // and no zenity to fall back on
		path, err := exec.LookPath(name)
		check.OK(t, errors.Join(err, os.Symlink(path, filepath.Join(programs, name))))
	}
	t.Setenv("PATH", programs)
	testPickers(t, home)
}

func TestABareSystemSaysSo(t *testing.T) {
	t.Setenv("PATH", newSession(t))
	_, err := PickFolder(t.Context(), title)
	check.Equal(t, "unavailable", errors.Is(err, ErrUnavailable), true)
	_, err = ClipboardImage(t.Context())
	check.Contains(t, fmt.Sprint(err), "the package xclip")
	t.Setenv("WAYLAND_DISPLAY", "wayland-0")
	_, err = ClipboardImage(t.Context())
	check.Contains(t, fmt.Sprint(err), "the package wl-clipboard")
}

func TestClipboardImage(t *testing.T) {
	newSession(t)
	paste := func(kind string, content []byte) ([]byte, error) {
		copyAs(t, kind, content)
		return ClipboardImage(t.Context())
	}
	image, err := ClipboardImage(t.Context())
	check.Equal(t, "from an empty clipboard", fmt.Sprint(image == nil, err), "true <nil>")
	image, err = paste("UTF8_STRING", []byte("image/png"))
	check.Equal(t, "from text", fmt.Sprint(image == nil, err), "true <nil>")
	image, err = paste("image/png", assets.Icon)
	check.OK(t, err)
	check.Equal(t, "the same image", bytes.Equal(image, assets.Icon), true)
	_, err = paste("image/png", []byte("words"))
	check.Contains(t, fmt.Sprint(err), "not the PNG")
	_, err = paste("image/png", make([]byte, maxOutputBytes+1))
	check.Contains(t, fmt.Sprint(err), "larger than 32 MiB")
}
