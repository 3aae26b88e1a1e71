package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The query endpoints. Each is served on jetcount.<job>.query.<endpoint>.
const (
	EndpointGet      = "get"
	EndpointTop      = "top"
	EndpointExport   = "export"
	EndpointTrending = "trending"
	EndpointHistory  = "history"
	EndpointStatus   = "status"
	EndpointWait     = "wait"
)

// The orders of a listing.
const (
	ByWord  = "word"  // by the word's bytes
	ByCount = "count" // by falling count, ties by word
)

// A Request is a query. Each endpoint reads the fields that apply to it.
// The job's word rules apply to Words, Word, Prefix and Exclude.
type Request struct {
	Words []string `json:"words,omitempty"` // get
	Word  string   `json:"word,omitempty"`  // get, history

	// N keeps the N most frequent words, or the N strongest trends each way.
	// With 0, top and trending give 10 and export gives all.
	N        int      `json:"n,omitempty"`
	Prefix   string   `json:"prefix,omitempty"`
	Exclude  []string `json:"exclude,omitempty"`
	MinCount uint64   `json:"min_count,omitempty"`
	// Sort is ByWord or ByCount. The default is ByCount where N applies, and otherwise ByWord.
	Sort string `json:"sort,omitempty"`

	// Since counts only recent input, in whole one-minute buckets. With 0, get, top
	// and export cover all time, trending five minutes, and history an hour.
	Since Duration `json:"since,omitempty"`
	// Baseline is the time before the window that trending compares it with; 30 minutes if 0.
	Baseline Duration `json:"baseline,omitempty"`

	// Wait first counts everything that was already sent.
	Wait bool `json:"wait,omitempty"`
	// Backlog, from the Error of an earlier attempt, makes Wait go on with that
	// wait and leave out what was sent since. Client sets it.
	Backlog *Backlog `json:"backlog,omitempty"`

	// Cursor, alone, asks for the next page of a top or export reply.
	Cursor string `json:"cursor,omitempty"`
	// CursorOnly leaves the words out of a paged reply. Client sets it, and reads them in binary.
	CursorOnly bool `json:"cursor_only,omitempty"`
	// Timeout is how long the reducer tries before it says what is missing. Client sets it.
	Timeout Duration `json:"timeout,omitempty"`
}

// A Backlog is the input that a wait is for.
type Backlog struct {
	Incarnation string         `json:"incarnation"` // the job's
	Ends        map[int]uint64 `json:"ends"`        // the last sequence, by lane
}

// Duration is a time.Duration that JSON spells like "5m".
type Duration time.Duration

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(time.Duration(d).String()) }

// UnmarshalJSON implements json.Unmarshaler.
func (d *Duration) UnmarshalJSON(data []byte) error {
	var text string
	err := json.Unmarshal(data, &text)
	if err == nil {
		*d, err = ParseDuration(cmp.Or(text, "0"))
	}
	if err != nil {
		return fmt.Errorf(`%s is not a duration such as "5m", "1h30m" or "7d"`, data)
	}
	return nil
}

// ParseDuration is time.ParseDuration, but takes whole days such as "7d", and nothing negative.
func ParseDuration(text string) (Duration, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		text = strconv.FormatUint(days*24, 10) + "h"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return 0, errors.New("use a duration such as 30s, 5m, 1h30m or 7d")
	}
	return Duration(parsed), nil
}

// A Snapshot is one instant of a whole job. Its totals cover all time.
type Snapshot struct {
	// Snapshot orders the instants: a later query never has a smaller one.
	Snapshot      uint64            `json:"snapshot"`
	Time          time.Time         `json:"time"`
	Lines         uint64            `json:"lines"`
	TotalWords    uint64            `json:"total_words"`
	DistinctWords uint64            `json:"distinct_words"`
	Bytes         uint64            `json:"bytes"`
	Pairs         uint64            `json:"pairs_shuffled"`
	Counters      map[string]uint64 `json:"counters,omitempty"`
	// Window is the time that the answer really covers; nil for all time.
	Window *Window `json:"window,omitempty"`
}

// A Period is a stretch of the server's time.
type Period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// A Window is a period and the input that was stored in it.
type Window struct {
	Period
	Lines      uint64 `json:"lines"`
	TotalWords uint64 `json:"total_words"`
}

// A WordCount is one row of an answer.
type WordCount struct {
	Word  string `json:"word"`
	Count uint64 `json:"count"`
}

// Counts is the reply of get, top and export.
type Counts struct {
	Words []WordCount `json:"words"`
	Snapshot
	// Cursor is set if more pages follow. Client follows it by itself.
	Cursor string `json:"cursor,omitempty"`
}

// The labels of a trend.
const (
	TrendNew     = "new"
	TrendRising  = "rising"
	TrendFalling = "falling"
	TrendGone    = "gone"
)

// A Trend is a change in how often some words occur. Words with identical
// counts, which mostly come from the same line, share one.
type Trend struct {
	Words []string `json:"words"`
	Label string   `json:"label"`
	Count uint64   `json:"count"` // in the window
	// Was is the count in the baseline, scaled to the window's length.
	Was   float64 `json:"was"`
	Score float64 `json:"score"`
}

// Trends is the reply of trending, strongest first.
type Trends struct {
	Increases []Trend `json:"increases"`
	Decreases []Trend `json:"decreases"`
	// Baseline is nil while the job is too young to have one, and Note then says so.
	Baseline *Period `json:"baseline"`
	Note     string  `json:"note,omitempty"`
	Snapshot
}

// A Point is a word's count in the minute that begins at Time.
type Point struct {
	Time  time.Time `json:"time"`
	Count uint64    `json:"count"`
}

// History is the reply of history: a point for every minute of the window, oldest first.
type History struct {
	Word   string  `json:"word"`
	Total  uint64  `json:"total"` // of all time
	Points []Point `json:"points"`
	Snapshot
}

// The codes of an Error.
const (
	CodeBadRequest  = 400
	CodeNoJob       = 404
	CodeExpired     = 410 // a listing's view is gone: start it again
	CodeTooLarge    = 413
	CodeUnavailable = 503 // part of the job is missing, stalled or paused
	CodeCounting    = 504 // a wait ran out of time while the job was making progress
)

// An Error is a failed query. On the wire it is {"error":{…}}.
type Error struct {
	Code        int    `json:"code"`
	Description string `json:"description"`
	// Backlog is set if the query had begun to wait.
	Backlog *Backlog `json:"backlog,omitempty"`
}

func (e *Error) Error() string { return e.Description }
