package main_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/proctest"
)

// external starts a nats-server that is not jetcount's own, on a free port unless options name one.
func external(t *testing.T, options *server.Options) *service {
	t.Helper()
	options.Host, options.NoSigs, options.StoreDir = "127.0.0.1", true, t.TempDir()
	if options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	s, err := server.NewServer(options)
	natstest.Check(t, err)
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(natstest.Patience) {
		t.Fatal("nats-server did not start")
	}
	return &service{t: t, url: s.ClientURL()}
}

func TestQueries(t *testing.T) {
	s := serve(t, "--words", "logs", "--counter", "greetings=Hello")
	path := write(t, "app.log", "Hello you\nHello me\nhello you\n")
	wantMessage(t, s.run("", "publish", "--wait", path), 0, "3 lines, 6 words, 3 distinct")
	wantMessage(t, s.run("", "publish", path), 0, "skipped", "--again")
	wantOutput(t, s.run("old\n", "publish", "--backfill", "--wait"), "")

	wantOutput(t, s.run("", "get", "HELLO", "unseen"), "hello\t3\nunseen\t0\n")
	wantMessage(t, s.run("", "get", "1234"), 1, "never counted")
	wantMessage(t, s.run("", "get", "--job", "other", "hello"), 1, "job create")
	wantOutput(t, s.run("", "top", "-n", "2", "--format", "csv"), "word,count\nhello,3\nyou,2\n")
	wantOutput(t, s.run("", "export"), "hello\t3\nme\t1\nold\t1\nyou\t2\n")
	recent := s.run("", "export", "--since", "5m")
	wantOutput(t, recent, "hello\t3\nme\t1\nyou\t2\n")
	wantText(t, recent.Stderr, "window ", "3 lines, 6 words")
	wantMessage(t, s.run("", "trending"), 0, "no baseline")
	history := s.run("", "history", "you")
	wantMessage(t, history, 0, "2 in the window")
	wantText(t, history.Stdout, ":00Z\t2\n")

	wantOutput(t, s.run("", "publish", "--again", path), "")
	var status client.Status
	natstest.Check(t, json.Unmarshal([]byte(s.run("", "status", "--wait", "--format", "json").Stdout), &status))
	if status.Lines != 7 || status.Counters["greetings"] != 4 {
		t.Errorf("got %+v", status)
	}
	wantText(t, s.run("", "status").Stdout, "counter greetings", "LANE", "PARTITION", "reducer")
}

func TestServeKeepsToTheStoredRules(t *testing.T) {
	s := serve(t, "--lower", "--partitions", "3")
	wantOutput(t, s.run("Hello\n", "publish"), "")
	wantMessage(t, s.Stop(), 0)
	wantMessage(t, run(t, "", serveArgs(s.dir, "--words", "logs")...), 1, "--lower", "--words logs", "job delete")
	wantMessage(t, run(t, "", serveArgs(s.dir, "--partitions", "4")...), 1, "--partitions")
	for _, flags := range [][]string{nil, {"--lower"}} {
		s.start(flags...)
		wantOutput(t, s.run("", "get", "--wait", "HELLO"), "hello\t1\n")
		s.Signal(syscall.SIGTERM)
		wantMessage(t, s.Wait(), 0)
	}
}

func TestJobCommands(t *testing.T) {
	s := serve(t)
	create := []string{"job", "create", "logs", "--words", "logs", "--lanes", "2", "--retention", "2d"}
	wantMessage(t, s.run("", create...), 0, "created")
	wantMessage(t, s.run("", create...), 0, "already exists")
	wantMessage(t, s.run("", "job", "create", "logs", "--words", "logs"), 1, "--retention", "48h")
	wantMessage(t, s.run("", "job", "set", "logs", "--lanes", "3", "--memory-limit", "1GiB"), 0, "--lanes 3")
	wantMessage(t, s.run("", create...), 0, "keeps --lanes 3")
	wantMessage(t, s.run("", "job", "set", "logs", "--lanes", "1"), 1, "cannot be removed")
	wantOutput(t, s.run("", "job", "list"), "default\t8\t1\t1\t--words whitespace\nlogs\t8\t3\t1\t--words logs\n")
	wantText(t, s.run("", "job", "show", "logs", "--format", "tsv").Stdout, "memory-limit\t1.0 GiB\n", "trim-delay\t0s\n", "lane-size\t512 MiB\n")
	wantMessage(t, s.run("ERROR 12:00\n", "publish", "--job", "logs", "--wait"), 0, "1 line, 1 word")
	wantMessage(t, s.run("", "job", "delete", "logs"), 0, "deleted")
	wantMessage(t, s.run("", "job", "show", "logs"), 1, "no such job")
}

func TestCompletion(t *testing.T) {
	s := serve(t)
	const files, noFiles = ":0\n", ":4\n"
	for line, want := range map[string]string{
		"count":                       files,
		"top":                         noFiles,
		"count --words":               "whitespace\ntext\nlogs\n" + noFiles,
		"top --job":                   "default\n" + noFiles,
		"job show":                    "default\n" + noFiles,
		"job show -s " + vacantURL(t): noFiles,
	} {
		cmd := proctest.Command(append(strings.Fields("__complete "+line), "")...)
		cmd.Env = append(cmd.Env, "JETCOUNT_SERVER="+s.url)
		wantOutput(t, proctest.StartCommand(t, cmd).Wait(), want)
	}
}

func TestFollowAndListen(t *testing.T) {
	s := serve(t)
	follower := proctest.Start(t, "publish", "--server", s.url, "--follow", write(t, "app.log", "followed\n"))
	listener := proctest.Start(t, "listen", "--server", s.url, "--http", "127.0.0.1:0", "logs.>")
	_, address := listener.Ready()
	wantOutput(t, run(t, "", "health", "--http", address), "healthy\n")
	natstest.Check(t, s.dial().Publish("logs.api", []byte("heard")))
	natstest.Until(t, "both are counted", func() bool { return s.run("", "export").Stdout == "followed\t1\nheard\t1\n" })
	wantMessage(t, follower.Stop(), 0)
	wantMessage(t, listener.Stop(), 0)
}

func TestWorkersWaitForNATSAndForJobs(t *testing.T) {
	url := vacantURL(t)
	mapper := proctest.Start(t, "mapper", "--server", url)
	mapper.Await("waiting for NATS")
	port, err := strconv.Atoi(url[strings.LastIndex(url, ":")+1:])
	natstest.Check(t, err)
	s := external(t, &server.Options{JetStream: true, Port: port})
	mapper.Ready()

	wantMessage(t, s.run("", "job", "create"), 0, "created")
	wantText(t, s.run("", "job", "show", "--format", "tsv").Stdout, "trim-delay\t2m30s\n")
	_, err = s.dial().Request("jetcount.default.lines", []byte("captured"), natstest.Patience)
	natstest.Check(t, err)
	wantMessage(t, s.run("", "health"), 1, "not healthy", "reducer")
	wantMessage(t, s.run("", "top", "--timeout", "200ms"), 1, "no reducer")

	reducer := proctest.Start(t, "reducer", "--server", url)
	wantOutput(t, s.run("", "top", "--wait"), "captured\t1\n")
	natstest.Until(t, "the job is healthy", func() bool { return s.run("", "health").Code == 0 })
	wantMessage(t, mapper.Stop(), 0)
	wantMessage(t, reducer.Stop(), 0)
}

func TestAServerWithoutJetStreamIsRefused(t *testing.T) {
	s := external(t, &server.Options{})
	for _, line := range []string{"mapper", "serve --http off", "job create", "top", "publish"} {
		wantMessage(t, s.run("", strings.Fields(line)...), 1, "-js")
	}
}

func TestResumeAcceptsAGap(t *testing.T) {
	s := external(t, &server.Options{JetStream: true})
	js, err := jetstream.New(s.dial())
	natstest.Check(t, err)
	logs, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LOGS", Subjects: []string{"logs"}})
	natstest.Check(t, err)
	for _, line := range []string{"lost", "kept"} {
		_, err = js.Publish(t.Context(), "logs", []byte(line))
		natstest.Check(t, err)
	}
	wantMessage(t, s.run("", "job", "create", "--from-stream", "LOGS"), 0)
	natstest.Check(t, logs.Purge(t.Context(), jetstream.WithPurgeKeep(1)))

	proctest.Start(t, "serve", "--server", s.url, "--http", "off").Ready()
	natstest.Until(t, "the lane stalls", func() bool { return strings.Contains(s.run("", "health").Stderr, "--accept-gap") })
	wantMessage(t, s.run("", "job", "resume"), 1, "still stalled")
	wantMessage(t, s.run("", "job", "resume", "--accept-gap"), 0, "goes on")
	wantOutput(t, s.run("", "export", "--wait"), "kept\t1\n")
	wantText(t, s.run("", "status", "--format", "tsv").Stdout, "gaps accepted\t1\n")
}
