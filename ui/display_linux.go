package ui

/*
#cgo CFLAGS: -D_GNU_SOURCE
#cgo LDFLAGS: -lX11 -ldl
#include <dlfcn.h>
#include <X11/Xlib.h>

// GLFW reports a key even when the input method has used it, so Enter would send a message in the
// middle of a word. The linker gives GLFW this function in place of Xlib's. It turns such a press
// into an event of no known type; a key that the input method does not want comes back as a new event.
Bool XFilterEvent(XEvent *event, Window window) {
	static __typeof__(XFilterEvent) *xlibs;
	if (xlibs == NULL) {
		xlibs = dlsym(RTLD_NEXT, "XFilterEvent");
	}
	if (!xlibs(event, window)) {
		return False;
	}
	if (event->type == KeyPress) {
		event->type = 0;
	}
	return True;
}
*/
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
