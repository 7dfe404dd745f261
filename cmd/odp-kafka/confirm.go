package main

import (
	"bufio"
	"errors"
	"strings"

	"github.com/spf13/cobra"
)

// confirm asks on standard error, and returns nil only for a yes.
func confirm(command *cobra.Command, warning string) error {
	command.PrintErrf("%s\nGo on? [y/N] ", warning)
	answers := make(chan string, 1)
	// Reading cannot be interrupted, and Ctrl-C must end the question.
	go func() {
		line, _ := bufio.NewReader(command.InOrStdin()).ReadString('\n')
		answers <- line
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-command.Context().Done():
	}
	if !strings.HasSuffix(answer, "\n") {
		command.PrintErrln()
	}
	if word := strings.ToLower(strings.Trim(answer, " \t\r\n\ufeff")); word == "y" || word == "yes" {
		return nil
	}
	return errors.New("not confirmed, so nothing was sent; give --yes to go on without the question")
}
