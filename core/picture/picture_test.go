package picture

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"slices"
	"testing"

	"github.com/disintegration/imaging"

	"muster/core/check"
)

func encoded(t *testing.T, width, height int, format imaging.Format) []byte {
	t.Helper()
	var out bytes.Buffer
	check.OK(t, imaging.Encode(&out, image.NewNRGBA(image.Rect(0, 0, width, height)), format))
	return out.Bytes()
}

// onItsSide adds the EXIF of a photo that was taken with the camera upright.
func onItsSide(jpeg []byte) []byte {
	exif := []byte("Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00")
	return slices.Concat(jpeg[:2], binary.BigEndian.AppendUint16([]byte("\xff\xe1"), uint16(len(exif)+2)), exif, jpeg[2:])
}

func TestWhatAModelIsSent(t *testing.T) {
	const afterHeader = 33
	for name, c := range map[string]struct {
		content []byte
		want    string
	}{
		"small":        {encoded(t, 8, 8, imaging.PNG), "image/png 8x8"},
		"bad checksum": {slices.Insert(encoded(t, 8, 8, imaging.PNG), afterHeader, []byte("\x00\x00\x00\x04iCCPExif????")...), "image/png 8x8"},
		"wide":         {encoded(t, 8000, 40, imaging.PNG), "image/jpeg 2000x10"},
		"a line":       {encoded(t, 8000, 1, imaging.PNG), "image/jpeg 2000x1"},
		"drawing":      {encoded(t, 8, 8, imaging.GIF), "image/jpeg 8x8"},
		"photo":        {onItsSide(encoded(t, 40, 16, imaging.JPEG)), "image/jpeg 16x40"},
		"large photo":  {onItsSide(encoded(t, 4000, 40, imaging.JPEG)), "image/jpeg 20x2000"},
		"cut":          {encoded(t, 8, 8, imaging.PNG)[:40], "it cannot be read as an image (unexpected EOF)"},
		"bomb":         {[]byte("GIF89a\xff\xff\xff\xff\x00\x00\x00"), "it has more than 70 megapixels"},
		"scan":         {encoded(t, 8, 8, imaging.TIFF), "it is not PNG, JPEG, GIF or WebP"},
	} {
		sent, err := ForModel(c.content)
		got := fmt.Sprint(err)
		if err == nil {
			size, _, err := image.DecodeConfig(bytes.NewReader(sent.Data))
			check.OK(t, err)
			got = fmt.Sprintf("%s %dx%d", sent.Type, size.Width, size.Height)
		}
		check.Equal(t, name, got, c.want)
		check.Equal(t, name+" has metadata", bytes.Contains(sent.Data, []byte("Exif")), false)
	}
}

func TestWhatIsTransparentBecomesWhite(t *testing.T) {
	small, err := Thumbnail(encoded(t, 40, 20, imaging.PNG), 10)
	check.OK(t, err)
	check.Equal(t, "size", small.Bounds().Size(), image.Pt(10, 5))
	check.Equal(t, "colour", color.GrayModel.Convert(small.At(3, 3)), color.Color(color.Gray{Y: 255}))
}
