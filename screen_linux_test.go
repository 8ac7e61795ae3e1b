package main

import (
	"bufio"
	"bytes"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"muster/ui/screentest"

	"github.com/godbus/dbus/v5"
)

// The parts of the window, at its first size.
var (
	whole  = image.Rect(0, 0, 1360, 820)
	left   = image.Rect(0, 0, 220, 820)
	middle = image.Rect(220, 0, 990, 820)
	body   = image.Rect(220, 0, 1360, 820)
	right  = image.Rect(990, 0, 1360, 820)
)

// screen is an X server of the test's own. Tests read it as a user does, by text recognition,
// and click on the words that they find.
type screen struct {
	user
	screentest.Display
	app *exec.Cmd
	log bytes.Buffer
	// env is added to the window's environment.
	env []string
}

func newScreen(u user) *screen { return &screen{user: u, Display: screentest.Start(u)} }

// launch starts Muster and gives it the keyboard, as a window manager would.
func (s *screen) launch(args ...string) {
	s.Helper()
	app := s.command(args...)
	app.Env = append(app.Env, "DISPLAY="+s.Address, "FYNE_THEME=dark", "FYNE_SCALE=1")
	app.Env = append(app.Env, s.env...)
	s.app, app.Stderr = app, &s.log
	s.check(app.Start())
	s.Cleanup(func() {
		if app.ProcessState == nil {
			s.save(s.Name() + "-at-the-end")
			_ = app.Process.Kill() // it may have crashed
			_ = app.Wait()
			s.Errorf("the window was left open\n%s", s.log.String())
		}
	})
	s.run("xdotool", "search", "--sync", "--onlyvisible", "--name", "^Muster$", "windowmove", "0", "0", "windowfocus", "--sync")
}

// quit fails on a data race too, which changes the exit code.
func (s *screen) quit() {
	s.Helper()
	s.check(s.app.Process.Signal(syscall.SIGTERM))
	if err := s.app.Wait(); err != nil || s.log.Len() > 0 {
		s.Fatalf("quit: %v\n%s", err, s.log.String())
	}
}

func (s *screen) run(program string, args ...string) string {
	s.Helper()
	command := exec.Command("timeout", append([]string{"60", program}, args...)...)
	command.Env = []string{"DISPLAY=" + s.Address, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}
	output, err := command.Output()
	if err != nil {
		s.Fatalf("%s %v: %v", program, args, err)
	}
	return string(output)
}

func (s *screen) press(keys ...string) {
	s.Helper()
	s.run("xdotool", append([]string{"key"}, keys...)...)
}

func (s *screen) typeText(text string) {
	s.Helper()
	s.run("xdotool", "type", "--delay", "15", "--", strings.ReplaceAll(text, "\n", "\r")) // xdotool's \n is not Enter
}

func (s *screen) clickAt(at image.Point) {
	s.Helper()
	s.run("xdotool", "mousemove", strconv.Itoa(at.X), strconv.Itoa(at.Y), "sleep", "0.2", "click", "1", "sleep", "0.2")
}

// save keeps a screenshot in the folder that SCREENSHOTS names, if it is set.
func (s *screen) save(name string) {
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		var encoded bytes.Buffer
		s.check(png.Encode(&encoded, s.Picture(s.T, whole)))
		s.check(os.WriteFile(filepath.Join(dir, name+".png"), encoded.Bytes(), 0o600))
	}
}

// see waits until all the texts are in the area at once, and none of those that start with "!".
// It returns where the first one begins.
func (s *screen) see(area image.Rectangle, texts ...string) image.Point {
	s.Helper()
	for deadline := time.Now().Add(40 * time.Second); ; {
		r := s.readArea(area)
		wrong := slices.IndexFunc(texts, func(text string) bool {
			_, found := r.find(text)
			return found == strings.HasPrefix(text, "!")
		})
		if at, found := r.find(texts[0]); wrong < 0 && (!found || s.stillShows(r, at)) {
			return at
		}
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain for %q; the screen reads %s", texts[max(wrong, 0)], string(r.letters))
		}
	}
}

func (s *screen) click(area image.Rectangle, text string) { s.Helper(); s.clickAt(s.see(area, text)) }

// copyAll returns the transcript's exact text, by way of the clipboard.
func (s *screen) copyAll() string {
	s.Helper()
	s.clickAt(image.Pt(middle.Min.X+10, 300))
	s.press("ctrl+a", "ctrl+c")
	return s.clipboard()
}

func (s *screen) clipboard() string {
	s.Helper()
	return s.run("sh", "-c", "until xclip -out -selection clipboard 2>/dev/null; do sleep 0.1; done")
}

// paste presses Ctrl+V with a file on the clipboard.
func (s *screen) paste(kind, content string) {
	s.Helper()
	s.write("clipboard", content)
	s.run("sh", "-c", `xclip -selection clipboard -target "$0" "$1" >/dev/null 2>&1; until xclip -out -selection clipboard -target "$0" 2>/dev/null | cmp -s - "$1"; do sleep 0.1; done`,
		kind, filepath.Join(s.home, "clipboard"))
	s.press("ctrl+v")
}

// withoutSystemPickers leaves the window to ask for paths itself. Package desktop tests the system's own.
func (s *screen) withoutSystemPickers() {
	dir := s.TempDir()
	xclip, err := exec.LookPath("xclip")
	s.check(err)
	s.check(os.Symlink(xclip, filepath.Join(dir, "xclip")))
	s.env = append(s.env, "PATH="+dir)
}

// withNotifications gives the window a session bus, and returns what it shows there.
func (s *screen) withNotifications() <-chan string {
	daemon := exec.CommandContext(s.Context(), "dbus-daemon", "--config-file", filepath.Join(s.home, "bus.conf"), "--nofork", "--print-address")
	// With no folder of services, so that nothing is started on it.
	s.write("bus.conf", `<busconfig><listen>unix:tmpdir=/tmp</listen><policy context="default">
		<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`)
	output, err := daemon.StdoutPipe()
	s.check(err)
	s.check(daemon.Start())
	s.Cleanup(func() { _ = daemon.Wait() }) // the test's end has killed it
	address, err := bufio.NewReader(output).ReadString('\n')
	s.check(err)
	s.env = append(s.env, "DBUS_SESSION_BUS_ADDRESS="+strings.TrimSpace(address))
	bus, err := dbus.Connect(strings.TrimSpace(address), dbus.WithContext(s.Context()))
	s.check(err)
	const service = "org.freedesktop.Notifications"
	notices := make(chan string, 10)
	s.check(bus.ExportMethodTable(map[string]any{"Notify": func(_ string, _ uint32, _, title, text string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
		notices <- title + ": " + text
		return 1, nil
	}}, "/org/freedesktop/Notifications", service))
	_, err = bus.RequestName(service, 0)
	s.check(err)
	return notices
}
