// Package job stores a job's settings, and names and makes its streams and subjects.
package job

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/jetcount/jetcount/internal/window"
	"github.com/jetcount/jetcount/internal/words"
)

// Defaults and limits of a job's settings.
const (
	DefaultName       = "default"
	DefaultPartitions = 8
	DefaultLaneSize   = 512 << 20
	DefaultRetention  = 24 * time.Hour
	// DefaultCheckpointFloor trades replay at a restart against checkpoint writes.
	DefaultCheckpointFloor = 32 << 20
	// LazyTrimDelay outlasts nats-server's default sync interval of two minutes.
	LazyTrimDelay = 150 * time.Second

	MaxPartitions = 256
	MaxLanes      = 64
	MaxRetention  = 14 * 24 * time.Hour
	// MinLaneSize holds the cursor's message, which is never trimmed, and a few more.
	MinLaneSize = 4 << 20
)

// SourceLane is the number of the lane that reads a user's own stream.
const SourceLane = MaxLanes

// Settings are what a user chooses about a job. Zero values mean the defaults,
// except where a field says otherwise.
type Settings struct {
	Name       string      `json:"name"`
	Rules      words.Rules `json:"rules"`
	Partitions int         `json:"partitions"`
	Replicas   int         `json:"replicas"`
	Source     *Source     `json:"source,omitempty"`
	// Packed means that the embedded server's packer serves the lines subject.
	// Otherwise lane 0 captures it.
	Packed bool `json:"packed"`
	// Ephemeral means one run in one process: the streams live in memory and are
	// trimmed as they are read, and there are no checkpoints.
	Ephemeral bool `json:"ephemeral,omitempty"`
	// Retention is how long time buckets are kept; 0 keeps none.
	Retention time.Duration `json:"retention_ns"`
	Limits
}

// Limits are the settings that can change while a job runs.
type Limits struct {
	Lanes    int   `json:"lanes"`
	LaneSize int64 `json:"lane_size"`
	// MemoryLimit is what one reducer may hold for this job. With 0, all its jobs
	// share a limit that follows the memory of its machine or container.
	MemoryLimit int64 `json:"memory_limit"`
	// CheckpointFloor is the least growth of the ledger that calls for checkpoints.
	CheckpointFloor int64 `json:"checkpoint_floor"`
	// TrimDelay is how long trims wait for a server that syncs lazily; 0 for one that syncs every write.
	TrimDelay time.Duration `json:"trim_delay_ns"`
}

// A Source is a user's stream that a job reads and never changes.
type Source struct {
	Stream  string `json:"stream"`
	Subject string `json:"subject,omitempty"` // count only these subjects
	Start   string `json:"start,omitempty"`   // all (the default), new, or a duration such as 1h
}

// A Job is a job's stored record. It is never modified once shared.
type Job struct {
	Settings
	// Incarnation is random, and part of every stream name and internal subject,
	// so that a frozen worker cannot touch a job that was deleted and made again.
	Incarnation  string `json:"incarnation"`
	RulesVersion string `json:"rules_version"`
	// Began is the server's time when input could first arrive. It is zero until
	// the job's streams are all made.
	Began time.Time `json:"began"`

	revision uint64
}

// ErrNotFound means that there is no job of that name.
var ErrNotFound = errors.New("no such job")

// NotFound returns ErrNotFound for a name, with the next step.
func NotFound(name string) error {
	return fmt.Errorf("%w: %q; `jetcount job list` shows the jobs and `jetcount job create` makes one", ErrNotFound, name)
}

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,48}$`)

// CheckName refuses a name that cannot be one token of a subject.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("job name %q: use 1 to 48 letters, digits, - and _", name)
	}
	return nil
}

func (s Settings) withDefaults() Settings {
	s.Name = cmp.Or(s.Name, DefaultName)
	s.Partitions = cmp.Or(s.Partitions, DefaultPartitions)
	s.Replicas = cmp.Or(s.Replicas, 1)
	s.Lanes = cmp.Or(s.Lanes, 1)
	s.LaneSize = cmp.Or(s.LaneSize, DefaultLaneSize)
	s.CheckpointFloor = cmp.Or(s.CheckpointFloor, DefaultCheckpointFloor)
	if s.Source != nil {
		source := *s.Source
		source.Start = cmp.Or(source.Start, "all")
		s.Source = &source
	}
	return s
}

// Check reports the first setting that is out of range.
func (s Settings) Check() error {
	s = s.withDefaults()
	switch {
	case s.Partitions < 1 || s.Partitions > MaxPartitions:
		return fmt.Errorf("--partitions must be from 1 to %d", MaxPartitions)
	case s.Lanes < 1 || s.Lanes > MaxLanes:
		return fmt.Errorf("--lanes must be from 1 to %d", MaxLanes)
	case s.Replicas < 1 || s.Replicas > 5:
		return errors.New("--replicas must be from 1 to 5")
	case s.LaneSize < MinLaneSize:
		return fmt.Errorf("--lane-size must be at least %d MiB", MinLaneSize>>20)
	case s.Retention < 0 || s.Retention > MaxRetention || s.Retention%time.Minute != 0:
		return fmt.Errorf("--retention must be whole minutes, up to %d days", MaxRetention/(24*time.Hour))
	case s.MemoryLimit < 0 || s.CheckpointFloor < 0 || s.TrimDelay < 0:
		return errors.New("--memory-limit, --checkpoint-floor and --trim-delay cannot be negative")
	}
	if _, err := words.Compile(s.Rules); err != nil {
		return err
	}
	if s.Source != nil {
		if _, err := s.Source.lookBack(); err != nil {
			return err
		}
	}
	return CheckName(s.Name)
}

// Grammar compiles the job's word rules, and refuses those that this build would apply differently.
func (j *Job) Grammar() (*words.Grammar, error) {
	if have := j.Rules.Version(); have != j.RulesVersion {
		return nil, fmt.Errorf("job %s has word rules of version %s and this jetcount has %s; run the release that made the job, or make a new job", j.Name, j.RulesVersion, have)
	}
	return words.Compile(j.Rules)
}

// Calendar returns the times that the job has buckets for.
func (j *Job) Calendar() window.Calendar {
	return window.Calendar{Began: j.Began, Retention: j.Retention}
}

// AllLanes returns the numbers of the job's own lanes, then SourceLane if it has one.
func (j *Job) AllLanes() []int {
	lanes := make([]int, j.Lanes, j.Lanes+1)
	for i := range lanes {
		lanes[i] = i
	}
	if j.Source != nil {
		lanes = append(lanes, SourceLane)
	}
	return lanes
}

// Parse reads a job from its JSON.
func Parse(data []byte) (*Job, error) {
	var j Job
	if err := json.Unmarshal(data, &j); err != nil {
		return nil, fmt.Errorf("job settings: %w", err)
	}
	return &j, nil
}
