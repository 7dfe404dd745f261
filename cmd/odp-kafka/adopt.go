package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/odp-kafka/odp-kafka/odp"
	"github.com/odp-kafka/odp-kafka/offsets"
)

func newAdoptCommand(app *app) *cobra.Command {
	adopt := &request{Command: offsets.Command{Action: offsets.ActionAdopt}}
	adopt.risk = func(entity string) string {
		return "This makes " + entity + " follow the changes after " + adopt.Token + ", without a load and in place of any token it has.\n" +
			"Earlier rows and changes do not reach the topic, and the other tool must not read the subscription again."
	}
	command := adopt.attach(app, &cobra.Command{
		Use:   "adopt ENTITY --token TOKEN",
		Short: "Continue another tool's subscription from its token, without a load",
		Long: `Adopt takes over the subscription that another tool made with the same SAP user and service, and
follows the changes after its last token. Stop that tool first. The topic then lacks the rows that
have not changed; for a table, 'odp-kafka repair' adds them without touching the subscription.`,
		Example: `  odp-kafka adopt orders --token D20260415084410_000038000
  odp-kafka adopt orders --token "$(cat last-delta-link.txt)" --yes`,
		PreRunE: func(*cobra.Command, []string) (err error) {
			if adopt.Token, err = odp.ParseToken(adopt.Token); err != nil {
				return usageError{fmt.Errorf("--token %w", err)}
			}
			return nil
		},
	})
	command.Flags().StringVar(&adopt.Token, "token", "", "the last delta `token` that the other tool was given, or its whole delta link")
	cobra.CheckErr(command.MarkFlagRequired("token"))
	return command
}
