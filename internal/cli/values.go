package cli

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/input"
	"github.com/jetcount/jetcount/internal/output"
)

// A size is a flag such as 512MiB.
type size int64

func (s *size) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n > math.MaxInt64 {
		return errors.New("use a size such as 512MiB or 2GB")
	}
	*s = size(n)
	return nil
}

func (s *size) String() string {
	if *s == 0 {
		return "0" // help leaves this default out
	}
	return output.Bytes(int64(*s))
}

func (*size) Type() string { return "SIZE" }

// A duration is a flag such as 90s, 1h30m or 7d. It is never negative.
type duration time.Duration

func (d *duration) Set(text string) error {
	parsed, err := client.ParseDuration(text)
	*d = duration(parsed)
	return err
}

func (d *duration) String() string {
	if *d == 0 {
		return "0" // help leaves this default out
	}
	return output.Duration(time.Duration(*d))
}

func (*duration) Type() string { return "DURATION" }

// A positive is a flag for a number of things. It stays 0 unless given.
type positive int

func (p *positive) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("use a whole number from 1 up")
	}
	*p = positive(n)
	return nil
}

func (p *positive) String() string { return strconv.Itoa(int(*p)) }

func (*positive) Type() string { return "N" }

// A whole is a flag for a word's count.
type whole uint64

func (w *whole) Set(text string) error {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return errors.New("use a whole number such as 100")
	}
	*w = whole(n)
	return nil
}

func (w *whole) String() string { return strconv.FormatUint(uint64(*w), 10) }

func (*whole) Type() string { return "N" }

// An encodingName is a flag such as latin1.
type encodingName string

func (e *encodingName) Set(text string) error {
	*e = encodingName(text)
	_, err := input.ParseEncoding(text)
	return err
}

func (e *encodingName) String() string { return string(*e) }

func (*encodingName) Type() string { return "ENCODING" }
