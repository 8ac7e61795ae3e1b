// Package fence follows Markdown's code blocks line by line, for those who cut a text or close it.
package fence

import "strings"

// After returns the marks of the code block that is open after a line, given those before it.
// They are "" outside a block. An indented fence counts only if the caller trims its line.
func After(open, line string) string {
	rest := strings.TrimLeft(line, "`~")
	switch marks := line[:len(line)-len(rest)]; {
	case open == "" && len(marks) >= 3 && !strings.Contains(rest, "`"):
		return marks
	case strings.HasPrefix(marks, open) && strings.TrimSpace(rest) == "":
		return ""
	}
	return open
}
