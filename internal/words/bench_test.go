package words

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jetcount/jetcount/internal/kernel"
)

const (
	english = "The quick brown fox, who wasn't hungry at all, jumped over a lazy dog and ran to the edge of " +
		"town. It was 1984 in London; nobody there had seen such a thing before or would again in the café"
	russian = "Съешь же ещё этих мягких французских булок, да выпей чаю. В чащах юга жил бы цитрус и он не знал"
	hindi   = "हिन्दी भारत की एक भाषा है, और इसे करोड़ों लोग बोलते हैं।"
	chinese = "今天天气很好， 我们去公园散步。 東京のタワーへ 行きます。"
	logLine = "2026-03-01T10:00:07.123Z INFO ERROR [api] request completed status=200 took 15ms from 10.1.2.3 user=u35063 retrying id=2106121b77a85416"
)

// sample shuffles a vocabulary into about size bytes of lines in a format.
func sample(format, vocabulary string, size int) []byte {
	random, words := rand.New(rand.NewPCG(8, 8)), strings.Fields(vocabulary)
	var text []byte
	for len(text) < size {
		line := make([]string, 4+random.IntN(12))
		for i := range line {
			line[i] = words[random.IntN(len(words))]
		}
		text = fmt.Appendf(text, format+"\n", strings.Join(line, " "))
	}
	return text
}

var workloads = []struct {
	name               string
	rules              Rules
	format, vocabulary string
}{
	{"whitespace", Rules{}, "%s", english},
	{"whitespace-crlf", Rules{}, "%s\r", english},
	{"whitespace-russian", Rules{}, "%s", russian},
	{"keep-empty", Rules{Delimiter: " ", KeepEmpty: true}, "%s", english},
	{"counter", Rules{Counters: []Counter{{"n", "ERROR"}}}, "%s", logLine},
	{"lower", Rules{Lower: true}, "%s", english},
	{"lower-russian", Rules{Lower: true}, "%s", russian},
	{"text", Rules{Words: Text}, "%s", english},
	{"text-russian", Rules{Words: Text}, "%s", russian},
	{"text-hindi", Rules{Words: Text}, "%s", hindi},
	{"text-chinese", Rules{Words: Text}, "%s", chinese},
	{"logs", Rules{Words: Logs}, "%s", logLine},
	{"logs-keep-ips", Rules{Words: Logs, KeepIPs: true}, "\x1b[31m%s\x1b[0m", logLine},
	{"match", Rules{Match: "ERROR"}, "%s", logLine},
	{"skip", Rules{Skip: "status="}, "%s", logLine},
	{"field", Rules{Fields: []string{"msg"}}, `{"ts":"2026-03-01T10:00:07Z","level":"info","n":12,"msg":"\"%s\""}`, english},
}

func TestSplitDoesNotAllocate(t *testing.T) {
	for _, w := range workloads {
		s, text := mustCompile(t, w.rules).NewSplitter(), sample(w.format, w.vocabulary, 3*blockSize)
		if n := testing.AllocsPerRun(2, func() { s.Split(text, false, func([]byte, []kernel.Span) {}) }); n > 0 {
			t.Errorf("%s: %v allocations", w.name, n)
		}
	}
}

func BenchmarkSplit(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			s, text := mustCompile(b, w.rules).NewSplitter(), sample(w.format, w.vocabulary, 1<<20)
			b.SetBytes(int64(len(text)))
			words := 0
			for b.Loop() {
				s.Split(text, false, func(_ []byte, spans []kernel.Span) { words += len(spans) })
			}
			b.ReportMetric(float64(b.Elapsed())/float64(words), "ns/word")
		})
	}
}

func BenchmarkFindTooLong(b *testing.B) {
	s, text := mustCompile(b, Rules{}).NewSplitter(), sample("%s", english, 1<<20)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		s.FindTooLong(text)
	}
}
