// Package assets holds the files that are built into the binary.
package assets

import "embed"

// Agents holds the built-in agent definitions, under agents/.
//
//go:embed agents/*.md
var Agents embed.FS

// SubagentRules ends the system prompt of every subagent.
//
//go:embed prompts/subagent.md
var SubagentRules string

// Fonts holds the window's typefaces, under fonts/.
//
//go:embed fonts/*.*tf
var Fonts embed.FS

// Icon is the app's icon, as a PNG.
//
//go:embed icon.png
var Icon []byte
