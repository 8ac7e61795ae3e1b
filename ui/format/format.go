// Package format puts figures and states into the same words for the window and the terminal.
package format

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"

	"muster/core"
	"muster/core/permit"
)

// Count is a number with its noun, such as "1 tool" or "2 tools".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Compact is a number in at most five characters, such as 14.1k.
func Compact(n int64) string {
	switch value := float64(n); {
	case n < 1000:
		return strconv.FormatInt(n, 10)
	case n < 99_950:
		return fmt.Sprintf("%.1fk", value/1e3)
	case n < 999_500:
		return fmt.Sprintf("%.0fk", value/1e3)
	default:
		return fmt.Sprintf("%.1fM", value/1e6)
	}
}

// TokenCount is all of a usage's tokens, marked with ~ if some are estimated.
func TokenCount(usage core.Usage) string {
	if usage.Estimated > 0 {
		return "~" + Compact(usage.Sum())
	}
	return Compact(usage.Sum())
}

// Tokens is TokenCount with its unit.
func Tokens(usage core.Usage) string { return TokenCount(usage) + " tokens" }

// Cost never shows an unknown price as nothing.
func Cost(usage core.Usage) string {
	cost := fmt.Sprintf("$%.2f", usage.Cost.Dollars())
	if usage.Cost > 0 && usage.Cost.Dollars() < 0.1 {
		cost = fmt.Sprintf("$%.4f", max(usage.Cost.Dollars(), 0.0001))
	}
	switch usage.Unpriced {
	case 0:
		return cost
	case usage.Requests:
		return "cost unknown (" + Count(usage.Unpriced, "unpriced request") + ")"
	}
	return cost + " + " + Count(usage.Unpriced, "unpriced request")
}

// Duration is precise to about three digits.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(d.Milliseconds(), 0))
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Truncate(100*time.Millisecond).Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d m %d s", int(d.Minutes()), int(d.Seconds())%60)
	}
	return fmt.Sprintf("%d h %d m", int(d.Hours()), int(d.Minutes())%60)
}

// Seconds is a duration for a clock that is being watched.
func Seconds(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%d s", max(int(d.Round(time.Second).Seconds()), 1))
	}
	return Duration(d)
}

// Join separates the parts that are not empty.
func Join(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, " · ")
}

// Sentence capitalises an error's text.
func Sentence(text string) string {
	if first, _, _ := strings.Cut(text, " "); strings.ContainsFunc(first, func(r rune) bool { return r < 'a' || r > 'z' }) || text == "" {
		return text // a path or a model's name
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// Path shortens the user's home folder to ~.
func Path(path string) string {
	if home, err := os.UserHomeDir(); err == nil && len(home) > 1 && permit.Within(home, path) {
		return filepath.Join("~", path[len(home):])
	}
	return path
}

// IsInvisible is true of the characters with which a model could make text look like other text.
func IsInvisible(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r)
}

// Visible spells out the invisible characters.
func Visible(text string) string {
	if !strings.ContainsFunc(text, IsInvisible) {
		return text
	}
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if IsInvisible(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// OneLine makes a text fit to stand in a row.
func OneLine(text string) string { return strings.Join(strings.Fields(Visible(text)), " ") }
