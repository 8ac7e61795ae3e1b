package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"muster/core/config"
)

func keyCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:   "key PROVIDER",
		Short: "Keep a provider's API key, read from stdin, in the system's keyring. An empty one removes it",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			home, err := config.FindHome()
			if err != nil {
				return badUsage(err)
			}
			settings, err := config.Load(home.SettingsFile())
			provider, known := settings.Providers[args[0]]
			if err == nil && !known {
				err = fmt.Errorf("there is no [providers.%s] in %s", args[0], home.SettingsFile())
			}
			if err != nil {
				return badUsage(err)
			}
			var key []byte
			if streams.interactive() {
				streams.say("Key for %s:", provider.Address().Host)
				key, err = term.ReadPassword(int(streams.In.(*os.File).Fd()))
			} else {
				key, err = io.ReadAll(streams.In)
			}
			if err != nil {
				return err
			}
			return provider.SetKey(string(key))
		},
	}
}
