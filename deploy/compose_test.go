//go:build compose

package deploy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/proctest"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	loadPause = 50 * time.Millisecond
	loadLines = 100
)

func TestCompose(t *testing.T) {
	began := time.Now()
	p, counts := newProject(t), tally{}
	done := func(what string) { t.Logf("%4.0fs %s", time.Since(began).Seconds(), what) }
	// step also publishes a file, and checks every count.
	step := func(what string) {
		t.Helper()
		p.jetcount("publish", "--wait", counts.file(t, strings.ReplaceAll(what, " ", "-"), 5000))
		counts.check(t, p.jetcount("export"))
		done(what)
	}
	done("stand-in image")

	p.up()
	step("up")
	p.checkContainers()
	p.awaitSpread(2, 2)
	p.checkPage(counts)

	killed := []string{p.container("nats1"), p.container("mapper"), p.container("reducer"), p.container("page")}
	docker(t, append([]string{"kill"}, killed...)...)
	step("one of each kind killed")
	docker(t, append([]string{"start"}, killed...)...) // Docker takes its own kill for a stop, and restarts nothing
	p.awaitContainers()
	p.awaitSpread(2, 2)
	p.checkPage(counts)

	network, reducer := p.name+"_default", p.container("reducer")
	docker(t, "network", "disconnect", network, reducer)
	step("a reducer cut off")
	docker(t, "network", "connect", network, reducer)
	p.awaitSpread(2, 2)

	p.underLoad(counts, func() {
		p.up("--no-deps", "--scale", "mapper=4", "--scale", "reducer=3", "mapper", "reducer")
		p.awaitSpread(4, 3)
		p.up("--no-deps", "--scale", "mapper=1", "--scale", "reducer=1", "mapper", "reducer")
		p.awaitSpread(1, 1)
	})
	step("scaled up and down")
	p.checkPage(counts)

	p.compose("down")
	p.configure(passwordVariables())
	p.configure(map[string]string{"COMPOSE_FILE": "docker-compose.yml:deploy/users.yml"})
	p.up()
	if result := proctest.Run(t, nil, "top", "--server", p.servers); !strings.Contains(result.Stderr, "refused the credentials") {
		t.Errorf("top without a user: %+v", result)
	}
	p.servers = strings.ReplaceAll(p.servers, "//", "//worker:"+password("worker")+"@")
	step("down and up with passwords")
	p.checkPage(counts)
	if logs := p.compose("logs", "--no-color"); strings.Contains(logs, secret) {
		t.Errorf("a password is in the logs:\n%s", logs)
	}
}

func (p *project) checkContainers() {
	p.t.Helper()
	const format = "{{.Config.User}}{{range .NetworkSettings.Ports}}{{range .}} {{.HostIp}}{{end}}{{end}}"
	for line := range strings.Lines(docker(p.t, append([]string{"inspect", "--format", format}, p.containers()...)...)) {
		if strings.TrimSuffix(strings.TrimSpace(line), " 127.0.0.1") != "65532:65532" {
			p.t.Errorf("a container's user and published addresses are %q", line)
		}
	}
	pinned, err := os.ReadFile("../go.mod")
	natstest.Check(p.t, err)
	version := strings.TrimPrefix(docker(p.t, "exec", p.container("nats1"), "nats-server", "--version"), "nats-server: ")
	if !strings.Contains(string(pinned), "nats-server/v2 "+version) {
		p.t.Errorf("the image has nats-server %s, which is not in go.mod", version)
	}
}

func (p *project) checkPage(counts tally) {
	p.t.Helper()
	for path, want := range map[string]string{
		"/":                     "<title>",
		"/api/jobs/default/top": fmt.Sprintf(`{"word":"common","count":%d}`, counts["common"]),
		"/metrics":              "jetcount_nats_up 1",
	} {
		natstest.Until(p.t, path+" shows "+want, func() bool {
			response, err := http.Get(p.page + path)
			if err != nil {
				return false
			}
			defer func() { _ = response.Body.Close() }()
			body, err := io.ReadAll(response.Body)
			return err == nil && strings.Contains(string(body), want)
		})
	}
}

// underLoad publishes and queries during a change. Every query must be answered, from one snapshot.
func (p *project) underLoad(counts tally, change func()) {
	p.t.Helper()
	cmd := proctest.Command("publish", "--server", p.servers)
	pipe, err := cmd.StdinPipe()
	natstest.Check(p.t, err)
	publisher := proctest.StartCommand(p.t, cmd)
	nc := connect(p.t, p.servers).Conn()
	defer nc.Close()
	queries := client.New(nc, client.Config{})
	stop := natstest.Go(p.t, func(ctx context.Context) error {
		for seen := uint64(0); stream.Sleep(ctx, loadPause); {
			if _, err := io.WriteString(pipe, counts.text("load", loadLines)); err != nil {
				return err
			}
			answer, err := queries.Get(context.WithoutCancel(ctx), client.Request{Words: []string{"common"}})
			if err != nil {
				return err
			}
			if count := answer.Words[0].Count; count != answer.Lines || count < seen {
				return fmt.Errorf("the word that is on every line has count %d in %d lines, and had %d before", count, answer.Lines, seen)
			}
			seen = answer.Lines
		}
		return pipe.Close()
	})
	change()
	stop()
	if result := publisher.Wait(); result.Code != 0 {
		p.t.Fatalf("publish: %s", result.Stderr)
	}
}
