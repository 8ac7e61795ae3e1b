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
	"muster/ui/words"
)

// If picks one of two labels, colours or sizes.
func If[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// Bytes is the size of a file or a download.
func Bytes(n int64) string {
	switch value := float64(n); {
	case n < 1e6:
		return fmt.Sprintf("%.0f kB", max(value/1e3, 1))
	case n < 1e9:
		return fmt.Sprintf("%.0f MB", value/1e6)
	default:
		return fmt.Sprintf("%.1f GB", value/1e9)
	}
}

// Percent is a part of a whole that is not zero.
func Percent(part, whole int64) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(whole))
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
	case n < 99_950_000:
		return fmt.Sprintf("%.1fM", value/1e6)
	case n < 999_500_000:
		return fmt.Sprintf("%.0fM", value/1e6)
	default:
		return fmt.Sprintf("%.1fB", value/1e9)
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
func Tokens(usage core.Usage) string { return words.F("%s tokens", TokenCount(usage)) }

// Dollars shows small sums with more digits.
func Dollars(money core.Money) string {
	if money > 0 && money.Dollars() < 0.1 {
		return fmt.Sprintf("$%.4f", max(money.Dollars(), 0.0001))
	}
	return fmt.Sprintf("$%.2f", money.Dollars())
}

// Cost never shows an unknown price as nothing.
func Cost(usage core.Usage) string {
	switch unpriced := words.Count(usage.Unpriced, "unpriced request"); usage.Unpriced {
	case 0:
		return ShortCost(usage)
	case usage.Requests:
		return words.F("cost unknown (%s)", unpriced)
	default:
		return Dollars(usage.Cost) + " + " + unpriced
	}
}

// ShortCost is Cost for a column, where a question mark stands for what is unpriced.
func ShortCost(usage core.Usage) string {
	switch {
	case usage.Requests > 0 && usage.Local == usage.Requests:
		return words.T("local")
	case usage.Unpriced == 0:
		return Dollars(usage.Cost)
	case usage.Cost == 0:
		return words.T("unpriced")
	}
	return Dollars(usage.Cost) + " + ?"
}

// When is a time as briefly as its distance from now allows.
func When(t, now time.Time) string {
	switch day := t.Format(time.DateOnly); {
	case day == now.Format(time.DateOnly):
		return words.F("Today %s", t.Format("15:04"))
	case day == now.AddDate(0, 0, -1).Format(time.DateOnly):
		return words.T("Yesterday")
	}
	return Day(t, now)
}

// Day leaves out the year if it is this one.
func Day(t, now time.Time) string {
	if t.Year() == now.Year() {
		return t.Format(words.T("2 Jan"))
	}
	return t.Format(words.T("2 Jan 2006"))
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

// Explanation is an error's text as a whole sentence in the user's language.
func Explanation(text string) string { return Sentence(words.Message(text)) + words.T(".") }

// Path shortens the user's home folder to ~.
func Path(path string) string {
	if home, err := os.UserHomeDir(); err == nil && len(home) > 1 && permit.Within(home, path) {
		return filepath.Join("~", path[len(home):])
	}
	return path
}

// isInvisible is true of the characters with which a model could make text look like other text.
func isInvisible(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r)
}

// Visible spells out the invisible characters.
func Visible(text string) string {
	if !strings.ContainsFunc(text, isInvisible) {
		return text
	}
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if isInvisible(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// OneLine makes a text fit to stand in a row.
func OneLine(text string) string { return strings.Join(strings.Fields(Visible(text)), " ") }
