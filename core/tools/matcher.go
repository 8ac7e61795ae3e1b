package tools

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// matcher finds the lines that match a pattern. Go's regexp is slow, so it only gets the
// lines that hold one of the literals which every match must contain.
type matcher struct {
	pattern  *regexp.Regexp
	literals [][]byte
	// folded is set when the literals are lower case and stand for any case.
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
			text = lowerASCII(text)
		}
		m.literals = append(m.literals, text)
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
	// U+FFFD also matches stray bytes, and only ASCII is lowered before the comparison.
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

func lowerASCII(content []byte) []byte {
	lowered := make([]byte, len(content))
	for i, b := range content {
		if b-'A' < 26 {
			b += 'a' - 'A'
		}
		lowered[i] = b
	}
	return lowered
}

// eachLine calls found with each matching line, its number and where the match starts in it.
func (m matcher) eachLine(content []byte, found func(number int, line []byte, at int)) {
	haystack := content
	if m.folded {
		haystack = lowerASCII(content)
	}
	next := slices.Repeat([]int{-1}, len(m.literals)) // where each literal occurs next
	number, counted := 1, 0
	for from := 0; from < len(content); {
		candidate := from
		if len(m.literals) > 0 {
			for i, literal := range m.literals {
				if next[i] < from {
					next[i] = indexFrom(haystack, literal, from)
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
