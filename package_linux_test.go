package main

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"muster/core/check"
	. "muster/core/llm/llmtest"
	"muster/core/proc"
)

func TestInstalledItStartsFromItsDesktopEntry(t *testing.T) {
	model := New(Script{"Why is the total": {Use(Task("explorer", "Find the rounding")), Say("Rounded twice, says the explorer.")}, "Find the rounding": {Say("Twice.")}})
	s := newScreen(newUser(t, model.Serve(t)))
	home := filepath.Join(s.home, `my "home" 100% $HOME \ 家`)
	check.Write(t, home, ".config/muster/config.toml", "model = \"scripted\"\n")
	env := []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
	script := func(action string) {
		command := exec.Command(".make/package.sh", action)
		command.Env = append([]string{"MUSTER_BINARY=" + binary}, env...)
		got := s.wait(command)
		check.Equal(t, action+": "+got.stderr, got.code, 0)
	}
	script("install")
	entry := filepath.Join(home, ".local/share/applications/app.muster.Muster.desktop")
	check.Equal(t, "faults in the entry", s.run("desktop-file-validate", entry), "")

	s.run("setxkbmap", "-option", "compose:caps") // a key that xdotool has to invent is gone before the app looks it up
	launcher := proc.Command(context.Background(), "gio", "launch", entry, s.project)
	launcher.Dir, launcher.Stderr = "/", os.Stderr
	launcher.Env = append([]string{
		"DISPLAY=" + s.Address, "OLLAMA_HOST=" + s.server, "FYNE_THEME=dark", "DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(s.home, "no-bus"),
	}, env...)
	s.check(launcher.Run())
	t.Cleanup(func() { proc.KillGroup(launcher) })
	window := strings.TrimSpace(s.run("xdotool", "search", "--sync", "--onlyvisible", "--name", "Muster"))
	s.run("xdotool", "windowmove", window, "0", "0", "windowfocus", "--sync", window)
	// The desktop ties a window to its icon by the class, which GLFW takes from the first title.
	class := strings.Split(s.run("xprop", "-id", window, "WM_CLASS"), `"`)[3]
	check.Contains(t, check.Read(entry, ""), "\nStartupWMClass="+class+"\n")

	s.see(whole, "What should we do")
	s.typeText("Why is the total")
	s.press("Multi_key", "Return") // Xlib's own input method uses this Enter, so it must not send
	s.typeText(" off?\n")
	s.see(whole, "says the explorer")
	check.Equal(t, "the prompt", model.Requests("Why is the total")[0].Messages[0].Text, "Why is the total off?")

	script("uninstall")
	var kept []string
	s.check(fs.WalkDir(os.DirFS(home), ".", func(name string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() {
			kept = append(kept, file.Name())
		}
		return nil // the app is still writing, so a file may go away
	}))
	check.Contains(t, strings.Join(kept, " "), "config.toml", "muster.db")
	installed := func(name string) bool { return name == "muster" || strings.HasPrefix(name, "app.muster.") }
	check.Equal(t, "an installed file is left", slices.ContainsFunc(kept, installed), false)
}
