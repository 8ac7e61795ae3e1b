package transcript

import (
	"slices"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"

	"muster/ui/look"
)

const cellPadding = 10

func (m markdown) table(table *gfm.Table) {
	var rows [][][]Span
	wanted := make([]float32, len(table.Alignments))
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		rows = append(rows, m.cells(row, wanted))
	}
	widths := share(wanted, m.right-m.left)
	total := float32(0)
	for _, width := range widths {
		total += width
	}
	for _, cells := range rows {
		m.height += 4
		m.tableRow(cells, widths, table.Alignments)
		m.height += 5
		m.panels = append(m.panels, panel{Box: look.Box{X: m.left, Y: m.height - 1, W: total, H: 1}, fill: look.Border, border: look.Clear})
	}
}

// cells returns a row's spans, and raises each column's wanted width to fit them.
func (m markdown) cells(row ast.Node, wanted []float32) (cells [][]Span) {
	base := Span{Style: m.style}
	base.Bold = row.Kind() == gfm.KindTableHeader
	for cell := row.FirstChild(); cell != nil && len(cells) < len(wanted); cell = cell.NextSibling() {
		spans := m.inline(cell, base)
		width := float32(2*cellPadding + 1)
		for _, span := range spans {
			if width += span.Width(span.Text); span.Chip {
				width += 2 * chipPadding
			}
		}
		wanted[len(cells)] = max(wanted[len(cells)], width)
		cells = append(cells, spans)
	}
	return cells
}

// share gives narrow columns all that they want, and splits the rest evenly among the wide ones.
func share(wanted []float32, room float32) []float32 {
	ceiling := room
	for i, width := range slices.Sorted(slices.Values(wanted)) {
		if even := room / float32(len(wanted)-i); width > even {
			ceiling = even
			break
		}
		room -= width
	}
	widths := make([]float32, len(wanted))
	for i, width := range wanted {
		widths[i] = min(width, ceiling)
	}
	return widths
}

// tableRow wraps each cell by itself, then joins their lines side by side.
func (m markdown) tableRow(cells [][]Span, widths []float32, alignments []gfm.Alignment) {
	first, x := len(m.lines), m.left
	for column, spans := range cells {
		cell := Page{left: x + cellPadding, right: x + widths[column] - cellPadding}
		cell.Text(append(spans, Span{Style: m.style})...)
		for i, cellLine := range cell.lines {
			if first+i == len(m.lines) {
				m.newLine(cellLine.height)
			}
			joined := &m.lines[first+i]
			if column > 0 { // so that a copy pastes into a spreadsheet
				joined.runs = append(joined.runs, run{Span: Span{Text: "\t", Style: m.style}, x: x})
			}
			joined.runs = append(joined.runs, align(cellLine.runs, cell.right, alignments[column])...)
		}
		x += widths[column]
	}
}

func align(runs []run, right float32, alignment gfm.Alignment) []run {
	if len(runs) == 0 {
		return nil
	}
	last := runs[len(runs)-1]
	shift := (right - last.x - last.width) * map[gfm.Alignment]float32{gfm.AlignRight: 1, gfm.AlignCenter: 0.5}[alignment]
	for i := range runs {
		runs[i].x += max(shift, 0)
	}
	return runs
}
