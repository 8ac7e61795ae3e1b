package tools

import (
	"crypto/sha256"
	"slices"
	"sync"
)

// Seen remembers what one agent has read, so that it cannot overwrite text it never saw.
// The zero value is ready to use.
type Seen struct {
	mu    sync.Mutex
	files map[string]reading
}

type reading struct {
	version [sha256.Size]byte
	// lines is true for each line that was shown, and empty when all are known.
	lines []bool
}

func (s *Seen) noteRead(path string, content []byte, shown []int, total int) {
	version := sha256.Sum256(content)
	s.update(path, func(r reading) reading {
		if r.version != version {
			r = reading{version: version, lines: make([]bool, total)}
		}
		for _, number := range shown {
			if len(r.lines) > 0 {
				r.lines[number-1] = true
			}
		}
		return r
	})
}

func (s *Seen) noteKnown(path string, content []byte) {
	s.update(path, func(reading) reading { return reading{version: sha256.Sum256(content)} })
}

func (s *Seen) update(path string, change func(reading) reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files == nil {
		s.files = map[string]reading{}
	}
	s.files[path] = change(s.files[path])
}

// of reports whether the agent has opened the file at all, and whether it knows all of this content.
func (s *Seen) of(path string, content []byte) (opened, whole bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, opened := s.files[path]
	return opened, r.version == sha256.Sum256(content) && !slices.Contains(r.lines, false)
}
