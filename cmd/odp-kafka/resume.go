package main

import (
	"github.com/spf13/cobra"

	"github.com/odp-kafka/odp-kafka/offsets"
)

func newResumeCommand(app *app) *cobra.Command {
	resume := &request{Command: offsets.Command{Action: offsets.ActionResume}}
	return resume.attach(app, &cobra.Command{
		Use:   "resume ENTITY",
		Short: "Go on with a paused or stopped entity",
		Long: `Resume ends a pause. It also tries a stopped entity again from its checkpoint, as a restart does,
but with the settings that the connector was started with.`,
		Example: `  odp-kafka resume orders`,
	})
}
