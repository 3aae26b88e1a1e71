package job

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

// DuplicateWindow is how long a lane remembers a Nats-Msg-Id.
const DuplicateWindow = 2 * time.Minute

func (j *Job) streamConfig(name string, subjects ...string) jetstream.StreamConfig {
	config := jetstream.StreamConfig{Name: name, Subjects: subjects, Replicas: j.Replicas, Description: "jetcount job " + j.Name}
	if j.Ephemeral {
		config.Storage = jetstream.MemoryStorage
	}
	return config
}

func (j *Job) settingsConfig() jetstream.StreamConfig {
	config := j.streamConfig(settingsStream(j.Name), settingsSubject(j.Name))
	config.MaxMsgsPerSubject = 1
	return config
}

func (j *Job) laneConfig(lane int) jetstream.StreamConfig {
	config := j.streamConfig(j.LaneStream(lane), j.ChunkSubject(lane))
	config.MaxBytes, config.Discard, config.Duplicates = j.LaneSize, jetstream.DiscardNew, DuplicateWindow
	if lane == 0 {
		config.Subjects = append(config.Subjects, j.TextSubject())
		if !j.Packed {
			config.Subjects = append(config.Subjects, LinesSubjects(j.Name)...)
		}
	}
	return config
}

// makeStreams makes whatever is missing of the job's streams and first commits, and sets Began.
func (j *Job) makeStreams(ctx context.Context, js jetstream.JetStream) error {
	// The ledger has no size limit, so that it can never refuse the checkpoint that would shrink it.
	if err := makeStream(ctx, js, j.streamConfig(j.LedgerStream(), j.ledgerPrefix()+">")); err != nil {
		return err
	}
	if err := j.makeLanes(ctx, js); err != nil {
		return err
	}
	info, err := stream.Handle{JS: js, Name: j.LedgerStream()}.Info(ctx, "")
	if err != nil {
		return err
	}
	j.Began = info.Created
	if j.Source == nil {
		return nil
	}
	cursor, began, err := j.Source.locate(ctx, js)
	if err != nil {
		return err
	}
	if !began.IsZero() && began.Before(j.Began) {
		j.Began = began
	}
	return j.firstCommit(ctx, js, SourceLane, cursor)
}

// makeLanes writes no commit until the server has taken every stream, since a commit cannot be undone.
func (j *Job) makeLanes(ctx context.Context, js jetstream.JetStream) error {
	for lane := range j.Lanes {
		if err := makeStream(ctx, js, j.laneConfig(lane)); err != nil {
			return err
		}
	}
	for lane := range j.Lanes {
		if err := j.firstCommit(ctx, js, lane, record.Position{}); err != nil {
			return err
		}
	}
	return nil
}

// undoLanes gives back the disk that a refused change to that many lanes has reserved.
func (j *Job) undoLanes(ctx context.Context, js jetstream.JetStream, lanes int) error {
	for lane := j.Lanes; lane < lanes; lane++ {
		// A lane that has a commit is the work of another change.
		commit, err := stream.Handle{JS: js, Name: j.LedgerStream()}.Last(ctx, j.SubjectOf(Commits, lane))
		if err == nil && commit == nil {
			err = deleteStream(ctx, js, j.LaneStream(lane))
		}
		if err != nil {
			return err
		}
	}
	return j.makeLanes(ctx, js)
}

// firstCommit makes sure that a lane's commit subject is not empty. It never is
// again, so a mapper that woke from a long freeze cannot win by expecting nothing.
func (j *Job) firstCommit(ctx context.Context, js jetstream.JetStream, lane int, cursor record.Position) error {
	first := record.Encode(&record.Commit{Lane: lane, ID: rand.Uint64() | 1, Cursor: cursor})
	subject := j.SubjectOf(Commits, lane)
	for {
		if _, err := stream.StoreAfter(ctx, js, subject, first, 0); !errors.Is(err, stream.ErrConflict) {
			return err
		}
		// The other write may only have been in flight.
		if m, err := (stream.Handle{JS: js, Name: j.LedgerStream()}).Last(ctx, subject); err != nil || m != nil {
			return err
		}
	}
}

// A refusedError is the server's final no to a stream.
type refusedError struct {
	stream string
	api    *jetstream.APIError
}

func (e *refusedError) Error() string {
	advice := map[jetstream.ErrorCode]string{
		10065: "; another stream holds these subjects: remove it, or count it with `jetcount job create --from-stream`",
		10074: "; use --replicas 1, or a cluster",
	}[e.api.ErrorCode]
	if noRoom(e.api) {
		advice = "; free some disk, raise the server's max_file_store, or use a smaller --lane-size"
	}
	return fmt.Sprintf("the server refused stream %s: %s%s", e.stream, e.api.Description, advice)
}

// noRoom reports whether storage is all that is lacking. A cluster says so in words only.
func noRoom(api *jetstream.APIError) bool {
	return strings.Contains(api.Description, "insufficient storage") && !strings.Contains(api.Description, "offline")
}

// codeNoPeers means that too few nodes are up, or have room, for the replicas.
const codeNoPeers jetstream.ErrorCode = 10005

func makeStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) error {
	for {
		_, err := stream.Retry(ctx, func(ctx context.Context) (jetstream.Stream, error) { return js.CreateOrUpdateStream(ctx, config) })
		api, refused := errors.AsType[*jetstream.APIError](err)
		switch {
		case !refused:
			return err
		case api.ErrorCode != codeNoPeers || noRoom(api) || !stream.Sleep(ctx, 250*time.Millisecond): // a cluster that is starting finds its peers soon
			return &refusedError{config.Name, api}
		}
	}
}

func deleteStream(ctx context.Context, js jetstream.JetStream, name string) error {
	_, err := stream.Retry(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, js.DeleteStream(ctx, name) })
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("delete stream %s: %w", name, err)
	}
	return nil
}
