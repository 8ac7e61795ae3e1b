package projects

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// Folders are what the picker offers.
type Folders struct {
	Recent, Found []string
	// Fresh, if set, is a folder that is made when it is picked.
	Fresh string
}

// Suggest adds, for somebody with few recent folders, the git repositories in the usual places.
// It reads folders, so call it off the UI thread. It keeps out of those that macOS would ask about.
func Suggest(recent []string) Folders {
	const most = 6
	folders := Folders{Recent: recent}
	home, err := os.UserHomeDir()
	if err != nil || len(recent) >= most {
		return folders
	}
	used := map[string]int64{}
	for _, usual := range []string{".", "code", "Code", "src", "dev", "work", "git", "repos", "projects", "Projects", "Developer", "source/repos"} {
		entries, _ := os.ReadDir(filepath.Join(home, usual)) // most do not exist
		for _, entry := range entries[:min(len(entries), 500)] {
			if name := entry.Name(); name[0] == '.' || slices.Contains([]string{"Desktop", "Documents", "Downloads"}, name) {
				continue
			}
			dir, _ := filepath.EvalSymlinks(filepath.Join(home, usual, entry.Name())) // without it, the next step fails
			if git, err := os.Stat(filepath.Join(dir, ".git")); err == nil && dir != "" && used[dir] == 0 && !slices.Contains(recent, dir) {
				folders.Found, used[dir] = append(folders.Found, dir), git.ModTime().UnixNano()
			}
		}
	}
	slices.SortFunc(folders.Found, func(a, b string) int { return cmp.Compare(used[b], used[a]) })
	if folders.Found = folders.Found[:min(len(folders.Found), most)]; len(recent) == 0 {
		folders.Fresh = filepath.Join(home, "muster-playground")
	}
	return folders
}
