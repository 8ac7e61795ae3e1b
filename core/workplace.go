package core

import (
	"os"
	"slices"
	"sync"

	"muster/core/tools"
)

// maxIdleWorkplaces is more conversations than anybody switches between. One that comes back
// later is as after a restart: its agent reads a file again before replacing it.
const maxIdleWorkplaces = 32

// workplace is what a conversation keeps from turn to turn.
type workplace struct {
	conversationID string
	// turns counts those that are using it.
	turns int
	// seen is what the user's own agent has read.
	seen tools.Seen

	mu   sync.Mutex
	temp string
}

// tempDir is made when a sandboxed command first needs it.
func (w *workplace) tempDir() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.temp == "" {
		w.temp, _ = os.MkdirTemp("", "muster-sandbox") // without one, each command gets its own
	}
	return w.temp
}

// workplaces are those in use and the latest of the others.
type workplaces struct {
	mu          sync.Mutex
	latestFirst []*workplace
}

func (w *workplaces) enter(conversationID string) *workplace {
	w.mu.Lock()
	defer w.mu.Unlock()
	place := &workplace{conversationID: conversationID}
	if i := slices.IndexFunc(w.latestFirst, func(known *workplace) bool { return known.conversationID == conversationID }); i >= 0 {
		place = w.latestFirst[i]
		w.latestFirst = slices.Delete(w.latestFirst, i, i+1)
	}
	place.turns++
	w.latestFirst = slices.Insert(w.latestFirst, 0, place)
	return place
}

func (w *workplaces) leave(place *workplace) {
	w.mu.Lock()
	place.turns--
	w.mu.Unlock()
	w.keep(maxIdleWorkplaces)
}

// keep drops all idle ones but so many.
func (w *workplaces) keep(idle int) {
	var kept, dropped []*workplace
	w.mu.Lock()
	for _, place := range w.latestFirst {
		if place.turns == 0 {
			idle--
		}
		if place.turns == 0 && idle < 0 {
			dropped = append(dropped, place)
		} else {
			kept = append(kept, place)
		}
	}
	w.latestFirst = kept
	w.mu.Unlock()
	for _, place := range dropped {
		_ = os.RemoveAll(place.temp) // the system clears what is left
	}
}
