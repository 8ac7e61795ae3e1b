// Package crash keeps a bug in one piece of work from ending the app.
package crash

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// Survive turns a panic into an error that names its place in Muster's code.
// It must be deferred, and covers only its own goroutine.
func Survive(who string, err *error) {
	fault := recover()
	if fault == nil {
		return
	}
	var callers [32]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	frame, more := frames.Next()
	for more && !strings.HasPrefix(frame.Function, "muster/") {
		frame, more = frames.Next()
	}
	*err = fmt.Errorf("%s crashed in %s:%d: %v. This is a bug in Muster", who, path.Base(frame.File), frame.Line, fault)
}
