package ui

// #cgo LDFLAGS: -lX11
// #include <X11/Xlib.h>
import "C"

import (
	"errors"
	"fmt"
	"os"
)

// checkDisplay comes before Fyne, which panics without one. The connection is left open,
// because an X server resets when its last client leaves.
func checkDisplay() error {
	const instead = "or work without a window: muster run \"your request\""
	name := os.Getenv("DISPLAY")
	if name == "" {
		return errors.New("there is no display to open a window on, as DISPLAY is not set. Start Muster from a desktop, " + instead)
	}
	C.XInitThreads()
	if C.XOpenDisplay(nil) == nil {
		return fmt.Errorf("the display %q does not answer. Correct DISPLAY, %s", name, instead)
	}
	return nil
}
