package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/odp-kafka/odp-kafka/connector/demo"
)

func newDemoCommand(*app) *cobra.Command {
	var duration time.Duration
	command := &cobra.Command{
		Use:   "demo",
		Short: "Show a load and live changes, with a simulated SAP, broker and registry",
		Long: `Demo runs everything in this process, on loopback: a simulated SAP system, an embedded Kafka broker and
Schema Registry, and the connector. It needs no settings, ignores any that are set, and keeps nothing.`,
		Example: `  odp-kafka demo
  odp-kafka demo --duration 10s`,
		Args: atMost(0),
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, out := command.Context(), command.OutOrStdout()
			if duration < 0 {
				return usageError{errors.New("--duration cannot be negative")}
			}
			if duration > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithCancel(ctx)
				defer time.AfterFunc(duration, cancel).Stop()
				defer cancel()
			}
			landscape, err := demo.Start()
			if err != nil {
				return err
			}
			defer landscape.Close()
			fmt.Fprint(out, "A simulated SAP system, Kafka and a Schema Registry are running in this process. With these\n",
				"settings in a file, try 'odp-kafka status --env-file FILE' or 'odp-kafka tail customers --env-file FILE':\n\n")
			for _, setting := range landscape.Settings {
				fmt.Fprintln(out, quoteSetting(setting))
			}
			fmt.Fprintf(out, "\nThe status page is at %s. Press Ctrl-C to stop.\n\n", landscape.StatusURL)
			return landscape.Run(ctx, version(), out, command.ErrOrStderr())
		},
	}
	command.Flags().DurationVar(&duration, "duration", 0, "end after this time; by default the demo runs until interrupted")
	return command
}
