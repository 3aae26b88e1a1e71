//go:build compose

package deploy

import (
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/proctest"
)

var composeFlag = flag.String("compose", "", "the Compose command (default `docker compose`, or else docker-compose)")

// A project is the deployment, under a name, an image and ports of its own.
type project struct {
	t             *testing.T
	name, envFile string
	command       []string
	settings      map[string]string // as in .env
	servers, page string
}

func newProject(t *testing.T) *project {
	t.Helper()
	require(t, "docker")
	p := &project{t: t, name: "jetcount-test-" + strings.ToLower(rand.Text()[:8]), envFile: filepath.Join(t.TempDir(), "env")}
	if p.command = strings.Fields(*composeFlag); len(p.command) == 0 {
		if p.command = []string{"docker", "compose"}; exec.Command("docker", "compose", "version").Run() != nil {
			p.command = []string{"docker-compose"}
		}
	}
	ports := freePorts(t, 4)
	p.servers = fmt.Sprintf("nats://127.0.0.1:%d,nats://127.0.0.1:%d,nats://127.0.0.1:%d", ports[0], ports[1], ports[2])
	p.page = fmt.Sprint("http://127.0.0.1:", ports[3])
	p.settings = map[string]string{"IMAGE": p.name, "GO_IMAGE": p.name + "-go"}
	for i, name := range []string{"NATS1_PORT", "NATS2_PORT", "NATS3_PORT", "HTTP_PORT"} {
		p.settings[name] = fmt.Sprint(ports[i])
	}
	p.configure(nil)

	importGoImage(t, p.settings["GO_IMAGE"])
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.compose("logs", "--no-color", "--tail", "40"))
		}
		p.compose("down", "--volumes", "--timeout", "0")
		docker(t, "image", "rm", "--force", p.name)
	})
	return p
}

// configure adds to the settings.
func (p *project) configure(settings map[string]string) {
	maps.Copy(p.settings, settings)
	var text []byte
	for name, value := range p.settings {
		text = fmt.Appendf(text, "%s=%s\n", name, value)
	}
	natstest.Check(p.t, os.WriteFile(p.envFile, text, 0o600))
}

func (p *project) compose(args ...string) string {
	p.t.Helper()
	cmd := exec.Command(p.command[0], slices.Concat(p.command[1:], []string{"--project-name", p.name, "--env-file", p.envFile}, args)...)
	cmd.Dir = ".."
	return output(p.t, cmd)
}

// up starts whatever is not running, and waits until every container is healthy.
func (p *project) up(args ...string) {
	p.t.Helper()
	if !strings.HasPrefix(p.compose("version", "--short"), "1.") {
		p.compose(append([]string{"up", "-d", "--wait"}, args...)...)
		return
	}
	p.compose(append([]string{"up", "-d"}, args...)...)
	p.awaitContainers()
}

func (p *project) awaitContainers() {
	p.t.Helper()
	natstest.Until(p.t, "every container is healthy", func() bool {
		return len(p.containers("health=starting", "health=unhealthy")) == 0
	})
}

// containers returns the IDs of the project's running containers that pass `docker ps` filters.
func (p *project) containers(filters ...string) []string {
	p.t.Helper()
	args := []string{"ps", "--quiet", "--filter", "label=com.docker.compose.project=" + p.name}
	for _, filter := range filters {
		args = append(args, "--filter", filter)
	}
	return strings.Fields(docker(p.t, args...))
}

// container returns one of a service's.
func (p *project) container(service string) string {
	p.t.Helper()
	ids := p.containers("label=com.docker.compose.service=" + service)
	if len(ids) == 0 {
		p.t.Fatalf("no container of %s runs", service)
	}
	return ids[0]
}

// jetcount runs a command on this machine. Its patience outlasts an election on a busy one.
func (p *project) jetcount(args ...string) string {
	p.t.Helper()
	return proctest.Output(p.t, append(args, "--server", p.servers, "--timeout", "1m")...)
}

// awaitSpread waits until just so many workers share the lanes and the partitions evenly.
func (p *project) awaitSpread(mappers, reducers int) {
	p.t.Helper()
	natstest.Until(p.t, fmt.Sprintf("%d mappers and %d reducers share the work", mappers, reducers), func() bool {
		var status client.Status
		natstest.Check(p.t, json.Unmarshal([]byte(p.jetcount("status", "--format", "json")), &status))
		var lanes, partitions []string
		for _, lane := range status.Lanes {
			lanes = append(lanes, lane.Owners...)
		}
		for _, partition := range status.Partitions {
			partitions = append(partitions, partition.Owners...)
		}
		return status.Healthy && len(lanes) == len(status.Lanes) && len(partitions) == len(status.Partitions) &&
			even(lanes, mappers) && even(partitions, reducers)
	})
}

func even(owners []string, workers int) bool {
	shares := map[string]int{}
	for _, owner := range owners {
		shares[owner]++
	}
	sizes := slices.Collect(maps.Values(shares))
	return len(sizes) == workers && slices.Max(sizes)-slices.Min(sizes) <= 1
}
