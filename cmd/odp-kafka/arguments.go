package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

// atMost refuses further arguments, and shows the command's form.
func atMost(count int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) > count {
			return fmt.Errorf("unexpected argument %q; write %s", args[count], command.UseLine())
		}
		return nil
	}
}

func oneEntity(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("name an entity, as in '%s orders'", command.CommandPath())
	}
	return atMost(1)(command, args)
}

// requireKnownTopic keeps cobra from answering help on an unknown command with status 0.
func requireKnownTopic(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, err := root.Find([]string{"help"})
	cobra.CheckErr(err)
	help.Args = func(_ *cobra.Command, args []string) error {
		_, _, err := root.Find(args)
		return err
	}
}

// requireShell keeps cobra from printing help, with status 0, where a shell expects a script.
func requireShell(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, err := root.Find([]string{"completion"})
	cobra.CheckErr(err)
	completion.Args = cobra.ArbitraryArgs
	completion.RunE = func(*cobra.Command, []string) error {
		return usageError{errors.New("name a shell: bash, zsh, fish or powershell")}
	}
}
