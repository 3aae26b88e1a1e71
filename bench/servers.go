package main

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/stream"
)

// patience is how long anything may take to come up or to answer.
const patience = time.Minute

// The values of nats-server's sync_interval.
const (
	syncAlways = "always"
	syncLazily = `"2m"` // its default
)

// until repeats attempt until it succeeds, and returns its last error if it never does.
func until(ctx context.Context, attempt func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if err := attempt(); err == nil || !stream.Sleep(ctx, 2*time.Millisecond) {
			return err
		}
	}
}

// freePorts returns n loopback ports that are free now.
func freePorts(n int) (ports []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // held until the end, so that the ports differ
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

// A broker is a connection over TCP to a NATS server or cluster.
type broker struct {
	url string
	nc  *nats.Conn
	js  jetstream.JetStream
}

func (t *trial) dial(ctx context.Context, url string) (b broker, err error) {
	b.url = url
	err = until(ctx, func() (err error) {
		b.nc, err = nats.Connect(url, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))
		return err
	})
	if err != nil {
		return b, fmt.Errorf("%s: %w", url, err)
	}
	t.atEnd(b.nc.Close)
	b.js, err = jetstream.New(b.nc)
	return b, err
}

// A cluster is one or more plain nats-server processes.
type cluster struct {
	broker
	nodes map[string]*daemon // by server name
}

func (t *trial) startNATS(ctx context.Context, size int, syncInterval string) (*cluster, error) {
	ports, err := freePorts(2 * size)
	if err != nil {
		return nil, err
	}
	clientPorts, routePorts := ports[:size], ports[size:]
	c := &cluster{nodes: map[string]*daemon{}}
	for i, port := range clientPorts {
		name := "node" + port
		config := fmt.Sprintf("server_name: %s\nlisten: \"127.0.0.1:%s\"\njetstream { store_dir: %q, sync_interval: %s }\n", name, port, t.path(name), syncInterval)
		if size > 1 {
			config += fmt.Sprintf("cluster { name: bench, listen: \"127.0.0.1:%s\", routes: [%s] }\n", routePorts[i], loopbackURLs(routePorts...))
		}
		if err := save(t.path(name+".conf"), config); err != nil {
			return nil, err
		}
		if c.nodes[name], err = t.start(ctx, t.binary("nats-server"), "-c", t.path(name+".conf")); err != nil {
			return nil, err
		}
	}
	if c.broker, err = t.dial(ctx, loopbackURLs(clientPorts...)); err != nil {
		return nil, err
	}
	return c, until(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond) // a cluster without a leader may not answer
		defer cancel()
		_, err := c.js.AccountInfo(ctx)
		return err
	})
}

func loopbackURLs(ports ...string) string {
	return "nats://127.0.0.1:" + strings.Join(ports, ",nats://127.0.0.1:")
}

// startWorkers starts a process for each of roles, and returns the first.
func (t *trial) startWorkers(ctx context.Context, b broker, roles ...string) (first *daemon, err error) {
	for _, role := range roles {
		worker, err := t.start(ctx, t.jetcount, role, "--server", b.url)
		if err != nil {
			return nil, err
		}
		if first == nil {
			first = worker
		}
	}
	return first, nil
}

// A server is `jetcount serve` with its embedded NATS server, and its default job.
type server struct {
	counter
	*daemon
	args []string
	http string // address
}

// serve starts a server on an empty directory, and returns once it answers.
func (t *trial) serve(ctx context.Context, flags ...string) (*server, error) {
	ports, err := freePorts(2)
	if err != nil {
		return nil, err
	}
	s := &server{http: "127.0.0.1:" + ports[1]}
	s.url = loopbackURLs(ports[0])
	s.args = append([]string{t.jetcount, "serve", "--data", t.path("data" + ports[0]), "--port", ports[0], "--http", s.http}, flags...)
	return s, s.launch(ctx, t)
}

func (s *server) launch(ctx context.Context, t *trial) (err error) {
	if s.daemon, err = t.start(ctx, s.args...); err != nil {
		return err
	}
	b, err := t.dial(ctx, s.url)
	if err != nil {
		return err
	}
	s.counter = b.counter(job.DefaultName)
	return s.answers(ctx)
}

// serveCounted returns a server that has counted in.
func (t *trial) serveCounted(ctx context.Context, in input) (*server, error) {
	s, err := t.serve(ctx)
	if err != nil {
		return nil, err
	}
	_, err = t.publish(ctx, s.counter, in)()
	return s, err
}

// A counter is one job on a broker.
type counter struct {
	broker
	*client.Client
	name string
}

func (b broker) counter(name string) counter {
	return counter{b, client.New(b.nc, client.Config{Job: name, Timeout: patience}), name}
}

// createJob makes a job, and waits until the workers that are running answer for it.
func (b broker) createJob(ctx context.Context, settings job.Settings) (counter, error) {
	c := b.counter(settings.Name)
	if _, _, err := job.Create(ctx, b.js, settings); err != nil {
		return c, err
	}
	return c, c.answers(ctx)
}

// answers waits for the first answer that needs every partition.
func (c counter) answers(ctx context.Context) error {
	return until(ctx, func() error {
		_, err := c.Get(ctx, client.Request{Word: "any"})
		return err
	})
}

func (c counter) linesSubject() string { return job.LinesSubjects(c.name)[0] }

// publish makes a step that runs `jetcount publish --wait`.
func (t *trial) publish(ctx context.Context, c counter, in input, flags ...string) step {
	return t.process(ctx, "publish.stdout", append([]string{t.jetcount, "publish", "--server", c.url, "--job", c.name, "--wait", in.path}, flags...)...)
}

// holds makes a check that the job has counted exactly the wanted words. It
// does not wait for them, so it also shows that a timed wait did not end early.
func (c counter) holds(ctx context.Context, want fingerprint) func() error {
	return func() error {
		listing, err := c.Export(ctx, client.Request{})
		if err != nil {
			return err
		}
		defer listing.Close()
		var got fingerprint
		err = listing.Each(ctx, func(word []byte, count uint64) error {
			got.add(word, count)
			return nil
		})
		if err != nil {
			return err
		}
		return want.check(got)
	}
}

// withPeak makes s report the peak memory of a daemon, which does the real work.
func (s step) withPeak(d *daemon) step {
	return func() (sample, error) {
		taken, err := s()
		taken.peak = d.peak()
		return taken, err
	}
}
