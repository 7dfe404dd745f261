package main

import (
	"github.com/spf13/cobra"

	"github.com/odp-kafka/odp-kafka/offsets"
)

func newPauseCommand(app *app) *cobra.Command {
	pause := &request{Command: offsets.Command{Action: offsets.ActionPause}}
	return pause.attach(app, &cobra.Command{
		Use:   "pause ENTITY",
		Short: "Stop reading an entity until it is resumed",
		Long: `Pause stops all reading of the entity from SAP, also across restarts. Its subscription stays, so
changes gather in SAP's queue and arrive after 'odp-kafka resume'.`,
		Example: `  odp-kafka pause orders`,
	})
}
