// Muster is a desktop coding agent for models that run on your own machine.
package main

import (
	"os"

	"muster/ui"
	"muster/ui/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}, ui.Run))
}
