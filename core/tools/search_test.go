package tools

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"muster/core/check"
	"muster/core/llm"
	"muster/core/permit"
	"muster/core/tools/files"
)

func TestFilesAsPeopleSaveThemReadTheSame(t *testing.T) {
	const clean = "first\n\nnaïve 中文\n"
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		check.OK(t, err)
		return encoded
	}
	for name, content := range map[string]string{
		"clean": clean, "BOM": "\uFEFF" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"no final break": strings.TrimSpace(clean), "UTF-16 LE": utf16(unicode.LittleEndian), "UTF-16 BE": utf16(unicode.BigEndian),
	} {
		b := newBench(t)
		b.write("f", content)
		check.Equal(t, name+" read", b.call("read_file", "path", "f"), "1\tfirst\n2\t\n3\tnaïve 中文\n")
		check.Equal(t, name+" search", b.call("grep_search", "pattern", "^first$|中文$"), "f:1:first\nf:3:naïve 中文\n")
	}
}

func TestALargeFileIsSearchedAcrossItsPieces(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	// The first match lies before, on and after the end of the first piece.
	for lead := 64<<10 - 12; lead <= 64<<10+2; lead++ {
		clean := strings.Repeat("x", lead-1) + "\nneedle\n" + strings.Repeat("y", 200<<10) + strings.Repeat("\nhay", 50_000) + "\nneedle"
		wide, err := utf16.String(clean)
		check.OK(t, err)
		b := newBench(t)
		for name, content := range map[string]string{
			"clean": clean, "BOM": "\uFEFF" + clean, "UTF-16": wide, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		} {
			b.write("f", content)
			check.Equal(t, fmt.Sprint(name, lead), b.call("grep_search", "pattern", "^needle$"), "f:2:needle\nf:50004:needle\n")
		}
	}
}

func TestAHugeFolderIsSearchedOnceOver(t *testing.T) {
	b := newBench(t)
	for i := range 700 {
		b.write(fmt.Sprint("f", i), "needle\n")
	}
	check.Contains(t, b.call("grep_search", "pattern", "needle"), "of 700 matching lines, in 700 files")
}

func TestALegacyEncodingIsNamed(t *testing.T) {
	b := newBench(t)
	b.write("f", "caf\xe9\n")
	check.Contains(t, b.call("read_file", "path", "f"), "1\tcaf\uFFFD\n", "not UTF-8")
	check.Contains(t, b.call("grep_search", "pattern", "café"), "No matches", "1 files are not UTF-8")
	check.Contains(t, b.call("grep_search", "pattern", "caf"), "f:1:caf\uFFFD\n", "not UTF-8")
}

func TestReadingIsPagedAndBounded(t *testing.T) {
	b := newBench(t)
	b.Budget = 1000
	b.write("long", strings.Repeat("中文的一行字\n", 1000))
	b.write("wide", strings.Repeat("x", 1<<20)+"\nend\n")
	b.write("empty", "")
	first := b.call("read_file", "path", "long")
	check.Contains(t, first, "[Lines 1-125 of 1000. For more, use offset 126.]")
	check.Equal(t, "within the budget", llm.EstimateTokens(first) <= b.Budget, true)
	check.Equal(t, "the end", b.call("read_file", "path", "long", "offset", 1000), "1000\t中文的一行字\n[Lines 1000-1000 of 1000.]\n")
	check.Contains(t, b.call("read_file", "path", "long", "offset", 1001), "past its last line, 1000")
	check.Contains(t, b.call("read_file", "path", "wide"), "[1046576 more characters on this line]\n2\tend")
	check.Contains(t, b.call("read_file", "path", "empty"), "is empty")
	check.Contains(t, b.call("grep_search", "pattern", "一行"), "of 1000 matching lines, in 1 files")
}

func TestSpecialFilesGetAShortAnswer(t *testing.T) {
	b := newBench(t)
	b.write("dir/binary", "needle\x00")
	b.write("huge", strings.Repeat("needle\n", 20_000))
	check.OK(t, os.Truncate(filepath.Join(b.Project, "huge"), files.MaxBytes+1))
	check.OK(t, exec.Command("mkfifo", filepath.Join(b.Project, "pipe")).Run())
	for path, says := range map[string]string{
		"dir/binary": "binary", "huge": "the limit is 32 MB", "pipe": "not a regular file", "/dev/zero": "not a regular file", "dir": "a folder", "nope": "does not exist",
	} {
		check.Contains(t, b.call("read_file", "path", path), "Error", says)
		check.Contains(t, b.call("edit_file", "path", path, "old_text", "a", "new_text", "b"), "Error", says)
		if path != "dir" {
			check.Contains(t, b.call("grep_search", "pattern", "needle", "path", path), "Error", says)
		}
	}
	check.Contains(t, b.call("grep_search", "pattern", "needle"), "No matches", "1 paths that are unreadable or over 32 MB")
}

func TestAnImageIsShownToAModelThatSees(t *testing.T) {
	b := newBench(t)
	var shown []llm.Image
	b.gate.Attach = func(image llm.Image) { shown = append(shown, image) }
	var wide bytes.Buffer
	check.OK(t, png.Encode(&wide, image.NewGray(image.Rect(0, 0, 8000, 8))))
	b.write("a.png", wide.String())
	b.write("cut.png", wide.String()[:40])
	check.Contains(t, b.call("read_file", "path", "a.png"), "cannot see")
	b.Sees = true
	check.Contains(t, b.call("read_file", "path", "a.png"), "[An image: image/jpeg, ")
	check.Contains(t, b.call("read_file", "path", "cut.png"), "cannot be read as an image")
	check.Equal(t, "images", len(shown), 1)
}

func TestGlobsAndPlainPatterns(t *testing.T) {
	b := newBench(t)
	for _, name := range []string{"a.go", "src/b.go", "src/deep/c.ts", ".env", ".env.example"} {
		b.write(name, "call(x\n")
	}
	check.Equal(t, "by name", b.call("list_files", "pattern", "*.go"), "a.go\nsrc/b.go\n[Left out: 1 secret or restricted paths.]\n")
	check.Equal(t, "from the folder", b.call("list_files", "path", "src", "pattern", "deep/*"), "src/deep/c.ts\n")
	check.Equal(t, "from the project", b.call("list_files", "path", "src", "pattern", "src/**/*.{ts,js}"), "src/deep/c.ts\n")
	check.Contains(t, b.call("grep_search", "pattern", "call(", "glob", ".env*"), ".env.example:1:call(x\n[The pattern is not a valid")
	check.Contains(t, b.call("list_files", "pattern", "["), "not a valid glob")
}

func TestABigTreeIsListedToTheDepthThatFits(t *testing.T) {
	b := newBench(t)
	b.Budget = 100
	for i := range 200 {
		b.write(fmt.Sprintf("app/part%d/file%d.go", i%2, i), "")
	}
	b.write("zebra.md", "")
	check.Equal(t, "listing", b.call("list_files"), "app/part0/ (100 files)\napp/part1/ (100 files)\nzebra.md\n[201 files in all. List a folder to see into it.]\n")
	check.Contains(t, b.call("list_files", "path", "app/part0"), "of 100 entries")
}

func TestIgnoredFilesAreThoseThatGitIgnores(t *testing.T) {
	b := newBench(t)
	for _, name := range []string{"a.log", "b.txt", "{x}", "build/out", "build/keep.log", "src/a.log", "src/build", "src/lib/build/x", "src/lib/b.txt"} {
		b.write(name, "")
	}
	check.OK(t, exec.Command("git", "init", "-q", b.Project).Run())
	patterns := rapid.SliceOfN(rapid.SampledFrom([]string{
		"*.log", "!keep.log", "build", "build/", "/build", "build/*", "build/**", "!build/keep.log", "**/lib/*.txt", "src/**/x",
		"?.txt ", "# b.txt", "{x}", "[ab].*", "*", "!*/", "!*.txt", "lib/", "/a.log", "",
	}), 0, 4)
	check.Property(t, 150, func(t *rapid.T) {
		b.write(".gitignore", "\uFEFF"+strings.Join(patterns.Draw(t, "top"), "\r\n"))
		b.write("src/.gitignore", strings.Join(patterns.Draw(t, "inner"), "\n"))
		listed, err := exec.Command("git", "-C", b.Project, "-c", "core.excludesFile=", "ls-files", "--others", "--exclude-standard").Output()
		if got := b.call("list_files"); err != nil || got != string(listed) && (len(listed) > 0 || !strings.HasPrefix(got, "[No files")) {
			t.Fatalf("got\n%s\ngit says\n%s%v", got, listed, err)
		}
	})
}

func TestTheFastSearchFindsWhatRegexpFinds(t *testing.T) {
	atom := rapid.SampledFrom([]string{"a", "ab", "B", "é", "(a|bc)", "(?i:Ab)", "(?i:É)", "c?", "b+", "(ab)*", ".", `\w`, "^", "$", "|", " ", "a{2}", "aBc", "a Ab", "(?i:a bA)", `\n`})
	check.Property(t, 2000, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(atom, 1, 4).Draw(t, "pattern"), "")
		content := rapid.StringOfN(rapid.RuneFrom([]rune("abcAB éÉ\n*")), 0, 30, -1).Draw(t, "content")
		var got, want []int
		for i, line := range splitLines(content) {
			if regexp.MustCompile(pattern).MatchString(line) {
				want = append(want, i+1)
			}
		}
		matcher, _ := compileMatcher(pattern)
		matcher.eachLine([]byte(content), func(number int, _ []byte, _ int) { got = append(got, number) })
		if !slices.Equal(got, want) {
			t.Fatalf("lines %v, want %v", got, want)
		}
	})
}

func benchmarkCall(b *testing.B, project, tool, pattern, says string) {
	w := &Workspace{Project: project, Budget: 8000, Policy: func() permit.Policy { return permit.Policy{Project: project} }}
	b.ReportAllocs()
	for b.Loop() {
		var result string
		var err error
		if tool == "list" {
			result, err = w.list(b.Context(), project, pattern)
		} else {
			result, err = w.grep(b.Context(), project, pattern, "")
		}
		check.OK(b, err)
		check.Contains(b, result, says)
	}
}

func BenchmarkSearchGoSource(b *testing.B) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	check.OK(b, err)
	for _, c := range [][2]string{
		{"literal", "ErrProcessDone"}, {"regex", `func \(\w+ \*\w+\) Set(Read|Write)Deadline\(`}, {"lowercase", "environment variable"},
		{"any case", "(?i)errprocessdone"}, {"either", "Getwd|Chdir|Readlink"}, {"common", "err != nil"}, {"no literal", `[A-Z]{12}\d{3}`},
	} {
		b.Run(c[0], func(b *testing.B) {
			benchmarkCall(b, filepath.Join(strings.TrimSpace(string(root)), "src"), "grep", c[1], ":")
		})
	}
}

// Ten times the files should take at most ten times the time and the memory.
func BenchmarkGrowth(b *testing.B) {
	for shape, perFolder := range map[string]int{"tree": 20, "flat": 1 << 30} {
		project, made := check.Dir(b), 0
		for _, count := range []int{10_000, 100_000} {
			for ; made < count; made++ {
				folder := made / perFolder
				check.Write(b, project, fmt.Sprintf("p%d/q%d/f%d.go", folder/50, folder%50, made), fmt.Sprintf("package p\n\nfunc F%d() {}\n", made))
			}
			for _, c := range [][4]string{{"list", "list", "", "p0/"}, {"rare", "grep", `F77\(`, "f77.go:3"}, {"everywhere", "grep", "func", fmt.Sprint("in ", count, " files")}} {
				b.Run(fmt.Sprint(shape, "/", c[0], "/", count), func(b *testing.B) { benchmarkCall(b, project, c[1], c[2], c[3]) })
			}
		}
	}
}

func TestASearchThatFindsNothingTriesAnyCase(t *testing.T) {
	b := newBench(t)
	b.write("a.go", "Round(x)\nround it\n")
	check.Equal(t, "with a match", b.call("grep_search", "pattern", "Round"), "a.go:1:Round(x)\n")
	check.Contains(t, b.call("grep_search", "pattern", "round("), "a.go:1:Round(x)\n", "if letter case is ignored", "as plain text")
	check.Contains(t, b.call("grep_search", "pattern", "square"), "No matches")
}

func TestAMissingFileIsAnsweredWithItsNamesakes(t *testing.T) {
	b := newBench(t)
	for _, name := range []string{"client/Client.go", "other.go", "deep/.env"} {
		b.write(name, "x")
	}
	check.Contains(t, b.call("read_file", "path", "client.go"), "does not exist", "Files of that name: client/Client.go")
	check.Equal(t, "a secret is offered", strings.Contains(b.call("read_file", "path", "absent/.env"), "deep"), false)
	policy := b.Policy()
	policy.PathRules = append(policy.PathRules, permit.NewPathRules(b.Project, map[string]permit.Verdict{".": permit.Ask}))
	b.Policy = func() permit.Policy { return policy }
	check.Equal(t, "a name that needs approval is offered", strings.Contains(b.call("read_file", "path", "client.go"), "Client.go"), false)
}
