package tools

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// matcher finds the lines that match a pattern. Go's regexp is slow, so it only gets the
// lines that hold one of the literals which every match must contain.
type matcher struct {
	pattern *regexp.Regexp
	needles []needle
	// folded is set when the needles stand for any case, and are looked for in a folded copy.
	folded bool
	ascii  bool
}

// compileMatcher takes a pattern that is not a regular expression, such as "f(", as plain text.
func compileMatcher(pattern string) (m matcher, asText bool) {
	pattern = strings.ToValidUTF8(pattern, "\uFFFD")
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		m, _ = compileMatcher(regexp.QuoteMeta(pattern))
		return m, true
	}
	tree, _ := syntax.Parse(pattern, syntax.Perl) // it has just compiled
	m.pattern, m.ascii = compiled, !addsNonASCII("", pattern)
	literals := requiredLiterals(tree.Simplify())
	m.folded = slices.ContainsFunc(literals, func(l literal) bool { return l.folded })
	for _, l := range literals {
		text := []byte(l.text)
		if m.folded {
			foldCase(text)
		}
		m.needles = append(m.needles, newNeedle(text))
	}
	return m, false
}

type literal struct {
	text   string
	folded bool
}

// requiredLiterals returns strings of which every match holds at least one, or nothing.
func requiredLiterals(node *syntax.Regexp) []literal {
	switch node.Op {
	case syntax.OpLiteral:
		return usableLiteral(string(node.Rune), node.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus:
		return requiredLiterals(node.Sub[0])
	case syntax.OpAlternate:
		var either []literal
		for _, branch := range node.Sub {
			literals := requiredLiterals(branch)
			if literals == nil {
				return nil
			}
			either = append(either, literals...)
		}
		return either
	case syntax.OpConcat:
		var best []literal
		for _, part := range node.Sub {
			if literals := requiredLiterals(part); selectivity(literals) > selectivity(best) {
				best = literals
			}
		}
		return best
	default:
		return nil
	}
}

func usableLiteral(text string, folded bool) []literal {
	// U+FFFD also matches stray bytes, and only ASCII is folded before the comparison.
	if strings.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || folded && r >= utf8.RuneSelf }) {
		return nil
	}
	return []literal{{text: text, folded: folded}}
}

// selectivity prefers few literals, and long ones.
func selectivity(literals []literal) int {
	if len(literals) == 0 {
		return 0
	}
	shortest := slices.MinFunc(literals, func(a, b literal) int { return len(a.text) - len(b.text) })
	return max(4*len(shortest.text)-len(literals), 1)
}

// foldCase sets the bit in which ASCII's cases differ, eight bytes at a time. It makes some other
// bytes alike too, which the regular expression tells apart.
func foldCase(text []byte) {
	for ; len(text) >= 8; text = text[8:] {
		binary.LittleEndian.PutUint64(text, binary.LittleEndian.Uint64(text)|0x2020202020202020)
	}
	for i := range text {
		text[i] |= 0x20
	}
}

// needle is a literal with the place of its rarest byte. bytes.Index is several times faster when
// what it looks for begins with a rare one.
type needle struct {
	text []byte
	rare int
}

// commonBytes are those of source code, the most frequent last.
const commonBytes = "zqjkwNRICSETA21{}y:x/v*\"=b_h0g.,()mfpudlcsoainr\tte "

func newNeedle(text []byte) needle {
	n := needle{text: text}
	for i, b := range text[:max(len(text)-1, 0)] { // a lone last byte would stop the search too often
		if strings.IndexByte(commonBytes, b) < strings.IndexByte(commonBytes, text[n.rare]) {
			n.rare = i
		}
	}
	return n
}

// next returns the length of content if there is no further occurrence.
func (n needle) next(content []byte, from int) int {
	for from+len(n.text) <= len(content) {
		at := indexFrom(content, n.text[n.rare:], from+n.rare)
		if at == len(content) {
			break
		}
		if from = at - n.rare; bytes.Equal(content[from:at], n.text[:n.rare]) {
			return from
		}
		from++
	}
	return len(content)
}

// eachLine calls found with each matching line, its number and where the match starts in it.
func (m matcher) eachLine(content []byte, found func(number int, line []byte, at int)) {
	haystack := content
	if m.folded {
		buffer := searchBuffers.Get().(*bytes.Buffer)
		defer searchBuffers.Put(buffer)
		buffer.Reset()
		buffer.Write(content)
		haystack = buffer.Bytes()
		foldCase(haystack)
	}
	next := slices.Repeat([]int{-1}, len(m.needles)) // where each occurs next
	number, counted := 1, 0
	for from := 0; from < len(content); {
		candidate := from
		if len(m.needles) > 0 {
			for i, needle := range m.needles {
				if next[i] < from {
					next[i] = needle.next(haystack, from)
				}
			}
			if candidate = slices.Min(next); candidate == len(content) {
				return
			}
		}
		start := bytes.LastIndexByte(content[:candidate], '\n') + 1
		end := indexFrom(content, []byte("\n"), candidate)
		line := bytes.TrimSuffix(content[start:end], []byte("\r"))
		if match := m.pattern.FindIndex(line); match != nil {
			number += bytes.Count(content[counted:start], []byte("\n"))
			counted = start
			found(number, line, match[0])
		}
		from = end + 1
	}
}

// indexFrom returns the length of content if there is no further occurrence.
func indexFrom(content, wanted []byte, from int) int {
	if index := bytes.Index(content[from:], wanted); index >= 0 {
		return from + index
	}
	return len(content)
}
