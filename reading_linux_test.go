package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/image/draw"
)

// reading is the letters and digits in a part of the screen, with where each one's word is.
type reading struct {
	letters []rune
	places  []image.Point
	frame   *image.RGBA
}

func lettersOf(text string) []rune {
	alike := strings.NewReplacer("i", "l", "1", "l", "0", "o", "a", "o", "5", "s", "c", "e") // the recogniser mixes these up
	return slices.DeleteFunc([]rune(alike.Replace(strings.ToLower(text))), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func (s *screen) readArea(area image.Rectangle) (r reading) {
	s.Helper()
	const zoom = 3
	// The recogniser wants dark text on white, and large.
	ink := image.NewGray(area)
	r.frame = s.Picture(s.T, area)
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			c := r.frame.RGBAAt(x, y)
			ink.SetGray(x, y, color.Gray{Y: uint8(255 - min(max(int(max(c.R, c.G, c.B))-60, 0)*2, 255))})
		}
	}
	large := image.NewRGBA(image.Rectangle{Max: area.Size().Mul(zoom)})
	draw.BiLinear.Scale(large, large.Bounds(), ink, area, draw.Src, nil)
	gray := fmt.Appendf(nil, "P5 %d %d 255\n", large.Rect.Dx(), large.Rect.Dy())
	for i := 0; i < len(large.Pix); i += 4 {
		gray = append(gray, large.Pix[i])
	}
	recognise := exec.Command("tesseract", "-", "-", "--psm", "11", "--dpi", "300", "tsv")
	recognise.Stdin, recognise.Env = bytes.NewReader(gray), append(os.Environ(), "OMP_THREAD_LIMIT=1")
	table, err := recognise.Output()
	s.check(err)
	for row := range strings.Lines(string(table)) {
		fields := strings.Split(row, "\t")
		number := func(index int) int { value, _ := strconv.Atoi(fields[index]); return value }
		for _, letter := range lettersOf(fields[11]) {
			r.letters = append(r.letters, letter)
			r.places = append(r.places, area.Min.Add(image.Pt(number(6)+number(8)/2, number(7)+number(9)/2).Div(zoom)))
		}
	}
	return r
}

// stillShows says whether a word is where it was read. Reading takes long enough for the screen to change.
func (s *screen) stillShows(r reading, at image.Point) bool {
	s.Helper()
	word := image.Rect(-8, -5, 8, 5).Add(at).Intersect(r.frame.Rect)
	read := image.NewRGBA(word)
	draw.Draw(read, word, r.frame, word.Min, draw.Src)
	return bytes.Equal(read.Pix, s.Picture(s.T, word).Pix)
}

// find lets one letter in ten be misread, missed or added.
func (r reading) find(text string) (image.Point, bool) {
	wanted := lettersOf(text)
	for start := range r.letters {
		if beginsWith(r.letters[start:], wanted, len(wanted)/10) {
			return r.places[min(start+len(wanted)/10, len(r.places)-1)], true // surely within the text
		}
	}
	return image.Point{}, false
}

func beginsWith(read, wanted []rune, slips int) bool {
	switch {
	case len(wanted) == 0 || len(read) == 0:
		return len(wanted) == 0
	case read[0] == wanted[0]:
		return beginsWith(read[1:], wanted[1:], slips)
	default:
		return slips > 0 && (beginsWith(read[1:], wanted[1:], slips-1) || beginsWith(read, wanted[1:], slips-1) || beginsWith(read[1:], wanted, slips-1))
	}
}
