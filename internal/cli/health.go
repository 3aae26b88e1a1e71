package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetcount/jetcount/internal/output"
)

func (a *app) healthCommand() *cobra.Command {
	var address string
	command := &cobra.Command{
		Use:   "health",
		Short: "Exit with 0 if a job is healthy, and otherwise say why not",
		Example: `  jetcount health
  jetcount health --http 127.0.0.1:8080    # one process, for a container's check`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if isOff(address) {
				err = a.checkJob(command.Context())
			} else {
				err = a.checkProcess(command.Context(), address)
			}
			if err != nil {
				return err
			}
			return printer(output.Automatic).Line("healthy")
		},
	}
	command.Flags().StringVar(&address, "http", "", "instead, ask the process at this `ADDRESS` whether it is connected")
	return command
}

func (a *app) checkJob(ctx context.Context) error {
	s, err := a.readStatus(ctx, false)
	if err != nil || s.Healthy {
		return err
	}
	message := "job " + s.Job + " is not healthy:"
	for _, problem := range s.Problems {
		message += "\n  " + problem.Description
	}
	return errors.New(message)
}

func (a *app) checkProcess(ctx context.Context, address string) error {
	host, port, err := net.SplitHostPort(strings.TrimSuffix(strings.TrimPrefix(address, "http://"), "/"))
	if err != nil {
		return usageError("--http is an address such as 127.0.0.1:8080")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() { // the address that the process was told to listen on
		host = "127.0.0.1"
	}
	address = net.JoinHostPort(host, port)
	ctx, cancel := context.WithTimeout(ctx, a.connection.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/healthz", nil)
	if err != nil {
		return err
	}
	response, err := new(http.Transport).RoundTrip(request) // directly, whatever proxy is set
	if err != nil {
		return fmt.Errorf("nothing answers at %s: %w; check that the process runs with --http", address, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	reason, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
	return fmt.Errorf("the process at %s is not healthy (%s): %s", address, response.Status, strings.TrimSpace(string(reason)))
}
