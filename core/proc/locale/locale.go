// Package locale keeps Fyne from logging an error at start-up under the C locale.
//
// It must import little more than os: Go initialises a package once its imports are done,
// and this one has to come before Fyne.
package locale

import "os"

// Variable is the one environment variable that this package may set.
const Variable = "LANGUAGE"

// Changed reports that Variable is ours and not the user's, so child processes should not get it.
var Changed = standIn()

func standIn() bool {
	if os.Getenv(Variable) != "" {
		return false
	}
	for _, name := range []string{"LC_ALL", "LC_MESSAGES", "LANG"} {
		value := os.Getenv(name)
		if value == "C" || value == "POSIX" || len(value) > 1 && value[:2] == "C." {
			break
		}
		if value != "" {
			return false
		}
	}
	return os.Setenv(Variable, "en") == nil
}
