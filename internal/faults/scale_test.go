//go:build linux

package faults

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/roster"
)

func TestScalingAndRollingRestart(t *testing.T) {
	lab := newLab(t)
	defer lab.close()
	c := startCluster(lab)
	c.scale(roster.Mapper, 2)
	c.scale(roster.Reducer, 2)
	c.awaitEvenSpread(lanes)
	l := startLoad(c, true)
	l.awaitProgress()

	scale := func(workers, lanes int) {
		l.journal.Printf("scaling to %d workers of each role", workers)
		c.scale(roster.Mapper, workers)
		c.scale(roster.Reducer, workers)
		c.awaitEvenSpread(lanes)
		l.awaitProgress()
	}
	scale(4, lanes)
	const moreLanes = 5
	c.jetcount("job", "set", job.DefaultName, fmt.Sprint("--lanes=", moreLanes))
	c.awaitEvenSpread(moreLanes)
	scale(1, moreLanes)
	scale(2, moreLanes)

	for _, role := range []roster.Role{roster.Mapper, roster.Reducer} {
		for _, worker := range c.workers[role] {
			l.journal.Print("restarting ", worker.name)
			worker.terminate()
			worker.start()
			c.awaitEvenSpread(moreLanes)
		}
	}
	for _, n := range c.nodes {
		l.journal.Print("restarting ", n.name)
		n.terminate()
		n.start()
		c.awaitCurrent()
		l.awaitProgress()
	}
	c.awaitEvenSpread(moreLanes)
	l.await("a new lane has counted a file", func() error {
		status, err := c.status()
		if err != nil {
			return err
		}
		return unless(slices.ContainsFunc(status.Lanes[lanes:], func(lane client.LaneStatus) bool { return lane.Cursor > 0 }), "their cursors are at 0")
	})
	l.finish()
}

func (c *cluster) status() (*client.Status, error) {
	return client.New(c.ledger.JS.Conn(), client.Config{}).Status(c.ctx, client.Request{})
}

// awaitEvenSpread waits until status shows a healthy job whose lanes and partitions are shared evenly by exactly the running workers.
func (c *cluster) awaitEvenSpread(lanes int) {
	c.await("the work is spread evenly", func() error {
		status, err := c.status()
		if err != nil {
			return err
		}
		if !status.Healthy || len(status.Lanes) != lanes {
			return fmt.Errorf("there are %d lanes and the problems %v", len(status.Lanes), status.Problems)
		}
		held := map[string]int{}
		for _, lane := range status.Lanes {
			for _, owner := range lane.Owners {
				held[owner]++
			}
		}
		for _, partition := range status.Partitions {
			for _, owner := range partition.Owners {
				held[owner]++
			}
		}
		for role, items := range map[roster.Role]int{roster.Mapper: lanes, roster.Reducer: partitions} {
			var shares []int
			total := 0
			for _, worker := range status.Workers {
				if worker.Role == string(role) {
					shares, total = append(shares, held[worker.ID]), total+held[worker.ID]
				}
			}
			if len(shares) != len(c.workers[role]) || total != items || slices.Max(shares)-slices.Min(shares) > 1 {
				return fmt.Errorf("%d %ss share %d as %v", len(c.workers[role]), role, items, shares)
			}
		}
		return nil
	})
}
