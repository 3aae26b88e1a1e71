package output

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	// progressInterval is also how long work must last to get a progress line at all.
	progressInterval = 200 * time.Millisecond
	progressBarWidth = 30
)

// IsTerminal reports whether file is a terminal.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// A Console is stderr: messages, and below them one line of progress. It may be shared.
type Console struct {
	file  *os.File
	mu    sync.Mutex
	shown int // columns of progress on the screen
}

// NewConsole returns a console that writes to file.
func NewConsole(file *os.File) *Console { return &Console{file: file} }

// Say prints a message, which may hold anyone's text.
func (c *Console) Say(message string) {
	c.show("")
	for line := range strings.SplitSeq(message, "\n") {
		_, _ = fmt.Fprintln(c.file, Safe(line))
	}
}

// show replaces the line of progress. It needs no escape sequence, so it works on any terminal.
func (c *Console) show(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if line != "" || c.shown > 0 {
		_, _ = fmt.Fprint(c.file, "\r", Pad(line, c.shown), "\r")
		c.shown = Width(line)
	}
}

// Progress shows, on a terminal only and until stop is called, how many of total
// bytes done reports. A total below 0 is unknown.
func (c *Console) Progress(total int64, done func() int64) (stop func()) {
	if !IsTerminal(c.file) {
		return func() {}
	}
	began, ticker, stopped := time.Now(), time.NewTicker(progressInterval), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for {
			select {
			case <-stopped:
				ticker.Stop()
				c.show("")
				return
			case <-ticker.C:
				columns, _, err := term.GetSize(int(c.file.Fd()))
				if err != nil || columns == 0 {
					columns = 80
				}
				c.show(progressLine(done(), total, time.Since(began), columns-1))
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		drawing.Wait()
	})
}

func progressLine(done, total int64, elapsed time.Duration, width int) string {
	rate := float64(done) / elapsed.Seconds()
	speed := Bytes(int64(rate)) + "/s"
	if total <= 0 {
		return Clip(fmt.Sprintf("%s read  %s  %s", Bytes(done), speed, Duration(elapsed.Round(time.Second))), width)
	}
	left := "finishing"
	switch {
	case done == 0:
		left = "starting"
	case done < total:
		left = Duration(time.Duration(float64(total-done)/rate+1)*time.Second) + " left"
	}
	figures := fmt.Sprintf("%3d%%  %s of %s  %s  %s", min(done, total)*100/total, Bytes(done), Bytes(total), speed, left)
	// The bar's width must not follow the figures', or it would jitter.
	const figuresWidth = 52
	if room := min(width-figuresWidth, progressBarWidth); room >= 5 {
		filled := int(min(done, total) * int64(room) / total)
		figures = strings.Repeat("█", filled) + strings.Repeat("░", room-filled) + " " + figures
	}
	return Clip(figures, width)
}
