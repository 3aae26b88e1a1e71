//go:build linux

package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// A node listens on new ports at each start, and is reached only through links,
// which keep theirs. So nothing else can take its address while it is down.
const nodeConfig = `
server_name: %[1]s
listen: "127.0.0.1:-1"
http: "127.0.0.1:-1"
ports_file_dir: %[2]q
jetstream { store_dir: %[3]q, sync_interval: always }
cluster { name: faults, listen: "127.0.0.1:-1", advertise: %[4]q, no_advertise: true, routes: [%[5]s] }
`

// A node is one nats-server.
type node struct {
	*process
	store     string
	route     *link // carries the routes that other nodes open to it
	routeAddr string
	ports     atomic.Pointer[server.Ports] // nil while it is down
}

func (l *lab) newNodes(count int) []*node {
	binary, nodes := buildServer(l.t), make([]*node, count)
	for i := range nodes {
		name := fmt.Sprint("node", i)
		n := &node{store: filepath.Join(l.dir, name), route: l.newLink("routes to " + name)}
		n.process = l.newProcess(name, func() *exec.Cmd { return exec.Command(binary, "-c", n.store+".conf") })
		n.routeAddr = n.route.listen(func() string { return n.address(func(p *server.Ports) []string { return p.Cluster }) })
		nodes[i] = n
	}
	for _, n := range nodes {
		var routes []string
		for _, other := range nodes {
			if other != n {
				routes = append(routes, `"nats://`+other.routeAddr+`"`)
			}
		}
		l.check(os.WriteFile(n.store+".conf", fmt.Appendf(nil, nodeConfig, n.name, l.dir, n.store, n.routeAddr, strings.Join(routes, ", ")), 0o600))
	}
	return nodes
}

// address returns one of the node's addresses, or "" while it is down.
func (n *node) address(urls func(*server.Ports) []string) string {
	ports := n.ports.Load()
	if ports == nil {
		return ""
	}
	_, address, _ := strings.Cut(urls(ports)[0], "://")
	return address
}

func (n *node) clientAddr() string {
	return n.address(func(p *server.Ports) []string { return p.Nats })
}

// start returns once the node listens.
func (n *node) start() {
	n.process.start()
	path := filepath.Join(n.lab.dir, fmt.Sprintf("nats-server_%d.ports", n.current.Load().cmd.Process.Pid))
	ports := new(server.Ports)
	n.lab.await(n.name+" listens", func() error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return json.Unmarshal(data, ports)
	})
	n.lab.check(os.Remove(path))
	n.ports.Store(ports)
}

func (n *node) kill() {
	n.ports.Store(nil)
	n.process.kill()
}

func (n *node) terminate() {
	n.ports.Store(nil)
	n.process.terminate()
}

// streams returns the node's own view of its streams, if it finds itself healthy.
func (n *node) streams() (map[string]server.StreamDetail, error) {
	var info server.JSInfo
	web := http.Client{Timeout: 5 * time.Second}
	for _, path := range []string{"/healthz", "/jsz?streams=true"} {
		reply, err := web.Get("http://" + n.address(func(p *server.Ports) []string { return p.Monitoring }) + path)
		if err != nil {
			return nil, err
		}
		var body json.RawMessage
		err = json.NewDecoder(reply.Body).Decode(&body)
		_ = reply.Body.Close()
		if err != nil || reply.StatusCode != http.StatusOK || json.Unmarshal(body, &info) != nil {
			return nil, fmt.Errorf("%s%s: %s %s", n.name, path, reply.Status, body)
		}
	}
	streams := map[string]server.StreamDetail{}
	for _, account := range info.AccountDetails {
		for _, detail := range account.Streams {
			streams[detail.Name] = detail
		}
	}
	return streams, nil
}
