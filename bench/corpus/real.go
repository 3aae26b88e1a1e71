package corpus

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode"
)

const (
	dictionary = "/usr/share/dictd/gcide.dict.dz"
	// longestSourceLine leaves out generated blobs, which are not code.
	longestSourceLine = 4096
)

func prose() (func() []byte, error) {
	packed, err := os.ReadFile(dictionary)
	if err != nil {
		return nil, fmt.Errorf("%w; prose comes from Debian's dict-gcide: run `apt-get install dict-gcide`", err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(reader)
	return cycle(append(bytes.ToValidUTF8(text, nil), '\n')), err
}

// source is the Go files of the toolchain, so it differs between Go releases.
func source() (func() []byte, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, err
	}
	var text []byte
	err = filepath.WalkDir(strings.TrimSpace(string(root))+"/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".go" {
			return err
		}
		code, err := os.ReadFile(path)
		for line := range bytes.Lines(code) {
			if len(line) <= longestSourceLine {
				text = append(append(text, bytes.Map(PlainSpace, bytes.TrimSuffix(line, []byte("\n")))...), '\n')
			}
		}
		return err
	})
	if err == nil && len(text) == 0 {
		err = errors.New("GOROOT holds no Go files; install a complete Go toolchain")
	}
	return cycle(text), err
}

// PlainSpace maps to a space whatever DuckDB and jetcount might read differently.
func PlainSpace(r rune) rune {
	if unicode.IsControl(r) || r == '\uFEFF' {
		return ' '
	}
	return r
}

// cycle returns the lines of text, which ends with a line feed, over and over.
func cycle(text []byte) func() []byte {
	var rest []byte
	return func() []byte {
		if len(rest) == 0 {
			rest = text
		}
		line := rest[:bytes.IndexByte(rest, '\n')+1]
		rest = rest[len(line):]
		return line
	}
}
