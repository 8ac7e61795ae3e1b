// Package look is the window's appearance: colours, type, and a few widgets that are drawn
// from canvas shapes. Everything in it must be used on the UI thread.
package look

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"muster/assets"
)

// Color is a role in the palette. It is resolved when drawn, so layouts outlive a change of theme.
type Color uint8

// The palette. The zero Color is that of text.
const (
	Ink Color = iota
	Muted
	Clear
	Page
	Side
	Card
	Well
	Hover
	Chosen
	Border
	Edge
	Accent
	OnAccent
	Selection
	Found
	Green
	Amber
	Red
	Violet
	Added
	Removed
)

// palette holds each colour's dark and light value, as 0xRRGGBBAA.
var palette = [...][2]uint32{
	Ink:       {0xe6e8eeff, 0x1c2028ff},
	Muted:     {0x8f96a6ff, 0x636b7bff},
	Clear:     {0, 0},
	Page:      {0x16181dff, 0xffffffff},
	Side:      {0x111317ff, 0xf4f5f8ff},
	Card:      {0x1c1f27ff, 0xfbfbfdff},
	Well:      {0x111317ff, 0xf4f5f8ff},
	Hover:     {0xffffff10, 0x0000000c},
	Chosen:    {0x232938ff, 0xe4e9f7ff},
	Border:    {0x2a2e39ff, 0xdadde5ff},
	Edge:      {0x4a5163ff, 0xc3c8d4ff},
	Accent:    {0x7f9bffff, 0x3a5ce0ff},
	OnAccent:  {0x0d1020ff, 0xffffffff},
	Selection: {0x6c8cff55, 0x3a5ce038},
	Found:     {0xf0b75140, 0xf0b75160},
	Green:     {0x5bd08fff, 0x15824aff},
	Amber:     {0xf0b751ff, 0xa56400ff},
	Red:       {0xf47a7aff, 0xc93333ff},
	Violet:    {0xc09af5ff, 0x8046cfff},
	Added:     {0x17321fff, 0xdff6e5ff},
	Removed:   {0x3b1e22ff, 0xfde5e6ff},
}

// In returns the colour in a theme variant.
func (c Color) In(variant fyne.ThemeVariant) color.Color {
	value := palette[c][0]
	if variant == theme.VariantLight {
		value = palette[c][1]
	}
	return color.NRGBA{R: uint8(value >> 24), G: uint8(value >> 16), B: uint8(value >> 8), A: uint8(value)}
}

// Theme gives Fyne's own widgets the same look.
type Theme struct {
	// Choice is light or dark. Anything else follows the system.
	Choice string
}

func (t Theme) variant(system fyne.ThemeVariant) fyne.ThemeVariant {
	if chosen, set := map[string]fyne.ThemeVariant{"light": theme.VariantLight, "dark": theme.VariantDark}[t.Choice]; set {
		return chosen
	}
	return system
}

var stockColors = map[fyne.ThemeColorName]Color{
	theme.ColorNameBackground: Page, theme.ColorNamePlaceHolder: Muted,
	theme.ColorNameDisabled: Muted, theme.ColorNamePrimary: Accent, theme.ColorNameForegroundOnPrimary: OnAccent,
	theme.ColorNameButton: Chosen, theme.ColorNameHover: Hover, theme.ColorNameFocus: Chosen, theme.ColorNameSelection: Selection,
	theme.ColorNameInputBackground: Card, theme.ColorNameInputBorder: Edge, theme.ColorNameSeparator: Border,
	theme.ColorNameMenuBackground: Card, theme.ColorNameOverlayBackground: Card, theme.ColorNameError: Red,
	theme.ColorNameScrollBar: Edge, theme.ColorNameScrollBarBackground: Clear,
}

// Color implements fyne.Theme.
func (t Theme) Color(name fyne.ThemeColorName, variant fyne.ThemeVariant) color.Color {
	variant = t.variant(variant)
	if name == theme.ColorNameForeground {
		// A menu's shortcuts get the low byte of 95% of this alpha, which of 0xffff would be too faint to read.
		r, g, b, _ := Ink.In(variant).RGBA()
		return color.RGBA64{R: uint16(r), G: uint16(g), B: uint16(b), A: 0xff60}
	}
	if role, ours := stockColors[name]; ours {
		return role.In(variant)
	}
	return theme.DefaultTheme().Color(name, variant)
}

// Font implements fyne.Theme.
func (Theme) Font(style fyne.TextStyle) fyne.Resource {
	switch {
	case style.Symbol:
		return theme.DefaultTheme().Font(style)
	case style.Monospace:
		return mono
	case style.Bold && style.Italic:
		return boldItalic
	case style.Bold:
		return bold
	case style.Italic:
		return italic
	}
	return regular
}

// Icon implements fyne.Theme.
func (Theme) Icon(name fyne.ThemeIconName) fyne.Resource { return theme.DefaultTheme().Icon(name) }

// Size implements fyne.Theme.
func (Theme) Size(name fyne.ThemeSizeName) float32 {
	switch name {
	case theme.SizeNameInputRadius, theme.SizeNameInnerPadding:
		return 6
	case theme.SizeNameLineSpacing:
		return 0
	case theme.SizeNameText:
		return 13
	}
	return theme.DefaultTheme().Size(name)
}

// The fonts' lines are as tall as those of Chinese ones: Fyne cuts a fallback font's text to the height of ours.
var (
	regular    = fyne.NewStaticResource("regular.otf", assets.Regular)
	italic     = fyne.NewStaticResource("italic.otf", assets.Italic)
	bold       = fyne.NewStaticResource("bold.otf", assets.Bold)
	boldItalic = fyne.NewStaticResource("bold-italic.otf", assets.BoldItalic)
	mono       = fyne.NewStaticResource("mono.ttf", assets.Mono)
)
