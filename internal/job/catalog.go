package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

// Open reads a job's settings. The error wraps ErrNotFound if there is no such job.
func Open(ctx context.Context, js jetstream.JetStream, name string) (*Job, error) {
	j, err := read(ctx, js, name)
	if err == nil && j.Began.IsZero() {
		return nil, NotFound(name)
	}
	return j, err
}

// read also returns a job whose creation is unfinished.
func read(ctx context.Context, js jetstream.JetStream, name string) (*Job, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	m, err := stream.Handle{JS: js, Name: settingsStream(name)}.Last(ctx, settingsSubject(name))
	if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && m == nil {
		return nil, NotFound(name)
	}
	if err != nil {
		return nil, err
	}
	var settings record.Settings
	if err := record.Decode(m.Data, &settings); err != nil {
		return nil, fmt.Errorf("stream %s, sequence %d: %w", settingsStream(name), m.Sequence, err)
	}
	j, err := Parse(settings.JSON)
	if err != nil {
		return nil, err
	}
	j.revision = m.Sequence
	return j, nil
}

// write stores j unless its record changed since j was read.
func write(ctx context.Context, js jetstream.JetStream, j *Job) error {
	data, err := json.Marshal(j)
	if err != nil {
		return err
	}
	if len(data) > record.MaxSize {
		return fmt.Errorf("the job's settings take %d bytes and the limit is %d; shorten --stop-words", len(data), record.MaxSize)
	}
	j.revision, err = stream.StoreAfter(ctx, js, settingsSubject(j.Name), record.Encode(&record.Settings{JSON: data}), j.revision)
	if err != nil {
		return err
	}
	return js.Conn().Publish(changedSubject, nil)
}

// Names returns the names of the jobs on the server, sorted. A job that is
// still being made is among them, although Open does not find it yet.
func Names(ctx context.Context, js jetstream.JetStream) ([]string, error) {
	return streamsNamed(ctx, js, streamPrefix, jetstream.WithStreamListSubject(settingsSubject("*")))
}

// streamsNamed returns what follows prefix in the streams' names that have it, sorted.
func streamsNamed(ctx context.Context, js jetstream.JetStream, prefix string, options ...jetstream.StreamListOpt) ([]string, error) {
	return stream.Retry(ctx, func(ctx context.Context) ([]string, error) {
		var names []string
		lister := js.StreamNames(ctx, options...)
		for name := range lister.Name() {
			if name, ours := strings.CutPrefix(name, prefix); ours {
				names = append(names, name)
			}
		}
		slices.Sort(names)
		return names, lister.Err()
	})
}

// Create makes a job, or finishes making it after an interruption. If a job of
// that name exists, Create returns it unchanged, whatever its settings.
func Create(ctx context.Context, js jetstream.JetStream, settings Settings) (j *Job, created bool, err error) {
	settings = settings.withDefaults()
	if err := settings.Check(); err != nil {
		return nil, false, err
	}
	for {
		j, err = read(ctx, js, settings.Name)
		switch {
		case errors.Is(err, ErrNotFound):
			err = claim(ctx, js, settings)
			created = err == nil
		case err == nil && j.Began.IsZero():
			err = finish(ctx, js, j)
		default:
			return j, created, err
		}
		if err != nil && !errors.Is(err, stream.ErrConflict) {
			return nil, false, err
		}
	}
}

// claim stores the settings of a job that has no streams yet.
func claim(ctx context.Context, js jetstream.JetStream, settings Settings) error {
	if settings.Source != nil {
		if _, _, err := settings.Source.locate(ctx, js); err != nil {
			return err
		}
	}
	j := &Job{Settings: settings, Incarnation: newIncarnation(), RulesVersion: settings.Rules.Version()}
	if err := makeStream(ctx, js, j.settingsConfig()); err != nil {
		return err
	}
	return write(ctx, js, j)
}

// finish makes a claimed job's streams. If the server refuses one, the job is removed again.
func finish(ctx context.Context, js jetstream.JetStream, j *Job) error {
	err := j.makeStreams(ctx, js)
	if refusal := (*refusedError)(nil); errors.As(err, &refusal) {
		return errors.Join(err, Delete(ctx, js, j.Name))
	}
	if err != nil {
		return err
	}
	return write(ctx, js, j)
}

// Update changes a job's limits while it runs. Lanes can be added but not removed.
// A change that the server refuses is undone.
func Update(ctx context.Context, js jetstream.JetStream, name string, change func(*Limits)) (*Job, error) {
	for {
		j, err := Open(ctx, js, name)
		if err != nil {
			return nil, err
		}
		before := *j
		change(&j.Limits)
		j.Settings = j.withDefaults()
		if j.Lanes < before.Lanes {
			return nil, fmt.Errorf("job %s has %d lanes, and lanes cannot be removed", name, before.Lanes)
		}
		if err := j.Check(); err != nil {
			return nil, err
		}
		if err := j.makeLanes(ctx, js); err != nil {
			if _, refused := errors.AsType[*refusedError](err); refused {
				err = errors.Join(err, before.undoLanes(ctx, js, j.Lanes))
			}
			return nil, err
		}
		if err := write(ctx, js, j); !errors.Is(err, stream.ErrConflict) {
			return j, err
		}
	}
}

// Delete removes a job with its counts and its unread input. A user's source stream stays.
// The settings go last, so that running it again finishes an interrupted deletion.
func Delete(ctx context.Context, js jetstream.JetStream, name string) error {
	if _, err := read(ctx, js, name); err != nil && !errors.Is(err, record.ErrDamaged) {
		return err
	}
	// The streams are found by name, so that a job with damaged settings can go too.
	endings, err := streamsNamed(ctx, js, settingsStream(name))
	if err != nil {
		return err
	}
	endings = slices.DeleteFunc(endings, func(ending string) bool { return !ledgerOrLane.MatchString(ending) })
	slices.Reverse(endings) // the ledger goes first, which stops the workers
	for _, ending := range append(endings, "") {
		if err := deleteStream(ctx, js, settingsStream(name)+ending); err != nil {
			return err
		}
	}
	return js.Conn().Publish(changedSubject, nil)
}
