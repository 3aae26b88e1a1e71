// Package corpus makes the benchmark's inputs. In all of them only spaces and
// line feeds separate words, so that DuckDB's split and Hadoop's rule agree.
package corpus

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
)

// A Corpus is a repeatable text of any length.
type Corpus struct {
	Name string
	size int // bytes at scale 1
	open func() (nextLine func() []byte, err error)
}

// The corpora. Source, Scripts and Long have words unlike those of prose and logs.
var (
	Prose   = Corpus{"prose.txt", 239_713_914, prose} // six copies of the dictionary
	Logs    = Corpus{"logs.txt", 256e6, events(logLine)}
	JSON    = Corpus{"logs.jsonl", 256e6, events(jsonLine)}
	Unique  = Corpus{"unique.txt", 170e6, events(uniqueLine)} // 10 million words, none twice
	Source  = Corpus{"source.txt", 200e6, source}
	Scripts = Corpus{"scripts.txt", 200e6, scripts}
	Long    = Corpus{"long.txt", 200e6, long}
)

// File returns the path under dir of the corpus at a multiple of its usual size,
// in whole lines. It makes the file unless it is there.
func (c Corpus) File(dir string, scale float64) (string, error) {
	path := filepath.Join(dir, fmt.Sprintf("x%.4g", scale), c.Name)
	return path, Cache(path, func(out io.Writer) error {
		nextLine, err := c.open()
		for left := int(math.Round(float64(c.size) * scale)); err == nil && left > 0; {
			line := nextLine()
			left -= len(line)
			_, err = out.Write(line)
		}
		return err
	})
}

// Cache makes the file at path unless it is there. An interrupted write leaves none.
func Cache(path string, write func(io.Writer) error) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	if err := errors.Join(write(out), out.Flush(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}
