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

// Fonts holds the window's typefaces, under fonts/.
//
//go:embed fonts/*.*tf
var Fonts embed.FS

// Translations holds a catalog for each language but English, under translations/.
//
//go:embed translations/*.json
var Translations embed.FS

// Icon is the app's icon, as a PNG.
//
//go:embed icon.png
var Icon []byte
