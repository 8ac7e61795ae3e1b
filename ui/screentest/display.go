// Package screentest gives a test an X server of its own, and the pixels on it.
package screentest

import (
	"bufio"
	"encoding/binary"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"muster/core/check"
)

// Display is a running Xvfb, of the window's first size.
type Display struct {
	// Address is what DISPLAY must be.
	Address   string
	frameFile string
}

// Start runs one until the test ends.
func Start(t testing.TB) Display {
	dir := t.TempDir()
	server := exec.Command("Xvfb", "-displayfd", "1", "-screen", "0", "1360x820x24", "-fbdir", dir, "-nolisten", "tcp", "-noreset", "-nocursor")
	output, err := server.StdoutPipe()
	check.OK(t, err)
	check.OK(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGTERM) // it may have failed already
		_ = server.Wait()
	})
	number, err := bufio.NewReader(output).ReadString('\n')
	check.OK(t, err)
	return Display{":" + strings.TrimSpace(number), filepath.Join(dir, "Xvfb_screen0")}
}

// Picture decodes a part of Xvfb's frame buffer, which is in the XWD format.
func (d Display) Picture(t testing.TB, area image.Rectangle) *image.RGBA {
	t.Helper()
	file, err := os.Open(d.frameFile)
	check.OK(t, err)
	defer file.Close()
	var header [20]uint32
	check.OK(t, binary.Read(file, binary.BigEndian, &header))
	start, width := int(header[0]+12*header[19]), int(header[4])
	picture := image.NewRGBA(area)
	for y := area.Min.Y; y < area.Max.Y; y++ {
		_, err := file.ReadAt(picture.Pix[picture.PixOffset(area.Min.X, y):][:picture.Stride], int64(start+4*(y*width+area.Min.X)))
		check.OK(t, err)
	}
	for p := picture.Pix; len(p) > 0; p = p[4:] {
		p[0], p[2], p[3] = p[2], p[0], 255
	}
	return picture
}
