package files

import (
	"io/fs"
	"os"
)

const newFileMode fs.FileMode = 0o666

// Windows' file information has neither a count of hard links nor an owner.

func hasOtherNames(fs.FileInfo) bool { return false }

func copyOwner(*os.File, fs.FileInfo) {}
