package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/jetcount/jetcount/mapper"
	"github.com/jetcount/jetcount/reducer"
)

// A crew is the roles of one process. They stop in the reverse of the order they
// started in, so that each can drain into those before it.
type crew struct {
	fail  context.CancelCauseFunc
	stops []func() error
}

// withCrew calls run with a context that also ends when a role fails, and then stops the crew.
func withCrew(ctx context.Context, run func(context.Context, *crew) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	c := &crew{fail: fail}
	err := blame(ctx, run(ctx, c))
	for _, stop := range slices.Backward(c.stops) {
		// A failure to drain matters more than the interrupt that began it.
		if stopErr := stop(); errors.Is(err, errInterrupted) {
			err = cmp.Or(stopErr, err)
		} else {
			err = cmp.Or(err, stopErr)
		}
	}
	return err
}

// start runs a role until its turn to stop.
func (c *crew) start(role func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		err := role(ctx)
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			err = nil
		}
		if err != nil {
			c.fail(err)
		}
		done <- err
	}()
	c.atStop(func() error {
		cancel()
		return <-done
	})
}

func (c *crew) atStop(stop func() error) { c.stops = append(c.stops, stop) }

// own closes a new connection once the roles that use it have stopped.
func (c *crew) own(nc *nats.Conn, err error) (*nats.Conn, error) {
	if err == nil {
		c.atStop(func() error {
			nc.Close()
			return nil
		})
	}
	return nc, err
}

func (c *crew) startMapper(config mapper.Config) {
	c.start(func(ctx context.Context) error { return mapper.Run(ctx, config) })
}

// startReducer returns once the reducer takes queries.
func (c *crew) startReducer(ctx context.Context, config reducer.Config) error {
	ready := make(chan struct{})
	config.Ready = func() { close(ready) }
	c.start(func(ctx context.Context) error { return reducer.Run(ctx, config) })
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
