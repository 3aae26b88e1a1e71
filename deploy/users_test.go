package deploy

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/proctest"
)

// secured is a cluster that runs users.conf, with a job and its workers.
type secured struct {
	cluster
	ledger *ledger.Ledger
	counts tally
}

func (s secured) flags(user string) []string {
	return []string{"--server", s.url(), "--user", user, "--password", password(user)}
}

func (s secured) dial(t *testing.T, user string) *nats.Conn {
	t.Helper()
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	return connect(t, s.url(), nats.UserInfo(user, password(user)), quiet).Conn()
}

// run runs jetcount as a user, and checks its exit code and that it shows no password.
func (s secured) run(t *testing.T, code int, user string, args ...string) proctest.Result {
	t.Helper()
	result := proctest.Run(t, nil, slices.Concat(args, s.flags(user))...)
	if result.Code != code || strings.Contains(result.Stdout+result.Stderr, secret) {
		t.Fatalf("%v as %s: exit code %d, want %d and no password\n%.500s%s", args, user, result.Code, code, result.Stdout, result.Stderr)
	}
	return result
}

func TestUsers(t *testing.T) {
	s := secured{cluster: startCluster(t, "users.conf"), counts: tally{}}
	js := connect(t, s.url(), nats.UserInfo("worker", password("worker")))
	j, _, err := job.Create(t.Context(), js, job.Settings{Replicas: 3, Limits: job.Limits{Lanes: 2}})
	natstest.Check(t, err)
	s.ledger = ledger.Open(js, j)
	inURL := strings.ReplaceAll(s.url(), "//", "//worker:"+password("worker")+"@")
	// With no worker yet, the publisher tries to read the streams itself, which it may not.
	early := proctest.Start(t, slices.Concat([]string{"publish", s.counts.file(t, "early", 5)}, s.flags("publish"))...)
	workers := startWorkers(t, "--server", inURL, "--log-level", "debug")
	if result := early.Wait(); result.Code != 0 {
		t.Fatalf("a publisher that had to wait for the workers: %s", result.Stderr)
	}

	t.Run("allowed", s.allowed)
	t.Run("refused", s.refused)
	t.Run("internal subjects", s.internalSubjects)
	t.Run("reply subjects", s.replySubjects)

	s.counts.check(t, s.run(t, 0, "query", "export", "--wait").Stdout)
	for _, worker := range workers {
		if log := worker.Stop().Stderr; strings.Contains(log, secret) {
			t.Errorf("a worker logged a password:\n%s", log)
		}
	}
}

func (s secured) allowed(t *testing.T) {
	// The export takes several pages, and the second publish needs the first one's marks.
	large := s.counts.file(t, "large", 100_000)
	s.run(t, 0, "publish", "publish", large)
	s.run(t, 0, "publish", "publish", "--wait", large, s.counts.file(t, "small", 10))
	s.counts.check(t, s.run(t, 0, "query", "export").Stdout)
	if got := s.run(t, 0, "query", "get", "common").Stdout; got != "common\t100015\n" {
		t.Errorf("get printed %q", got)
	}
	for _, user := range []string{"query", "worker"} {
		var status client.Status
		natstest.Check(t, json.Unmarshal([]byte(s.run(t, 0, user, "status", "--format", "json").Stdout), &status))
		if status.Lines != 100_015 {
			t.Errorf("status shows %s %d lines", user, status.Lines)
		}
	}
}

func (s secured) refused(t *testing.T) {
	file := tally{}.file(t, "refused", 1)
	for user, commands := range map[string][][]string{
		"publish": {{"get", "common"}, {"export"}, {"status"}, {"job", "delete", "default", "--force"}},
		"query":   {{"publish", file}, {"publish", "--wait", file}, {"job", "delete", "default", "--force"}},
	} {
		for _, args := range commands {
			if message := s.run(t, 1, user, args...).Stderr; !strings.Contains(message, "connect as a user who may do this") {
				t.Errorf("%v as %s: %s", args, user, message)
			}
		}
	}
	if message := s.run(t, 1, "stranger", "top").Stderr; !strings.Contains(message, "refused the credentials") {
		t.Errorf("top as a stranger: %s", message)
	}
	if _, err := nats.Connect(s.url()); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("connecting without a user: %v", err)
	}
}

// stray returns a ledger subject that no worker writes.
func (s secured) stray() string { return s.ledger.Job.Subject("stray") }

func (s secured) internalSubjects(t *testing.T) {
	deleteLedger := "$JS.API.STREAM.DELETE." + s.ledger.Name
	for _, user := range []string{"publish", "query"} {
		for _, msg := range []*nats.Msg{
			{Subject: s.stray()}, {Subject: job.MembersSubject}, {Subject: deleteLedger},
			{Subject: job.QuerySubject(s.ledger.Job.Name, client.EndpointWait), Reply: deleteLedger},
		} {
			nc := s.dial(t, user)
			natstest.Check(t, errors.Join(nc.PublishMsg(msg), nc.Flush()))
			if err := nc.LastError(); !errors.Is(err, nats.ErrPermissionViolation) {
				t.Errorf("%s publishing to %s with reply subject %q: %v", user, msg.Subject, msg.Reply, err)
			}
		}
	}
	s.checkLedger(t)
}

// replySubjects names as the reply subject one that the user may not publish to.
// The answer must come to the user's own account.
func (s secured) replySubjects(t *testing.T) {
	name, lines := s.ledger.Job.Name, job.LinesSubjects(s.ledger.Job.Name)[0]
	for _, request := range []struct{ user, subject, reply string }{
		{"publish", lines, s.stray()},
		{"publish", lines, job.MembersSubject},
		{"publish", job.IntakeSubject(name), s.stray()},
		{"publish", job.QuerySubject(name, client.EndpointWait), s.stray()},
		{"query", job.QuerySubject(name, client.EndpointTop), s.stray()},
		{"query", job.QuerySubject(name, client.EndpointTop), lines},
	} {
		nc := s.dial(t, request.user)
		own, err := nc.SubscribeSync(request.reply)
		natstest.Check(t, err)
		natstest.Check(t, nc.PublishRequest(request.subject, request.reply, nil))
		if _, err := own.NextMsg(natstest.Patience); err != nil {
			t.Fatalf("%+v: %v", request, err)
		}
		nc.Close()
	}
	s.checkLedger(t)
}

func (s secured) checkLedger(t *testing.T) {
	t.Helper()
	s.run(t, 0, "query", "top") // its barrier is stored after anything that got through
	m, err := s.ledger.Last(t.Context(), s.stray())
	natstest.Check(t, err)
	if m != nil {
		t.Errorf("the ledger holds %q on %s", m.Data, m.Subject)
	}
}
