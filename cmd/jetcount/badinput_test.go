package main_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/proctest"
	"github.com/jetcount/jetcount/internal/words"
)

func TestBadUsage(t *testing.T) {
	server := vacantURL(t)
	for line, advice := range map[string]string{
		"cuont":                         "count",
		"count --nope":                  "jetcount count --help",
		"count --words sentences":       "logs",
		"count --match (":               "--match",
		"count --counter hello":         "NAME=TEXT",
		"count --keep-empty":            "--delimiter",
		"count --format xml":            "tsv, csv, json",
		"count --sort size":             "word or count",
		"count --output-files 2":        "needs -o",
		"count -o hdfs://nn/out":        "hdfs dfs -put",
		"count --encoding klingon":      "latin1",
		"serve --http 8080":             "HOST:PORT",
		"listen a..b":                   "not a NATS subject",
		"top -n 0":                      "from 1 up",
		"top --since yesterday":         "5m",
		"top --job a.b":                 "letters",
		"top --min-count -1":            "whole number",
		"page --http off":               "needs an --http address",
		"help cuont":                    "no command",
		"completion tcsh":               "bash, zsh",
		"get":                           "at least one word",
		"history a b":                   "one word",
		"publish --follow":              "needs files",
		"job":                           "create, list",
		"job set x":                     "--lane-size",
		"job delete":                    "name the job",
		"job create x --subject logs":   "--from-stream",
		"job create x --partitions 999": "256",
	} {
		t.Run(line, func(t *testing.T) {
			wantMessage(t, run(t, "", strings.Fields("--server "+server+" "+line)...), 2, advice)
		})
	}
}

func TestCountRefusesBadInput(t *testing.T) {
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	_, err := zipper.Write([]byte(distinctWords(10_000)))
	natstest.Check(t, err)
	natstest.Check(t, zipper.Close())
	good, dir := write(t, "good.txt", "hello\n"), t.TempDir()
	loop := filepath.Join(t.TempDir(), "loop.txt") // unreadable even for root
	natstest.Check(t, os.Symlink(loop, loop))

	for name, c := range map[string]struct{ args, parts []string }{
		"missing path":       {[]string{filepath.Join(dir, "gone.txt")}, []string{"gone.txt", "check the path"}},
		"unreadable path":    {[]string{loop}, []string{"loop.txt", "check the path"}},
		"glob with no match": {[]string{filepath.Join(dir, "*.log")}, []string{"*.log", "check the pattern"}},
		"hdfs":               {[]string{"hdfs://nn/in"}, []string{"hdfs dfs -cat"}},
		"cut-off archive":    {[]string{write(t, "cut.gz", archive.String()[:archive.Len()/2])}, []string{"cut.gz", "cut off"}},
		"long word":          {[]string{write(t, "long.txt", "ok\n"+strings.Repeat("x", words.MaxWord+1))}, []string{"long.txt", "byte 4"}},
		"missing stop words": {[]string{"--stop-words", filepath.Join(dir, "stop.txt")}, []string{"--stop-words", "stop.txt"}},
		"latin1 stop words":  {[]string{"--stop-words", write(t, "stop.txt", "caf\xe9\n")}, []string{"stop.txt", "UTF-8"}},
		"existing output":    {[]string{"-o", dir}, []string{dir, "already exists"}},
	} {
		t.Run(name, func(t *testing.T) {
			wantMessage(t, run(t, "", append([]string{"count", "-o", filepath.Join(dir, "out"), good}, c.args...)...), 1, c.parts...)
			wantEmpty(t, dir)
		})
	}
}

func TestCountNamesFilesThatAreNotUTF8(t *testing.T) {
	for text, want := range map[string]string{"a\xff a\xff\n": "a\ufffd\t2\n", "a\x00 b\n": "a\x00\t1\nb\t1\n"} {
		result := run(t, "", "count", write(t, "odd\x1b.txt", text))
		wantOutput(t, result, want)
		if wantText(t, result.Stderr, `odd\x1b.txt`); strings.Count(result.Stderr, "--encoding") != 1 {
			t.Errorf("want one message about --encoding:\n%s", result.Stderr)
		}
	}
}

func TestClientsSayThatThereIsNoServer(t *testing.T) {
	server := vacantURL(t)
	for _, line := range []string{"get a", "top", "export", "publish", "status", "health", "job list", "job create --timeout 300ms"} {
		wantMessage(t, run(t, "", strings.Fields(line+" --server "+server)...), 1, server, "jetcount serve")
	}
	cmd := proctest.Command("top")
	cmd.Env = append(cmd.Env, "NATS_URL="+server)
	wantMessage(t, proctest.StartCommand(t, cmd).Wait(), 1, server)
}

func TestServeSaysWhyItCannotStart(t *testing.T) {
	wantMessage(t, run(t, "", serveArgs(t.TempDir(), "--port", "99999")...), 2, "65535")
	port, _ := busyPort(t)
	wantMessage(t, run(t, "", serveArgs(t.TempDir(), "--port", port)...), 1, port, "--port")
	wantMessage(t, run(t, "", serveArgs(t.TempDir(), "--http", "127.0.0.1:"+port)...), 1, port, "--http")
	wantMessage(t, run(t, "", serveArgs(serve(t).dir)...), 1, "another jetcount", "--data")
}

func TestJobSurvivesBadMessages(t *testing.T) {
	s := serve(t)
	nc := s.dial()
	reply, err := nc.Request("jetcount.default.query.top", []byte(`{"n":`), natstest.Patience)
	natstest.Check(t, err)
	wantText(t, string(reply.Data), `"code":400`)

	long := strings.Repeat("x", words.MaxWord+1)
	wantMessage(t, s.run("", "publish", write(t, "long.txt", long)), 1, "long.txt", "byte 1")
	_, err = nc.Request("jetcount.default.lines", []byte("before "+long+" after"), natstest.Patience)
	natstest.Check(t, err)
	wantOutput(t, s.run("", "export", "--wait"), "after\t1\nbefore\t1\n")
	wantText(t, s.run("", "status", "--format", "tsv").Stdout, "words skipped as too long\t1\n")
}

// smallDisk mounts a file system of a size such as 2m.
func smallDisk(t *testing.T, size string) string {
	t.Helper()
	dir := t.TempDir()
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size="+size, "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("NOT TESTED: a full disk needs a small tmpfs, and none can be mounted here: %v: %s", err, out)
	}
	t.Cleanup(func() { natstest.Check(t, exec.Command("umount", dir).Run()) })
	return dir
}

func TestCountOnAFullDisk(t *testing.T) {
	dir := smallDisk(t, "2m")
	wantMessage(t, run(t, distinctWords(300_000), "count", "-o", filepath.Join(dir, "out")), 1, "free some space")
	wantEmpty(t, dir)
}

func TestServeOnAFullDisk(t *testing.T) {
	s := &service{t: t, dir: smallDisk(t, "16m")}
	s.start("--lane-size", "4MiB")
	ballast := filepath.Join(s.dir, "ballast")
	natstest.Check(t, os.WriteFile(ballast, make([]byte, 15<<20), 0o600))
	nc, acknowledged := s.dial(nats.NoReconnect()), 0
	for ; acknowledged < 1000; acknowledged++ {
		line := fmt.Sprintf("line%d", acknowledged)
		for range 1000 {
			line += " " + rand.Text()
		}
		if reply, err := nc.Request("jetcount.default.lines", []byte(line), 5*time.Second); err != nil || !stored(reply) {
			break
		}
	}
	wantMessage(t, s.Wait(), 1, "the disk is full", "--data")

	natstest.Check(t, os.Remove(ballast))
	s.start()
	counts := s.run("", "export", "--wait", "--prefix", "line").Stdout
	for i := range acknowledged {
		wantText(t, counts, fmt.Sprintf("line%d\t1\n", i))
	}
	if acknowledged == 0 {
		t.Error("the disk was full before the first line")
	}
}
