// Package deploy tests the files that deploy jetcount.
package deploy

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

// secret is in every password. The digit first would make nats-server read an unquoted one as a number.
const secret = "5ecret"

func password(user string) string { return secret + "-" + user }

// passwordVariables are those of .env.example.
func passwordVariables() map[string]string {
	variables := map[string]string{}
	for _, user := range []string{"worker", "publish", "query", "route"} {
		variables[strings.ToUpper(user)+"_PASSWORD"] = password(user)
	}
	return variables
}

// A cluster is three nodes in this process.
type cluster []*server.Server

// startCluster runs a file of deploy/nats as it is, but for its addresses and its directory.
func startCluster(t *testing.T, file string, changes ...func(*server.Options)) cluster {
	t.Helper()
	for name, value := range passwordVariables() {
		t.Setenv(name, "'"+value+"'")
	}
	t.Setenv("ROUTES", "[]")
	ports := freePorts(t, 3)
	var c cluster
	for i, port := range ports {
		options, err := server.ProcessConfigFile("nats/" + file)
		natstest.Check(t, err)
		options.ServerName, options.StoreDir, options.NoSigs = fmt.Sprint("nats", i+1), t.TempDir(), true
		options.Host, options.Port, options.HTTPPort = "127.0.0.1", -1, 0
		options.Cluster.Host, options.Cluster.Port, options.Routes = "127.0.0.1", port, nil
		for _, peer := range ports {
			user := url.UserPassword(options.Cluster.Username, options.Cluster.Password)
			options.Routes = append(options.Routes, &url.URL{Scheme: "nats", User: user, Host: fmt.Sprint("127.0.0.1:", peer)})
		}
		for _, change := range changes {
			change(options)
		}
		node, err := server.NewServer(options)
		natstest.Check(t, err)
		node.Start()
		t.Cleanup(func() {
			node.Shutdown()
			node.WaitForShutdown()
		})
		c = append(c, node)
	}
	natstest.Until(t, "the cluster has a leader", func() bool {
		return len(c[0].JetStreamClusterPeers())+len(c[1].JetStreamClusterPeers())+len(c[2].JetStreamClusterPeers()) == len(c)
	})
	return c
}

func (c cluster) url() string {
	return c[0].ClientURL() + "," + c[1].ClientURL() + "," + c[2].ClientURL()
}

// startWorkers starts a mapper and a reducer.
func startWorkers(t *testing.T, connection ...string) []*proctest.Process {
	t.Helper()
	var workers []*proctest.Process
	for _, role := range []string{"mapper", "reducer"} {
		workers = append(workers, proctest.Start(t, append([]string{role}, connection...)...))
	}
	for _, worker := range workers {
		worker.Ready()
	}
	return workers
}

func freePorts(t *testing.T, n int) []int {
	t.Helper()
	ports := make([]int, n)
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		natstest.Check(t, err)
		defer func() { _ = listener.Close() }() // held until all are picked, so that they differ
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports
}

func require(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
		t.Skipf("NOT TESTED: %s is not on PATH", program)
	} else if err != nil {
		t.Fatal(err)
	}
}
