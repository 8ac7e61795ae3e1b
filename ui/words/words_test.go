package words

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"muster/assets"
	"muster/core/check"
)

// said finds every text that the window has translated.
func said(t *testing.T) map[string]bool {
	texts := map[string]bool{}
	check.OK(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		for node := range ast.Preorder(file) {
			call, _ := node.(*ast.CallExpr)
			if call == nil {
				continue
			}
			if function, _ := call.Fun.(*ast.SelectorExpr); function != nil && fmt.Sprint(function.X) == "words" {
				if prefix, translates := map[string]string{"T": "", "F": "", "Count": "%d "}[function.Sel.Name]; translates {
					text, _ := strconv.Unquote(call.Args[len(prefix)/3].(*ast.BasicLit).Value)
					texts[prefix+text] = true
				}
			}
		}
		return err
	}))
	return texts
}

// engineSource has the engine's code and built-in definitions.
func engineSource(t *testing.T) string {
	var all strings.Builder
	// The engine puts these together from single words.
	all.WriteString("mode read-only, mode ask, mode auto, mode all, there is no agent, there is no primary agent, there is no subagent")
	for _, dir := range []string{"../../core", "../../store", "../../assets/agents", "../../assets/workflows", ".."} {
		check.OK(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.HasSuffix(path, "_test.go") {
				content, _ := os.ReadFile(path)
				all.Write(content)
			}
			return err
		}))
	}
	return strings.ReplaceAll(all.String(), `\"`, `"`)
}

func TestEveryTextHasATranslationThatTakesItsValues(t *testing.T) {
	texts, source := said(t), engineSource(t)
	for _, language := range Languages[1:] {
		content, err := assets.Translations.ReadFile("translations/" + language.Code + ".json")
		check.OK(t, err)
		var catalog Catalog
		check.OK(t, json.Unmarshal(content, &catalog))
		for text := range texts {
			if catalog.Window[text] == "" {
				t.Errorf("%s lacks %q", language.Code, text)
			}
		}
		for text, translation := range catalog.Window {
			check.Equal(t, "the window says "+text, texts[text], true)
			checkValues(t, text, translation, func(verb byte) any {
				return map[byte]any{'d': 1, 'o': 1, 'f': 1.0, 'g': 1.0, 's': "", 'q': "", 'v': ""}[verb]
			})
		}
		for text, translation := range catalog.Messages {
			for _, part := range Verbs().Split(text, -1) {
				check.Equal(t, "the engine says "+part, strings.Contains(source, strings.Trim(part, " .:()")), true)
			}
			checkValues(t, text, translation, func(byte) any { return "" })
		}
	}
}

func checkValues(t *testing.T, text, translation string, sample func(verb byte) any) {
	var values []any
	for _, verb := range Verbs().FindAllString(strings.ReplaceAll(text, "%%", ""), -1) {
		values = append(values, sample(verb[len(verb)-1]))
	}
	if filled := fmt.Sprintf(translation, values...); strings.Contains(filled, "%!") {
		t.Errorf("%q does not take the values of %q: %s", translation, text, filled)
	}
}

func TestLocalesFindTheirLanguage(t *testing.T) {
	for locale, want := range map[string]string{
		"zh-TW": "zh-TW", "zh_HK": "zh-TW", "zh-Hant-CN": "zh-TW", "zh-MO": "zh-TW", "zh": "zh-CN", "zh-SG": "zh-CN", "zh-CN-Hans": "zh-CN", "ja-JP": "en", "C": "en", "": "en",
	} {
		check.Equal(t, locale, Closest(locale), want)
	}
}

func TestAnErrorInsideAnErrorIsTranslated(t *testing.T) {
	Use("zh-TW")
	defer Use("en")
	check.Equal(t, "nested", Message("explorer#1 did not finish: stopped by the user"), "explorer#1 未完成：已由使用者停止")
	check.Equal(t, "unknown", Message("100% novel"), "100% novel")
	check.Equal(t, "counted", Count(2, "tool"), "2 個工具")
}
