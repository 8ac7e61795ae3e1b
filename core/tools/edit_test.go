package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"muster/core/check"
)

func TestEdits(t *testing.T) {
	for name, c := range map[string]struct{ file, old, updated, want string }{
		"CRLF file":             {"a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc\r\n"},
		"mixed endings":         {"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nB\nnew\nc\nd", "a\r\nB\nnew\nc\r\nd\n"},
		"CR endings":            {"a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r"},
		"CRLF in the call":      {"a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"},
		"BOM":                   {"\uFEFFa\n", "\uFEFFa", "\uFEFFb", "\uFEFFb\n"},
		"stray byte":            {"caf\xe9\nx\n", "x", "y", "caf\xe9\ny\n"},
		"beside a stray byte":   {"x caf\xe9\n", "x", "y", "y caf\xe9\n"},
		"empty file":            {"", "", "a\n", "a\n"},
		"spaces for tabs":       {"{\n\tif a {\n\t\tb\n\t}\n}\n", "    if a {\n        b\n    }", "    if a {\n        if c {\n            b\n        }\n    }", "{\n\tif a {\n\t\tif c {\n\t\t\tb\n\t\t}\n\t}\n}\n"},
		"tabs for spaces":       {"if a:\n  b\n  c\n", "\tb\n\tc", "\tb\n\tif d:\n\t\tc", "if a:\n  b\n  if d:\n    c\n"},
		"one indent short":      {"def f():\n    if a:\n        b\n", "if a:\n    b", "if a:\n    b\n    c\nd", "def f():\n    if a:\n        b\n        c\n    d\n"},
		"one line, short":       {"def f():\n    if a:\n        b\n", "    b", "    b\n    c", "def f():\n    if a:\n        b\n        c\n"},
		"no indentation":        {"{\n\ta\n\t\tb\n}\n", "a\nb\n}", "a\nB\n}", "{\n\ta\n\t\tB\n}\n"},
		"unchanged lines stay":  {"a  =  1 \nb = 2\n", "a = 1\nb = 2", "a = 1\nb = 3", "a  =  1 \nb = 3\n"},
		"padded with blanks":    {"a\n\tb\nc\n", "\n  b\n\n", "\n  x\n\n", "a\n\tx\nc\n"},
		"loose, no final break": {"a\n\tb", "  b\n", "  b\n  c\n", "a\n\tb\n\tc"},
		"loose deletion":        {"a\n\tb\nc\n", "  b\n", "", "a\nc\n"},
	} {
		b := newBench(t)
		b.write("f", c.file)
		check.Contains(t, b.call("edit_file", "path", "f", "old_text", c.old, "new_text", c.updated), "Changed f")
		check.Equal(t, name, b.file("f"), c.want)
	}
}

func TestEditsThatAreRefused(t *testing.T) {
	for name, c := range map[string]struct{ file, old, updated, says string }{
		"twice":           {"x\ny\nx\n", "x", "z", "2 places, at lines 1, 3"},
		"overlapping":     {"aaa", "aa", "b", "2 places"},
		"twice, loosely":  {"\tf( a )\ny\n\t\tf(  a )\n", "    f( a )", "z", "2 places, at lines 1, 3"},
		"a near miss":     {"1\n2\n3\n4\n5\ntotal := round(price)\n7\n8\n9\n", "total = round(cost)", "z", "4\t4\n5\t5\n6\ttotal := round(price)\n7\t7\n8\t8\n"},
		"nothing alike":   {"a\n", "zzz", "z", "nor anything like it"},
		"only whitespace": {"a\n", " \n", "z", "not in it"},
		"empty":           {"a\n", "", "z", "old_text is empty"},
		"UTF-16":          {"\xff\xfea\x00", "a", "b", "UTF-16"},
		"binary":          {"a\x00", "a", "b", "binary"},
		"mixed encodings": {"caf\xe9\nx\n", "x", "é", "not UTF-8"},
	} {
		b := newBench(t)
		b.write("f", c.file)
		check.Contains(t, b.call("edit_file", "path", "f", "old_text", c.old, "new_text", c.updated), "Error", c.says)
		check.Equal(t, name, b.file("f"), c.file)
	}
}

func TestReplaceAll(t *testing.T) {
	b := newBench(t)
	b.write("f", "x x\r\ny\nx\n")
	b.call("edit_file", "path", "f", "old_text", "x", "new_text", "xx", "replace_all", true)
	check.Equal(t, "file", b.file("f"), "xx xx\r\ny\nxx\n")
}

func TestAnEditLeavesAllOtherBytesAlone(t *testing.T) {
	b := newBench(t)
	line := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "\t", "  "}).Draw(t, "indent") +
			rapid.SampledFrom([]string{"", "a", "b b", "中文", "caf\xe9", "a\rb ", "}"}).Draw(t, "text") +
			rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
	})
	lines := rapid.Map(rapid.SliceOfN(line, 0, 6), func(lines []string) string { return strings.Join(lines, "") })
	check.Property(t, 300, func(t *rapid.T) {
		before := rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(t, "bom") + lines.Draw(t, "before")
		after := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending") + lines.Draw(t, "after") + rapid.SampledFrom([]string{"", "end"}).Draw(t, "last")
		old := rapid.SampledFrom([]string{"\tONE\n\tTWO", "    ONE\n    TWO", "ONE \nTWO"}).Draw(t, "old")
		added := rapid.StringMatching(`[a-z]{1,3}(\n[a-z]{1,3}){0,3}`).Draw(t, "new")
		b.write("f", before+"\tONE\r\n\tTWO"+after)
		result := b.call("edit_file", "path", "f", "old_text", old, "new_text", added)
		middle, kept := strings.CutPrefix(b.file("f"), before)
		middle, keptAfter := strings.CutSuffix(middle, strings.TrimPrefix(after, "\r"))
		if !kept || !keptAfter || fmt.Sprint(strings.Fields(middle)) != fmt.Sprint(strings.Fields(added)) {
			t.Fatalf("%s: %q", result, b.file("f"))
		}
	})
}

func TestModeAndLinksSurvive(t *testing.T) {
	b := newBench(t)
	at := func(name string) string { return filepath.Join(b.Project, name) }
	b.write("run.sh", "old")
	b.write("linked", "old and long")
	check.OK(t, os.Chmod(at("run.sh"), 0o751))
	check.OK(t, os.Symlink("run.sh", at("soft")))
	check.OK(t, os.Link(at("linked"), at("hard")))
	b.call("edit_file", "path", "soft", "old_text", "old", "new_text", "new")
	b.call("edit_file", "path", "hard", "old_text", "old and long", "new_text", "new")

	info, err := os.Lstat(at("run.sh"))
	check.OK(t, err)
	target, err := os.Readlink(at("soft"))
	check.OK(t, err)
	check.Equal(t, "mode, link and contents", fmt.Sprint(info.Mode(), " ", target, " ", b.file("run.sh"), " ", b.file("linked")), "-rwxr-x--x run.sh new new")
	check.Equal(t, "files", b.call("list_files"), "hard\nlinked\nrun.sh\nsoft\n")

	check.OK(t, os.Chmod(at("run.sh"), 0o444))
	check.Contains(t, b.call("edit_file", "path", "run.sh", "old_text", "new", "new_text", "x"), "read-only")
}

func TestAFileIsReplacedOnlyByAnAgentThatKnowsAllOfIt(t *testing.T) {
	b := newBench(t)
	replace := func() string { return b.call("write_file", "path", "f", "content", "\uFEFFone\nnew\n") }
	b.write("f", "\uFEFFone\r\ntwo\r\n")
	check.Contains(t, replace(), "have not read it")
	b.call("read_file", "path", "f", "limit", 1)
	check.Contains(t, replace(), "only part of it")
	b.call("read_file", "path", "f", "offset", 2)

	b.write("f", "\uFEFFone\r\nthe user's\r\n")
	check.Contains(t, replace(), "changed since you read it")
	b.call("edit_file", "path", "f", "old_text", "one", "new_text", "1")
	check.Contains(t, replace(), "changed since you read it")

	b.call("read_file", "path", "f")
	b.call("edit_file", "path", "f", "old_text", "1", "new_text", "uno")
	check.Contains(t, replace(), "Changed f")
	check.Equal(t, "file", b.file("f"), "\uFEFFone\r\nnew\r\n")
}

func TestAClippedLineDoesNotCountAsRead(t *testing.T) {
	b := newBench(t)
	b.write("f", strings.Repeat("x", 9000))
	b.call("read_file", "path", "f")
	check.Contains(t, b.call("write_file", "path", "f", "content", "x"), "only part of it")
	b.call("read_file", "path", "f", "limit", 1)
	check.Contains(t, b.call("write_file", "path", "f", "content", "x"), "Changed f")
}
