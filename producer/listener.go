package producer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/jetcount/jetcount/internal/job"
)

// suggestionPatience bounds the search for a stream, which a user may have no right to make.
const suggestionPatience = time.Second

// ListenerConfig configures a Packer that counts the traffic on other subjects.
type ListenerConfig struct {
	Conn     *nats.Conn
	Job      string // "default" if empty
	Subjects []string
	Log      *zap.Logger          // may be nil
	Notify   func(message string) // is told of a stream that would be the better source; may be nil
}

// NewListener subscribes to subjects for a job that exists. It never replies.
// Among all of a job's listeners and all their subjects, a message counts once.
// The caller must then call Run.
func NewListener(ctx context.Context, config ListenerConfig) (*Packer, error) {
	name := cmp.Or(config.Job, job.DefaultName)
	filter, err := newFilter(config.Subjects, config.Conn.Opts.InboxPrefix)
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(config.Conn)
	if err != nil {
		return nil, err
	}
	if _, _, err := readIntake(ctx, js, name, 0, defaultTimeout); err != nil {
		return nil, err
	}
	if config.Notify != nil {
		suggestStreams(ctx, js, config, filter)
	}
	p, err := newPacker(config.Conn, config.Log, name)
	if err != nil {
		return nil, err
	}
	// The server picks one member of a queue group, even among different subjects that match.
	return p.subscribe(config.Subjects, "jetcount-listen-"+name, func(msg *nats.Msg) {
		if filter.passes(msg) {
			msg.Reply = ""
			p.take(name, msg)
		}
	})
}

// CheckSubjects refuses subjects that no listener may count.
func CheckSubjects(subjects []string) error {
	_, err := newFilter(subjects, "")
	return err
}

// A filter keeps out jetcount's own traffic, the system's, and replies.
type filter struct {
	ignored []string // prefixes
	named   []string // the first tokens of the user's subjects
}

// customInbox matches the subjects that NATS clients make for replies, whatever their prefix.
var customInbox = regexp.MustCompile(`\.[0-9A-Za-z]{22}(\.[^.]+)?$`)

func newFilter(subjects []string, inboxPrefix string) (*filter, error) {
	if len(subjects) == 0 {
		return nil, errors.New("nothing to listen to; name a subject, such as 'logs.>'")
	}
	f := &filter{ignored: []string{job.PublicPrefix, job.InternalPrefix, "$", "_INBOX", "_R_.", "_GR_."}}
	if inboxPrefix != "" {
		f.ignored = append(f.ignored, inboxPrefix+".")
	}
	for _, subject := range subjects {
		if !server.IsValidSubject(subject) {
			return nil, fmt.Errorf("%q is not a NATS subject; write one such as 'logs.>'", subject)
		}
		if f.ignores(subject) {
			return nil, fmt.Errorf("%s carries replies, or the traffic of NATS or jetcount, which are never counted; name another subject", subject)
		}
		first, _, _ := strings.Cut(subject, ".")
		f.named = append(f.named, first)
	}
	return f, nil
}

func (f *filter) ignores(subject string) bool {
	return slices.ContainsFunc(f.ignored, func(prefix string) bool { return strings.HasPrefix(subject, prefix) })
}

func (f *filter) passes(msg *nats.Msg) bool {
	// A consumer's delivery bears the subject of the original, which was counted when it was published.
	if f.ignores(msg.Subject) || strings.HasPrefix(msg.Reply, "$JS.ACK.") {
		return false
	}
	first, rest, _ := strings.Cut(msg.Subject, ".")
	return slices.Contains(f.named, first) || len(rest) < 22 || !customInbox.MatchString(msg.Subject)
}

func suggestStreams(ctx context.Context, js jetstream.JetStream, config ListenerConfig, f *filter) {
	ctx, cancel := context.WithTimeout(ctx, suggestionPatience)
	defer cancel()
	for _, subject := range config.Subjects {
		for info := range js.ListStreams(ctx, jetstream.WithStreamListSubject(subject)).Info() {
			usersOwn := slices.ContainsFunc(info.Config.Subjects, func(subject string) bool { return !f.ignores(subject) })
			if usersOwn && info.Config.Retention == jetstream.LimitsPolicy {
				config.Notify(fmt.Sprintf("stream %s stores %s; `jetcount job create NAME --from-stream %[1]s` would also count what is sent while jetcount is down",
					info.Config.Name, subject))
			}
		}
	}
}
