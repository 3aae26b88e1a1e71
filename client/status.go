package client

import "time"

// Status is the reply of status. It comes even when other queries fail.
type Status struct {
	Job   string    `json:"job"`
	Time  time.Time `json:"time"`
	Rules string    `json:"rules"` // as flags
	// Healthy means that there are no Problems.
	Healthy  bool      `json:"healthy"`
	Problems []Problem `json:"problems"`

	Bytes      uint64 `json:"bytes"`
	Lines      uint64 `json:"lines"`
	TotalWords uint64 `json:"total_words"`
	// DistinctWords is nil while a partition does not answer.
	DistinctWords  *uint64           `json:"distinct_words"`
	Pairs          uint64            `json:"pairs_shuffled"`
	UnmatchedLines uint64            `json:"unmatched_lines"`
	NoFieldLines   uint64            `json:"lines_without_field"`
	TooLongWords   uint64            `json:"too_long_words"`
	DroppedLines   uint64            `json:"dropped_lines"`
	AcceptedGaps   uint64            `json:"accepted_gaps"`
	Counters       map[string]uint64 `json:"counters,omitempty"`

	// Lag is the input messages that are stored and not yet counted.
	Lag         uint64   `json:"lag"`
	LedgerBytes uint64   `json:"ledger_bytes"`
	Retention   Duration `json:"retention"`

	Lanes      []LaneStatus      `json:"lanes"`
	Partitions []PartitionStatus `json:"partitions"`
	Workers    []WorkerStatus    `json:"workers"`
}

// The kinds of Problem.
const (
	ProblemNoMapper  = "no_mapper"
	ProblemNoReducer = "no_reducer"
	ProblemStalled   = "stalled"   // a lane has a gap or a damaged chunk
	ProblemLaneFull  = "lane_full" // producers are being pushed back
	ProblemMemory    = "memory"    // a reducer is at its limit, so mappers pause
	ProblemWorker    = "worker"    // anything else that a worker reports
)

// A Problem is something that holds a job up. Description ends with the way out.
type Problem struct {
	Kind        string `json:"kind"`
	Description string `json:"description"`
}

// LaneStatus describes one input stream.
type LaneStatus struct {
	Lane   int      `json:"lane"`
	Stream string   `json:"stream"`
	Owners []string `json:"owners"` // worker IDs
	Cursor uint64   `json:"cursor"`
	Lag    uint64   `json:"lag"`
	Bytes  uint64   `json:"bytes"`
	Limit  int64    `json:"limit"` // 0 for a user's own stream
}

// PartitionStatus describes one share of the words.
type PartitionStatus struct {
	Partition     int       `json:"partition"`
	Owners        []string  `json:"owners"` // worker IDs; none if it is missing
	DistinctWords uint64    `json:"distinct_words"`
	Checkpoint    time.Time `json:"checkpoint,omitzero"` // when its newest one was stored
}

// WorkerStatus describes one mapper, reducer or packer.
type WorkerStatus struct {
	ID          string `json:"id"`
	Role        string `json:"role"`
	Host        string `json:"host"`
	Memory      int64  `json:"memory,omitempty"` // a reducer's, for this job
	MemoryLimit int64  `json:"memory_limit,omitempty"`
}
