package tools

import (
	"cmp"
	"strings"
)

const tabWidth = 4

// indenter translates a model's indentation into the file's, from lines known in both forms.
type indenter struct {
	quoted, real         []string
	quotedUnit, realUnit string
}

// convert re-indents new lines that stand near the given quoted line.
func (in indenter) convert(lines string, near int) string {
	var out strings.Builder
	for line := range strings.Lines(lines) {
		indent := indentOf(line)
		if line[len(indent):] != "\n" {
			out.WriteString(in.translate(indent, near))
		}
		out.WriteString(line[len(indent):])
	}
	return out.String()
}

func (in indenter) translate(indent string, near int) string {
	// The anchor is the quoted line with the closest indentation; of those, the nearest.
	anchor := -1
	extraOver := func(line int) int { return width(indent) - width(indentOf(in.quoted[line])) }
	for line, quoted := range in.quoted {
		if strings.TrimSpace(quoted) == "" {
			continue
		}
		if anchor < 0 || cmp.Or(abs(extraOver(line))-abs(extraOver(anchor)), abs(line-near)-abs(anchor-near)) < 0 {
			anchor = line
		}
	}
	base, extra := indentOf(in.real[anchor]), extraOver(anchor)
	if extra == 0 {
		return base
	}
	levels, spaces := extra/width(in.quotedUnit), extra%width(in.quotedUnit)
	columns := max(width(base)+levels*width(in.realUnit)+spaces, 0)
	if in.realUnit == "\t" {
		return strings.Repeat("\t", columns/tabWidth) + strings.Repeat(" ", columns%tabWidth)
	}
	return strings.Repeat(" ", columns)
}

// indentUnit is one level of indentation: a tab, or the commonest step in spaces.
func indentUnit(lines []string) string {
	steps := map[int]int{}
	step, previous := tabWidth, -1
	for _, line := range lines {
		if strings.HasPrefix(line, "\t") {
			return "\t"
		}
		if strings.TrimSpace(line) == "" {
			continue
		}
		current := len(indentOf(line))
		if grew := current - previous; previous >= 0 && grew > 1 {
			if steps[grew]++; steps[grew] > steps[step] {
				step = grew
			}
		}
		previous = current
	}
	return strings.Repeat(" ", step)
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func width(indent string) int { return len(indent) + (tabWidth-1)*strings.Count(indent, "\t") }

func abs(n int) int { return max(n, -n) }
