package monitor

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/words"
	"github.com/jetcount/jetcount/mapper"
	"github.com/jetcount/jetcount/reducer"
)

// A fixture is a monitor of a job named app, with a mapper and a reducer.
type fixture struct {
	*natstest.Server
	t           *testing.T
	monitor     *Monitor
	reducers    *prometheus.Registry
	warnings    *observer.ObservedLogs
	stopReducer func()
}

func start(t *testing.T, rules words.Rules, metricWords ...string) *fixture {
	f := &fixture{Server: natstest.Start(t), t: t, reducers: prometheus.NewRegistry()}
	f.CreateJob(t, job.Settings{Name: "app", Rules: rules, Partitions: 2, Limits: job.Limits{MemoryLimit: 1 << 30}})
	mapping, reducing := mapper.Config{Conn: f.Dial(t), Alone: true}, reducer.Config{Conn: f.Dial(t), Alone: true, Metrics: f.reducers}
	natstest.Go(t, func(ctx context.Context) error { return mapper.Run(ctx, mapping) })
	f.stopReducer = natstest.Go(t, func(ctx context.Context) error { return reducer.Run(ctx, reducing) })
	core, warnings := observer.New(zap.WarnLevel)
	monitor, err := New(Config{JS: f.JS, Words: metricWords, Log: zap.New(core)})
	natstest.Check(t, err)
	natstest.Go(t, monitor.Run)
	f.monitor, f.warnings = monitor, warnings
	return f
}

func (f *fixture) publish(text string) {
	_, err := f.JS.Publish(f.t.Context(), job.LinesSubjects("app")[0], []byte(text))
	natstest.Check(f.t, err)
}

// scrape returns each series by its name and the values of its labels, the job's apart.
func (f *fixture) scrape() map[string]float64 {
	families, err := prometheus.Gatherers{f.monitor, f.reducers}.Gather()
	natstest.Check(f.t, err)
	// These are the checks of `promtool check metrics`.
	problems, err := promlint.NewWithMetricFamilies(families).Lint()
	if err != nil || len(problems) > 0 {
		f.t.Fatalf("unconventional metrics: %v (%v)", problems, err)
	}
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			key := family.GetName()
			for _, label := range metric.GetLabel() {
				if label.GetName() != "job_name" {
					key += " " + label.GetValue()
				}
			}
			if strings.HasPrefix(key, "jetcount_") {
				values[key] = metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
			}
		}
	}
	return values
}

// await returns the first scrape that has the wanted values.
func (f *fixture) await(want map[string]float64) (got map[string]float64) {
	f.t.Helper()
	defer func() {
		if f.t.Failed() {
			f.t.Logf("want %v\ngot %v", want, got)
		}
	}()
	natstest.Until(f.t, "the metrics are as wanted", func() bool {
		got = f.scrape()
		for key, value := range want {
			if have, present := got[key]; !present || have != value {
				return false
			}
		}
		return true
	})
	return got
}

func (f *fixture) refute(scrape map[string]float64, keys ...string) {
	f.t.Helper()
	for _, key := range keys {
		if value, present := scrape[key]; present {
			f.t.Errorf("%s is %v, and should be absent", key, value)
		}
	}
}

func TestWordsStartAtZeroAndVanishWithTheReducers(t *testing.T) {
	f := start(t, words.Rules{Words: words.Logs}, "ERROR", "error", "error", "12345")
	f.refute(f.await(map[string]float64{"jetcount_word_occurrences_total error": 0, "jetcount_word_occurrences_total ERROR": 0, "jetcount_lines_total": 0}), "jetcount_word_occurrences_total 12345")
	natstest.Until(t, "the dropped word is warned of", func() bool { return f.warnings.FilterMessageSnippet("--metric-word").Len() == 1 })

	f.publish("Error: disk full\nerror again\n")
	f.await(map[string]float64{
		"jetcount_word_occurrences_total error": 2, "jetcount_word_occurrences_total ERROR": 2, "jetcount_distinct_words": 4, "jetcount_query_up": 1,
		"jetcount_lines_total": 2, "jetcount_words_total": 5, "jetcount_lag_messages": 0, "jetcount_problems no_reducer": 0,
	})

	f.stopReducer()
	f.publish("error\n")
	scrape := f.await(map[string]float64{
		"jetcount_lines_total": 3, "jetcount_status_up": 1, "jetcount_query_up": 0, "jetcount_workers reducer": 0, "jetcount_workers mapper": 1,
	})
	f.refute(scrape, "jetcount_word_occurrences_total error", "jetcount_distinct_words")
	if scrape["jetcount_problems no_reducer"] == 0 {
		t.Error("the missing reducer is not among the problems")
	}
}

func TestAnyWordMakesALabel(t *testing.T) {
	f := start(t, words.Rules{}, `a"b\`, "caf\xe9", "caf\xe8")
	f.publish(`a"b\` + "\n")
	f.await(map[string]float64{`jetcount_word_occurrences_total a"b\`: 1, "jetcount_word_occurrences_total caf\uFFFD": 0})
}

func TestWithoutNATSNoCountIsZero(t *testing.T) {
	f := start(t, words.Rules{})
	f.publish("one two\n")
	f.await(map[string]float64{"jetcount_nats_up": 1, "jetcount_distinct_words": 2})
	f.Conn.Close()
	f.refute(f.await(map[string]float64{"jetcount_nats_up": 0}), "jetcount_lines_total", "jetcount_lag_messages")
}

func TestAlertsAndDocsNameRealMetrics(t *testing.T) {
	f := start(t, words.Rules{Counters: []words.Counter{{Name: "panics", Text: "panic"}}}, "panic")
	f.publish("panic\n")
	_, err := job.Update(t.Context(), f.JS, "app", func(limits *job.Limits) { limits.CheckpointFloor = 1 })
	natstest.Check(t, err)
	natstest.Until(t, "there is a checkpoint", func() bool {
		f.publish("more words\n")
		_, present := f.scrape()["jetcount_checkpoint_age_seconds 0"]
		return present
	})
	exported := map[string]bool{}
	for key := range f.await(map[string]float64{"jetcount_query_up": 1, "jetcount_text_occurrences_total panics": 1}) {
		exported[strings.Fields(key)[0]] = true
	}
	metricName := regexp.MustCompile(`jetcount_[a-z_]+`)
	for _, path := range []string{"../../deploy/alerts.yml", "../../docs/http.md"} {
		text, err := os.ReadFile(path)
		natstest.Check(t, err)
		for _, name := range metricName.FindAllString(string(text), -1) {
			if !exported[strings.TrimSuffix(name, "_bucket")] {
				t.Errorf("%s names %s, which is not exported", path, name)
			}
		}
	}
}
