package main_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/proctest"
)

// distinctWords returns n different words, one a line, in order.
func distinctWords(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "word%07d\n", i)
	}
	return text.String()
}

func TestCountFlags(t *testing.T) {
	const text = "b a c\nB b ab\nc b\n"
	stopWords := write(t, "stop.txt", "\xff\xfeB\x00\r\x00\n\x00c\x00\r\x00\n\x00") // UTF-16 with CRLF
	for _, c := range []struct {
		stdin string
		flags []string
		want  string
	}{
		{text, nil, "B\t1\na\t1\nab\t1\nb\t3\nc\t2\n"},
		{text, []string{"-n", "3"}, "b\t3\nc\t2\nB\t1\n"},
		{text, []string{"-n", "3", "--sort", "word"}, "B\t1\nb\t3\nc\t2\n"},
		{text, []string{"--sort", "count", "--lower", "--exclude", "C"}, "b\t4\na\t1\nab\t1\n"},
		{text, []string{"--prefix", "a"}, "a\t1\nab\t1\n"},
		{text, []string{"--min-count", "2", "--format", "table"}, "WORD  COUNT\nb         3\nc         2\n"},
		{text, []string{"--lower", "--stop-words", stopWords}, "a\t1\nab\t1\n"},
		{text, []string{"--match", "^c", "--skip", "b"}, "c\t1\n"},
		{"=1+1 a,b \x1b[2J\n", []string{"--format", "csv"}, "word,count\n\x1b[2J,1\n\"'=1+1\",1\n\"a,b\",1\n"},
		{"\x1b[31mfail\x1b[0m FAIL 10.0.0.1\n", []string{"--words", "logs"}, "fail\t2\n"},
		{`{"a":{"b":"x y"},"c":"x"}` + "\nnot JSON\n", []string{"--field", "a.b", "--field", "c"}, "x\t2\ny\t1\n"},
		{"caf\xe9\n", []string{"--encoding", "latin1"}, "café\t1\n"},
		{"", nil, ""},
	} {
		t.Run(strings.Join(c.flags, " "), func(t *testing.T) { wantOutput(t, run(t, c.stdin, append([]string{"count"}, c.flags...)...), c.want) })
	}
}

func TestCountReportsCounters(t *testing.T) {
	result := run(t, "hello you\nsay hello\nbye\n", "count", "--counter", "Sensitive.hello=hello", "--match", "hello", "--format", "json")
	wantMessage(t, result, 0, "24 B, 3 lines, 4 words, 3 distinct", "pairs shuffled", "Sensitive.hello=2", "lines left out by --match: 1")
	var counts client.Counts
	natstest.Check(t, json.Unmarshal([]byte(result.Stdout), &counts))
	want := []client.WordCount{{Word: "hello", Count: 2}, {Word: "say", Count: 1}, {Word: "you", Count: 1}}
	if !slices.Equal(counts.Words, want) || counts.Counters["Sensitive.hello"] != 2 || counts.Lines != 3 || counts.DistinctWords != 3 {
		t.Errorf("got %s", result.Stdout)
	}
	if quiet := run(t, "hello\n", "count", "-q"); quiet.Stderr != "" {
		t.Errorf("-q printed %q", quiet.Stderr)
	}
}

func TestVariablesStandInForFlags(t *testing.T) {
	cmd := proctest.Command("count", "--min-count", "1", write(t, "in", "A a b c d\n"))
	cmd.Env = append(cmd.Env, "JETCOUNT_LOWER=true", "JETCOUNT_EXCLUDE=b,c", "JETCOUNT_MIN_COUNT=2", "JETCOUNT_FORMAT=")
	wantOutput(t, proctest.StartCommand(t, cmd).Wait(), "a\t2\nd\t1\n")

	cmd = proctest.Command("count")
	cmd.Env = append(cmd.Env, "JETCOUNT_MEMORY_LIMIT=lots")
	wantMessage(t, proctest.StartCommand(t, cmd).Wait(), 2, "JETCOUNT_MEMORY_LIMIT", "512MiB")
}

func TestWordsShowsEachLine(t *testing.T) {
	const text = "Dec 10 sshd[24200]: Failed\r\n12:00\rlast one"
	wantOutput(t, run(t, text, "words", "--words", "logs"), "sshd\tfailed\n\nlast\tone\n")
	wantOutput(t, run(t, "a b,,c\n", "words", "--delimiter", ",", "--keep-empty", "--format", "table"), "a b,,c\n  → \"a b\"  \"\"  c\n")
	wantOutput(t, run(t, "a b\n\n", "words", "--format", "json"), `{"line":"a b","words":["a","b"]}`+"\n"+`{"line":"","words":[]}`+"\n")
}

func TestCountListsManyPages(t *testing.T) {
	text := distinctWords(400_000)
	wantOutput(t, run(t, text, "count"), strings.ReplaceAll(text, "\n", "\t1\n"))
}

func TestCountTakesA100MBLine(t *testing.T) {
	wantOutput(t, run(t, strings.Repeat("alpha beta gamma be ", 5_000_000), "count"), "alpha\t5000000\nbe\t5000000\nbeta\t5000000\ngamma\t5000000\n")
}

// endlessWords never repeats a word.
type endlessWords struct{ next int }

func (e *endlessWords) Read(buffer []byte) (int, error) {
	text := buffer[:0]
	for ; len(text)+32 < len(buffer); e.next++ {
		text = fmt.Appendf(text, "w%d\n", e.next)
	}
	return len(text), nil
}

func TestCountStopsAtItsMemoryLimit(t *testing.T) {
	result := proctest.Run(t, io.LimitReader(&endlessWords{}, 1<<30), "count", "--memory-limit", "1MiB")
	if wantMessage(t, result, 1, "--memory-limit"); result.Stdout != "" {
		t.Errorf("printed part of the counts: %.100q", result.Stdout)
	}
}

// confined returns a count whose every file would be in dir.
func confined(t *testing.T, flags ...string) (cmd *exec.Cmd, dir string) {
	cmd = proctest.Command(append([]string{"count"}, flags...)...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(cmd.Env, "TMPDIR="+cmd.Dir)
	return cmd, cmd.Dir
}

func pipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	natstest.Check(t, err)
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	return reader, writer
}

func TestCountLeavesNothingBehind(t *testing.T) {
	many := write(t, "many", distinctWords(200_000))
	t.Run("success", func(t *testing.T) {
		cmd, dir := confined(t, "-n", "1", many)
		wantOutput(t, proctest.StartCommand(t, cmd).Wait(), "word0000000\t1\n")
		wantEmpty(t, dir)
	})
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String()+" while reading", func(t *testing.T) {
			cmd, dir := confined(t, "-o", filepath.Join("new", "out"))
			reader, writer := pipe(t)
			cmd.Stdin = reader
			p := proctest.StartCommand(t, cmd)
			_, err := writer.WriteString(distinctWords(100_000)) // more than a pipe holds, so it is being read
			natstest.Check(t, err)
			p.Signal(signal)
			wantMessage(t, p.Wait(), 1, "interrupted")
			wantEmpty(t, dir)
		})
	}
	printing := func(t *testing.T) (p *proctest.Process, reader *os.File, dir string) {
		cmd, dir := confined(t, many)
		reader, writer := pipe(t)
		cmd.Stdout = writer
		p = proctest.StartCommand(t, cmd)
		natstest.Check(t, writer.Close())
		_, err := bufio.NewReader(reader).ReadString('\n')
		natstest.Check(t, err)
		return p, reader, dir
	}
	t.Run("interrupt while the output is blocked", func(t *testing.T) {
		p, _, dir := printing(t)
		wantMessage(t, p.Stop(), 1, "interrupted")
		wantEmpty(t, dir)
	})
	t.Run("closed pipe", func(t *testing.T) {
		p, reader, dir := printing(t)
		natstest.Check(t, reader.Close())
		if result := p.Wait(); result.Code != 0 || result.Stderr != "" {
			t.Errorf("got %+v, want silence", result)
		}
		wantEmpty(t, dir)
	})
}
