package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"muster/core/permit"
)

// Home is where Muster keeps the user's own files.
type Home struct {
	ConfigDir string
	DataDir   string
}

// FindHome honours MUSTER_HOME, and otherwise uses the platform's folders.
func FindHome() (Home, error) {
	if dir := os.Getenv("MUSTER_HOME"); dir != "" {
		dir, err := filepath.Abs(permit.ExpandHome(dir))
		return Home{ConfigDir: dir, DataDir: dir}, err
	}
	configRoot, err := os.UserConfigDir()
	if err != nil {
		return Home{}, fmt.Errorf("no folder for Muster's files (%w). Set MUSTER_HOME", err)
	}
	var dataRoot string
	switch runtime.GOOS {
	case "darwin":
		dataRoot = configRoot
	case "windows":
		dataRoot = cmp.Or(os.Getenv("LocalAppData"), configRoot)
	default:
		dataRoot = cmp.Or(os.Getenv("XDG_DATA_HOME"), permit.ExpandHome("~/.local/share"))
	}
	return Home{ConfigDir: filepath.Join(configRoot, "muster"), DataDir: filepath.Join(dataRoot, "muster")}, nil
}

// SettingsFile is the user's config.toml.
func (h Home) SettingsFile() string { return filepath.Join(h.ConfigDir, "config.toml") }

// Database is the SQLite file.
func (h Home) Database() string { return filepath.Join(h.DataDir, "muster.db") }

// AgentsDir holds the user's own agents.
func (h Home) AgentsDir() string { return filepath.Join(h.ConfigDir, "agents") }

// ResolveProject returns a readable folder's real path, which is the project's identity.
func ResolveProject(dir string) (string, error) {
	absolute, err := filepath.Abs(permit.ExpandHome(strings.TrimSpace(dir)))
	if err != nil {
		return "", err
	}
	info, err := os.Stat(absolute)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("the folder %s does not exist. Check the path, or pick another folder", absolute)
	case err == nil && !info.IsDir():
		return "", fmt.Errorf("%s is a file. Pick the folder that holds the project", absolute)
	case err == nil:
		err = checkReadable(absolute)
	}
	if err != nil {
		return "", fmt.Errorf("the folder %s cannot be read (%w). Change its permissions, or pick another folder", absolute, errors.Unwrap(err))
	}
	return filepath.EvalSymlinks(absolute)
}

func checkReadable(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if _, err := folder.ReadDir(1); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
