// Package input finds the files that a user names, and reads their text.
package input

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Stdin is the path of the standard input.
const Stdin = "-"

// ErrNoMatch means that a pattern names nothing that exists.
var ErrNoMatch = errors.New("no such file")

// CheckLocal refuses a URL, with the pipe to use instead.
func CheckLocal(pattern string) error {
	scheme, _, found := strings.Cut(pattern, "://")
	switch {
	case !found || strings.ContainsAny(scheme, `/\.`):
		return nil
	case scheme == "hdfs":
		return fmt.Errorf("%s: jetcount does not read HDFS; use a pipe: hdfs dfs -cat %s | jetcount count", pattern, pattern)
	}
	return fmt.Errorf("%s: jetcount reads only local files; download it, or pipe it in", scheme+"://…")
}

// Walk visits what a path, directory or glob names, in the order of the names.
// It goes on past what it cannot read, and returns the first such error.
// A name that exists is never taken for a glob.
func Walk(pattern string, visit func(path string, info fs.FileInfo)) error {
	w := walker{visit: visit}
	info, err := os.Stat(pattern)
	switch {
	case err == nil:
		w.enter(pattern, info)
		return w.err
	case strings.ContainsAny(pattern, "*?["):
		return w.glob(pattern)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w; check the path", pattern, ErrNoMatch)
	}
	return Unreadable(pattern, err)
}

// Unreadable explains why a path could not be opened.
func Unreadable(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w; check the path and its permissions", path, err)
}

type walker struct {
	visit   func(string, fs.FileInfo)
	parents []fs.FileInfo
	err     error
}

func (w *walker) glob(pattern string) error {
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return fmt.Errorf("%s: %w; check its brackets", pattern, err)
	}
	// As in a shell and in Hadoop, a wildcard does not reach hidden names.
	if !hidden(filepath.Base(pattern)) {
		paths = slices.DeleteFunc(paths, func(path string) bool { return hidden(filepath.Base(path)) })
	}
	if len(paths) == 0 {
		return fmt.Errorf("%s: %w matches; check the pattern", pattern, ErrNoMatch)
	}
	w.found(paths)
	return w.err
}

func hidden(name string) bool { return name[0] == '.' || name[0] == '_' }

// found leaves out sockets, devices and named pipes: they are read only when named.
func (w *walker) found(paths []string) {
	infos, errs := statAll(paths)
	for i, info := range infos {
		if errs[i] != nil {
			w.fail(paths[i], errs[i])
		} else if info.IsDir() || info.Mode().IsRegular() {
			w.enter(paths[i], info)
		}
	}
}

// statsPerGoroutine is the least number of files that is worth a goroutine.
const statsPerGoroutine = 256

func statAll(paths []string) ([]fs.FileInfo, []error) {
	infos, errs := make([]fs.FileInfo, len(paths)), make([]error, len(paths))
	share := max(statsPerGoroutine, len(paths)/runtime.GOMAXPROCS(0)+1)
	var stats sync.WaitGroup
	for first := 0; first < len(paths); first += share {
		stats.Go(func() {
			for i := first; i < min(first+share, len(paths)); i++ {
				infos[i], errs[i] = os.Stat(paths[i])
			}
		})
	}
	stats.Wait()
	return infos, errs
}

func (w *walker) enter(path string, info fs.FileInfo) {
	if !info.IsDir() {
		w.visit(path, info)
		return
	}
	if slices.ContainsFunc(w.parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
		return // a link back to a directory that is being walked
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		w.fail(path, err)
	}
	var paths []string
	for _, entry := range entries {
		if !hidden(entry.Name()) {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
	}
	w.parents = append(w.parents, info)
	w.found(paths)
	w.parents = w.parents[:len(w.parents)-1]
}

func (w *walker) fail(path string, err error) {
	if w.err == nil {
		w.err = Unreadable(path, err)
	}
}

// CheckReadable tries to open a regular file, unless its mode lets everyone read it.
func CheckReadable(path string, info fs.FileInfo) error {
	if !info.Mode().IsRegular() || info.Mode()&0o444 == 0o444 {
		return nil
	}
	file, err := OpenRegular(path)
	if err != nil {
		return err
	}
	return file.Close()
}
