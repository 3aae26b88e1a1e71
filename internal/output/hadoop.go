package output

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
)

// MaxParts is the most part files in a Directory, which are all open at once.
const MaxParts = 1000

// A Directory is an output directory in Hadoop's layout.
type Directory struct {
	path    string
	parents []string // those made for it, innermost first
	parts   int
	written bool
}

// CreateDirectory makes path, which must not exist, so that a bad one fails before any counting.
// The caller must Close it.
func CreateDirectory(path string, parts int) (*Directory, error) {
	d := &Directory{path: filepath.Clean(path), parts: parts}
	for parent := filepath.Dir(d.path); parent != filepath.Dir(parent); parent = filepath.Dir(parent) {
		if _, err := os.Lstat(parent); errors.Is(err, fs.ErrNotExist) {
			d.parents = append(d.parents, parent)
		}
	}
	err := os.MkdirAll(filepath.Dir(d.path), 0o777)
	if err == nil {
		err = os.Mkdir(d.path, 0o777)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil, fmt.Errorf("output directory %s already exists; remove it, or give -o another", path)
	case err != nil:
		return nil, fmt.Errorf("%w; give -o a directory that can be made", err)
	}
	return d, nil
}

// Write writes the part files, and then _SUCCESS.
func (d *Directory) Write(rows Rows) error {
	if err := d.writeParts(rows); err != nil {
		return err
	}
	err := os.WriteFile(filepath.Join(d.path, "_SUCCESS"), nil, 0o666)
	d.written = err == nil
	return err
}

func (d *Directory) writeParts(rows Rows) (err error) {
	sinks := make([]sink, d.parts)
	for i := range sinks {
		file, createErr := os.Create(filepath.Join(d.path, fmt.Sprintf("part-r-%05d", i)))
		if createErr != nil {
			return createErr
		}
		sinks[i].out, sinks[i].size = file, max(sinkSize/d.parts, 16<<10)
		defer func() { err = cmp.Or(err, sinks[i].close(), file.Close()) }()
	}
	if d.parts == 1 {
		return rows(sinks[0].addTSV)
	}
	return rows(func(word []byte, count uint64) error { return sinks[hadoopPart(word, d.parts)].addTSV(word, count) })
}

// hadoopPart is HashPartitioner on a Text, whose hash takes bytes as signed.
func hadoopPart(word []byte, parts int) int {
	hash := int32(1)
	for _, b := range word {
		hash = 31*hash + int32(int8(b))
	}
	return int(hash&math.MaxInt32) % parts
}

// Close removes the directory, unless Write succeeded.
func (d *Directory) Close() error {
	if d.written {
		return nil
	}
	err := os.RemoveAll(d.path)
	for _, parent := range d.parents {
		_ = os.Remove(parent) // it stays if something else was put there
	}
	return err
}
