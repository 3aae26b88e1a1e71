package monitor

import (
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/roster"
)

// perJob describes a metric of each job. Prometheus keeps the label "job" for itself.
func perJob(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("jetcount_"+name, help, append([]string{"job_name"}, labels...), nil)
}

var (
	natsUp   = prometheus.NewDesc("jetcount_nats_up", "1 if this process could list the jobs on NATS.", nil, nil)
	statusUp = perJob("status_up", "1 if the job's streams could be read.")
	queryUp  = perJob("query_up", "1 if the job's reducers answered for every partition.")
	problems = perJob("problems", "Things that hold the job up; jetcount status describes them.", "kind")
	workers  = perJob("workers", "Live workers of the job.", "role")

	inputBytes     = perJob("bytes_total", "Bytes of text counted.")
	lines          = perJob("lines_total", "Lines counted.")
	totalWords     = perJob("words_total", "Words counted.")
	pairs          = perJob("pairs_shuffled_total", "Pairs of word and count that mappers sent to reducers.")
	unmatchedLines = perJob("unmatched_lines_total", "Lines that --match left out.")
	noFieldLines   = perJob("lines_without_field_total", "Lines without the --field.")
	droppedLines   = perJob("dropped_lines_total", "Lines that were lost before they were stored.")
	tooLongWords   = perJob("too_long_words_total", "Words left out for their length.")
	acceptedGaps   = perJob("accepted_gaps_total", "Gaps in the input that job resume accepted.")
	namedCounter   = perJob("text_occurrences_total", "Occurrences of the text of a --counter.", "counter")
	distinctWords  = perJob("distinct_words", "The size of the vocabulary.")
	occurrences    = perJob("word_occurrences_total", "Occurrences of a --metric-word.", "word")

	lag         = perJob("lag_messages", "Input messages that are stored and not yet counted.")
	laneLag     = perJob("lane_lag_messages", "A lane's messages that are not yet counted.", "lane")
	laneBytes   = perJob("lane_bytes", "The size of a lane's stream.", "lane")
	laneLimit   = perJob("lane_limit_bytes", "The size at which a lane refuses input.", "lane")
	ledgerBytes = perJob("ledger_bytes", "The size of the job's ledger.")

	memory        = perJob("reducer_memory_bytes", "What a reducer holds for the job.", "reducer", "host")
	memoryLimit   = perJob("reducer_memory_limit_bytes", "What a reducer may hold before the job pauses.", "reducer", "host")
	checkpointAge = perJob("checkpoint_age_seconds", "The age of a partition's newest checkpoint.", "partition")
)

// series sends one job's metrics.
type series struct {
	out chan<- prometheus.Metric
	job string
}

func (s series) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s.send(desc, prometheus.GaugeValue, value, labels)
}

func (s series) counter(desc *prometheus.Desc, value uint64, labels ...string) {
	s.send(desc, prometheus.CounterValue, float64(value), labels)
}

func (s series) send(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels []string) {
	values := []string{s.job}
	for _, label := range labels {
		values = append(values, validLabel(label))
	}
	s.out <- prometheus.MustNewConstMetric(desc, kind, value, values...)
}

func validLabel(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (s series) status(state *client.Status) {
	s.counter(inputBytes, state.Bytes)
	s.counter(lines, state.Lines)
	s.counter(totalWords, state.TotalWords)
	s.counter(pairs, state.Pairs)
	s.counter(unmatchedLines, state.UnmatchedLines)
	s.counter(noFieldLines, state.NoFieldLines)
	s.counter(droppedLines, state.DroppedLines)
	s.counter(tooLongWords, state.TooLongWords)
	s.counter(acceptedGaps, state.AcceptedGaps)
	for name, count := range state.Counters {
		s.counter(namedCounter, count, name)
	}
	s.gauge(lag, float64(state.Lag))
	s.gauge(ledgerBytes, float64(state.LedgerBytes))
	for _, partition := range state.Partitions {
		if !partition.Checkpoint.IsZero() {
			s.gauge(checkpointAge, max(0, state.Time.Sub(partition.Checkpoint).Seconds()), strconv.Itoa(partition.Partition))
		}
	}
	s.lanes(state.Lanes)
	s.workers(state.Workers)
	s.problems(state.Problems)
}

func (s series) lanes(lanes []client.LaneStatus) {
	for _, lane := range lanes {
		label := strconv.Itoa(lane.Lane)
		if lane.Lane == job.SourceLane {
			label = "source"
		}
		s.gauge(laneLag, float64(lane.Lag), label)
		s.gauge(laneBytes, float64(lane.Bytes), label)
		if lane.Limit > 0 {
			s.gauge(laneLimit, float64(lane.Limit), label)
		}
	}
}

func (s series) workers(all []client.WorkerStatus) {
	byRole := map[string]float64{string(roster.Mapper): 0, string(roster.Reducer): 0}
	for _, worker := range all {
		byRole[worker.Role]++
		if worker.Role == string(roster.Reducer) {
			s.gauge(memory, float64(worker.Memory), worker.ID, worker.Host)
		}
		if worker.MemoryLimit > 0 {
			s.gauge(memoryLimit, float64(worker.MemoryLimit), worker.ID, worker.Host)
		}
	}
	for role, count := range byRole {
		s.gauge(workers, count, role)
	}
}

// problems has every kind present at 0, so that an alert resolves rather than loses its series.
func (s series) problems(all []client.Problem) {
	byKind := map[string]float64{
		client.ProblemNoMapper: 0, client.ProblemNoReducer: 0, client.ProblemStalled: 0,
		client.ProblemLaneFull: 0, client.ProblemMemory: 0, client.ProblemWorker: 0,
	}
	for _, problem := range all {
		byKind[problem.Kind]++
	}
	for kind, count := range byKind {
		s.gauge(problems, count, kind)
	}
}
