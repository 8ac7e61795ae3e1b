//go:build unix

package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"muster/core/check"
)

func TestSaveKeepsALinkAndTheMode(t *testing.T) {
	dir := check.Dir(t)
	link, target := filepath.Join(dir, "config.toml"), filepath.Join(dir, "dotfiles/muster.toml")
	check.Write(t, dir, "dotfiles/muster.toml", "think = true\n")
	check.OK(t, os.Chmod(target, 0o640))
	check.OK(t, os.Symlink("dotfiles/muster.toml", link))
	check.OK(t, Save(link, set("think", false)))
	check.Equal(t, "the link's target", check.Read(dir, "dotfiles/muster.toml"), "think = false\n")
	info, err := os.Stat(target)
	check.OK(t, err)
	check.Equal(t, "mode", info.Mode(), 0o640)
}

func TestOnlySmallRegularFilesAreSettings(t *testing.T) {
	dir := check.Dir(t)
	check.OK(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	check.OK(t, os.Symlink("/dev/zero", filepath.Join(dir, "device")))
	check.Write(t, dir, "large", strings.Repeat("#", maxSettingsBytes+1))
	for name, says := range map[string]string{"pipe": "not a regular file", "device": "not a regular file", "large": "1 MiB"} {
		file := filepath.Join(dir, name)
		_, err := Load(file)
		check.Contains(t, fmt.Sprint(err), file, says)
		check.Contains(t, fmt.Sprint(Save(file, set("think", true))), file, says)
	}
}
