package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/stream"
)

func (a *app) jobResumeCommand() *cobra.Command {
	var accept bool
	command := &cobra.Command{
		Use:   "resume [NAME]",
		Short: "Go on counting after a gap in the input",
		Long: `Go on counting after a gap in the input.

A lane stalls when input is lost or damaged before it is counted. Without --accept-gap this
only says what was lost. With it the lane skips that, and status records the gap.`,
		Example: "  jetcount job resume orders --accept-gap",
	}
	command.Flags().BoolVar(&accept, "accept-gap", false, "accept that the lost input is never counted")
	return a.named(command, func(ctx context.Context) error {
		return a.manage(ctx, func(ctx context.Context, js jetstream.JetStream) error {
			j, err := job.Open(ctx, js, a.job)
			if err != nil {
				return err
			}
			stalled := false
			for _, lane := range j.AllLanes() {
				reason, err := resumeLane(ctx, ledger.Open(js, j), lane, accept)
				if err != nil {
					return err
				}
				if reason != "" {
					stalled = true
					a.console.Say(reason)
				}
			}
			switch {
			case !stalled:
				a.console.Say("job " + j.Name + " is not stalled")
			case accept:
				a.console.Say("job " + j.Name + " goes on without that input")
			default:
				return fmt.Errorf("job %s is still stalled; add --accept-gap to go on without that input", j.Name)
			}
			return nil
		})
	})
}

// resumeLane returns why a lane was stalled, if it was.
func resumeLane(ctx context.Context, l *ledger.Ledger, number int, accept bool) (reason string, err error) {
	for {
		lane, err := l.LoadLane(ctx, number)
		if err != nil || lane.Stall.Reason == "" {
			return reason, err
		}
		if reason = lane.Stall.Reason; !accept {
			return reason, nil
		}
		if err := lane.AcceptGap(ctx); !errors.Is(err, stream.ErrConflict) {
			return reason, err
		}
	}
}
