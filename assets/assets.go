// Package assets holds the files that are built into the binary.
package assets

import "embed"

// Team holds the built-in agents and workflows, a folder for each.
//
//go:embed agents/*.md workflows/*.toml
var Team embed.FS

// NewAgent is the definition that the editor starts from.
//
//go:embed prompts/new-agent.md
var NewAgent string

// SubagentRules ends the system prompt of every subagent.
//
//go:embed prompts/subagent.md
var SubagentRules string

// Prices is the table of hosted models.
//
//go:embed prices.tsv
var Prices string

// The window's typefaces. As slices they need no copy, and lie apart from what a headless command maps.
var (
	//go:embed fonts/Inter-Regular.otf
	Regular []byte
	//go:embed fonts/Inter-Italic.otf
	Italic []byte
	//go:embed fonts/Inter-SemiBold.otf
	Bold []byte
	//go:embed fonts/Inter-SemiBoldItalic.otf
	BoldItalic []byte
	//go:embed fonts/JetBrainsMono-Regular.ttf
	Mono []byte
)

// Translations holds a catalog for each language but English, under translations/.
//
//go:embed translations/*.json
var Translations embed.FS

// Icon is the app's icon, as a PNG.
//
//go:embed icon.png
var Icon []byte
