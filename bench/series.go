package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

// manySamples is how many it takes for a 99th percentile to mean something.
const manySamples = 100

// A sample is one run or one request.
type sample struct {
	elapsed time.Duration
	peak    int64 // bytes of memory; 0 if not measured
}

// A step takes one sample.
type step func() (sample, error)

// timed makes a step of a function.
func timed(work func() error) step {
	return func() (sample, error) {
		began := time.Now()
		err := work()
		return sample{elapsed: time.Since(began)}, err
	}
}

// then adds a check, which is not timed, to each run of s.
func (s step) then(check func() error) step {
	return func() (sample, error) {
		taken, err := s()
		if err != nil {
			return taken, err
		}
		return taken, check()
	}
}

// A series is the samples of one side of a row.
type series struct {
	times []time.Duration // sorted
	peak  int64
	// With a unit, each sample handled this many items, and is shown as a rate.
	items float64
	unit  string
}

func (s *series) add(taken sample) {
	at, _ := slices.BinarySearch(s.times, taken.elapsed)
	s.times, s.peak = slices.Insert(s.times, at, taken.elapsed), max(s.peak, taken.peak)
}

func (s *series) take(next step) error {
	taken, err := next()
	s.add(taken)
	return err
}

func repeat(n int, next step) (s series, err error) {
	for ; n > 0 && err == nil; n-- {
		err = s.take(next)
	}
	return s, err
}

// alternate takes n samples of each side in turn, so that a slow spell of the machine hits both.
func alternate(n int, ours step, against string, theirs step) (r result, err error) {
	r.against = against
	for ; n > 0 && err == nil; n-- {
		if err = r.ours.take(ours); err == nil {
			err = r.theirs.take(theirs)
		}
	}
	return r, err
}

func (s series) per(items int, unit string) series {
	s.items, s.unit = float64(items), unit
	return s
}

func (s series) median() time.Duration {
	return (s.times[(len(s.times)-1)/2] + s.times[len(s.times)/2]) / 2
}

func (s series) slowest() time.Duration { return s.times[len(s.times)-1] }

// cost returns the median seconds per item.
func (s series) cost() float64 { return s.median().Seconds() / cmp.Or(s.items, 1) }

func (s series) String() string {
	switch n := len(s.times); {
	case n == 0:
		return ""
	case n == 1:
		return s.show(s.median())
	case n < manySamples:
		return fmt.Sprintf("%s (slowest %s)", s.show(s.median()), s.show(s.slowest()))
	default:
		return fmt.Sprintf("%s (p99 %s)", s.show(s.median()), s.show(s.times[(n*99+99)/100-1]))
	}
}

func (s series) show(elapsed time.Duration) string {
	if s.unit == "" {
		return threeDigits(elapsed.Seconds(), "s")
	}
	return threeDigits(s.items/elapsed.Seconds(), s.unit+"/s")
}

// threeDigits rounds a quantity and gives it an SI prefix: "1.25 ms", "240k lines/s".
func threeDigits(value float64, unit string) string {
	value, prefix := humanize.ComputeSI(value)
	digits := fmt.Sprintf("%.3g", value)
	if value >= 100 {
		digits = fmt.Sprintf("%.0f", value)
	}
	if unit == "s" || unit[0] == 'B' {
		return digits + " " + prefix + unit
	}
	return digits + prefix + " " + unit
}
