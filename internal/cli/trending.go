package cli

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/output"
)

const historyBarWidth = 40

func (a *app) trendingCommand() *cobra.Command {
	var f queryFlags
	command := &cobra.Command{
		Use:   "trending",
		Short: "Show what is new, rising, falling or gone",
		Long: `Show what is new, rising, falling or gone.

It compares a recent window with the baseline before it. WAS is the baseline's count, scaled
to the window's length. Words with identical counts mostly come from one line, and share a row.`,
		Example: `  jetcount trending
  jetcount trending --since 15m --baseline 2h --min-count 100`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.ask(command.Context(), func(ctx context.Context, c *client.Client) error {
				trends, err := c.Trending(ctx, f.request)
				if err != nil {
					return err
				}
				return a.printTrends(printer(f.format), trends)
			})
		},
	}
	f.registerQuery(command, "5m")
	command.Flags().Var((*duration)(&f.request.Baseline), "baseline", "the time before the window to compare it with (default 30m)")
	f.registerFilters(command, "how many increases, and how many decreases (default 10)")
	return command
}

func (a *app) printTrends(p *output.Printer, trends *client.Trends) error {
	if p.Format == output.JSON {
		return p.JSON(json.Marshal(trends))
	}
	a.sayWindow(trends.Window)
	if trends.Baseline != nil {
		a.console.Say("baseline " + output.Period(trends.Baseline.From, trends.Baseline.To))
	}
	all := slices.Concat(trends.Increases, trends.Decreases)
	if trends.Note != "" {
		a.console.Say(trends.Note)
	} else if len(all) == 0 {
		a.console.Say("nothing stands out from the baseline")
	}
	if len(all) == 0 && p.Format == output.Aligned {
		return nil
	}
	table := p.Table(output.Text("words"), output.Numeric("count"), output.Numeric("was"), output.Text("trend"))
	for _, trend := range all {
		was := table.Number(uint64(math.Round(trend.Was)))
		if trend.Was > 0 && trend.Was < 1 { // rare is not the same as new
			was = strconv.FormatFloat(trend.Was, 'g', 1, 64)
		}
		table.Add(strings.Join(trend.Words, " "), table.Number(trend.Count), was, trend.Label)
	}
	return table.Flush()
}

func (a *app) historyCommand() *cobra.Command {
	var f queryFlags
	command := &cobra.Command{
		Use:   "history WORD",
		Short: "Show one word's count, minute by minute",
		Example: `  jetcount history refused
  jetcount history --since 6h --format csv refused`,
		Args: arguments(1, 1, "one word"),
		RunE: func(command *cobra.Command, args []string) error {
			f.request.Word = args[0]
			return a.ask(command.Context(), func(ctx context.Context, c *client.Client) error {
				history, err := c.History(ctx, f.request)
				if err != nil {
					return err
				}
				return a.printHistory(printer(f.format), history)
			})
		},
	}
	f.registerQuery(command, "1h")
	return command
}

func (a *app) printHistory(p *output.Printer, history *client.History) error {
	if p.Format == output.JSON {
		return p.JSON(json.Marshal(history))
	}
	a.sayWindow(history.Window)
	var peak, sum uint64
	for _, point := range history.Points {
		peak, sum = max(peak, point.Count), sum+point.Count
	}
	a.console.Say(history.Word + ": " + output.Number(sum) + " in the window, " + output.Number(history.Total) + " in all")
	columns := []output.Column{output.Text("minute"), output.Numeric("count")}
	if p.Format == output.Aligned {
		columns = append(columns, output.Text(""))
	}
	table := p.Table(columns...)
	for _, point := range history.Points {
		if p.Format == output.Aligned {
			table.Add(point.Time.Local().Format("Jan _2 15:04"), table.Number(point.Count), output.Bar(point.Count, peak, historyBarWidth))
		} else {
			table.Add(point.Time.UTC().Format(time.RFC3339), table.Number(point.Count))
		}
	}
	return table.Flush()
}
