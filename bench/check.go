package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/zeebo/xxh3"
)

// A fingerprint adds up the hashes of a text's words. Order does not matter to it,
// so a text and a right count of that text have the same one.
type fingerprint struct{ words, hashes uint64 }

func (f *fingerprint) add(word []byte, count uint64) {
	f.words += count
	f.hashes += count * xxh3.Hash(word)
}

var separators = [256]bool{' ': true, '\t': true, '\n': true, '\r': true, '\f': true}

// addLine splits line by Hadoop's rule.
func (f *fingerprint) addLine(line []byte) {
	start := 0
	for i := 0; i <= len(line); i++ {
		if i == len(line) || separators[line[i]] {
			if i > start {
				f.add(line[start:i], 1)
			}
			start = i + 1
		}
	}
}

func (f fingerprint) plus(other fingerprint) fingerprint {
	return fingerprint{f.words + other.words, f.hashes + other.hashes}
}

func (f fingerprint) times(n int) fingerprint {
	return fingerprint{f.words * uint64(n), f.hashes * uint64(n)}
}

func (f fingerprint) check(got fingerprint) error {
	if got != f {
		return fmt.Errorf("wrong counts: %d words with checksum %x, but the input has %d with %x", got.words, got.hashes, f.words, f.hashes)
	}
	return nil
}

// eachLine reads a file. A line is valid only during the call.
func eachLine(path string, yield func(line []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return scanLines(file, yield)
}

func scanLines(text io.Reader, yield func(line []byte) error) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 1<<20), 1<<30)
	for lines.Scan() {
		if err := yield(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}

func fingerprintText(path string) (f fingerprint, err error) {
	err = eachLine(path, func(line []byte) error {
		f.addLine(line)
		return nil
	})
	return f, err
}

// eachCount reads a listing, and refuses one that is not in the order of its words.
func eachCount(path string, yield func(word []byte, count uint64)) error {
	var previous []byte
	return eachLine(path, func(line []byte) error {
		word, digits, _ := bytes.Cut(line, []byte("\t"))
		count, err := strconv.ParseUint(string(digits), 10, 64)
		if err != nil || bytes.Compare(previous, word) >= 0 {
			return fmt.Errorf("the output line %q is malformed or out of order", line)
		}
		previous = append(previous[:0], word...)
		yield(word, count)
		return nil
	})
}

// adds makes a check that the listing in the scratch file out has the wanted fingerprint.
func (t *trial) adds(out string, want fingerprint) func() error {
	return func() error {
		var got fingerprint
		if err := eachCount(t.path(out), got.add); err != nil {
			return err
		}
		return want.check(got)
	}
}

// identical makes a check that the scratch files "ours" and "theirs" hold the same bytes.
func (t *trial) identical(ctx context.Context) func() error {
	return func() error {
		if where, err := command(ctx, "cmp", t.path("ours"), t.path("theirs")).CombinedOutput(); err != nil {
			return errors.Join(fmt.Errorf("the outputs are not identical: %s", tail(where)), err)
		}
		return nil
	}
}
