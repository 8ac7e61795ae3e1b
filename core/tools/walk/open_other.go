//go:build !unix

package walk

import "os"

// File is open for reading.
type File = *os.File

// Open opens a file that a walk has found.
func Open(path string) (File, error) { return os.Open(path) }
