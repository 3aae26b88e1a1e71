package main_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jetcount/jetcount/internal/natstest"
)

func readFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	natstest.Check(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		natstest.Check(t, err)
		files[entry.Name()] = string(data)
	}
	return files
}

func TestCountWritesWhatHadoopWrites(t *testing.T) {
	inputs, err := filepath.Glob("testdata/hadoop/*/in")
	if err != nil || len(inputs) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, in := range inputs {
		dir := filepath.Dir(in)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			out := filepath.Join(t.TempDir(), "new", "out")
			args := []string{"count", in, "-o", out}
			flags, _ := os.ReadFile(filepath.Join(dir, "flags")) // most cases have none
			for _, flag := range regexp.MustCompile(`'[^']*'|\S+`).FindAllString(string(flags), -1) {
				args = append(args, strings.Trim(flag, "'"))
			}
			wantOutput(t, run(t, "", args...), "")
			if got, want := readFiles(t, out), readFiles(t, filepath.Join(dir, "out")); !maps.Equal(got, want) {
				t.Errorf("wrote %q, want %q", got, want)
			}
		})
	}
}

func TestExportWritesWhatHadoopWrites(t *testing.T) {
	s, out := serve(t), filepath.Join(t.TempDir(), "out")
	wantOutput(t, s.run("", "publish", "testdata/hadoop/three-parts/in"), "")
	wantOutput(t, s.run("", "export", "--wait", "-o", out, "--output-files", "3"), "")
	if got, want := readFiles(t, out), readFiles(t, "testdata/hadoop/three-parts/out"); !maps.Equal(got, want) {
		t.Errorf("wrote %q, want %q", got, want)
	}
}
