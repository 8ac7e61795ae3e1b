// Package words translates what the window says. The English text is the key, and stands where a
// translation has none. Until Use is called, as in the terminal, everything is English.
package words

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/text/language"

	"muster/assets"
)

// Language is one that the window speaks.
type Language struct{ Code, Name string }

// Languages has English first.
var Languages = []Language{{"en", "English"}, {"zh-TW", "繁體中文"}, {"zh-CN", "简体中文"}}

// Closest returns the code of the language for a system's locale.
func Closest(locale string) string {
	tag := language.Make(locale)
	if base, _ := tag.Base(); base.String() != "zh" {
		return "en"
	}
	if script, _ := tag.Script(); script.String() == "Hant" {
		return "zh-TW"
	}
	return "zh-CN"
}

// Catalog is a file in assets/translations.
type Catalog struct {
	// Window has the window's own texts.
	Window map[string]string
	// Messages has the engine's, which arrive with their values filled in. A translation takes those as strings.
	Messages map[string]string

	patterns func() []pattern
}

type pattern struct {
	*regexp.Regexp
	translation string
}

var current atomic.Pointer[Catalog]

// Use switches to a language.
func Use(code string) {
	catalog := &Catalog{}
	if content, err := assets.Translations.ReadFile("translations/" + code + ".json"); err == nil {
		_ = json.Unmarshal(content, catalog) // a test reads them all
	}
	catalog.patterns = sync.OnceValue(catalog.compile)
	current.Store(catalog)
}

// T translates a text.
func T(text string) string {
	if catalog := current.Load(); catalog != nil {
		return cmp.Or(catalog.Window[text], text)
	}
	return text
}

// F translates a format, and fills it in.
func F(format string, values ...any) string { return fmt.Sprintf(T(format), values...) }

// Number is a whole number in groups of three digits.
func Number(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// Count is a number with its noun, such as "1 tool" or "2 tools".
func Count[N int | int64](n N, noun string) string {
	format := "%d " + noun
	if n != 1 && T(format) == format {
		format += "s"
	}
	return strings.Replace(F(format, n), fmt.Sprint(n), Number(int64(n)), 1)
}

// Verbs finds the places for values in a format.
func Verbs() *regexp.Regexp { return regexp.MustCompile(`%(\[\d\])?[.\d]*[a-z]`) }

func (c *Catalog) compile() (patterns []pattern) {
	verbs := Verbs()
	for format, translation := range c.Messages {
		parts := verbs.Split(format, -1)
		for i := range parts {
			parts[i] = regexp.QuoteMeta(parts[i])
		}
		patterns = append(patterns, pattern{regexp.MustCompile(`(?s)^` + strings.Join(parts, `(.+)`) + `$`), translation})
	}
	slices.SortFunc(patterns, func(a, b pattern) int { return cmp.Compare(len(b.String()), len(a.String())) })
	return patterns
}

// Message translates an error or a notice of the engine's, and those inside it. They are stored and
// shown to models in English.
func Message(text string) string {
	const longest = 2000
	catalog := current.Load()
	if catalog == nil || len(text) > longest {
		return text
	}
	for _, p := range catalog.patterns() {
		if match := p.FindStringSubmatch(text); match != nil {
			var values []any
			for _, value := range match[1:] {
				values = append(values, Message(value))
			}
			return fmt.Sprintf(p.translation, values...)
		}
	}
	return text
}
