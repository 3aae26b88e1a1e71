package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestQueries(t *testing.T) {
	s := startSite(t, Config{Page: true})
	s.publish("app", "to be or not to be <script> a&b=c\n")
	for _, test := range []struct{ path, field, want string }{
		{"/api/jobs", "@this", `{"jobs":["app"],"default":"app"}`},
		{"/api/jobs/app/get?words=be&words=unseen&words=a%26b%3Dc", "words.#.count", "[2,0,1]"},
		{"/api/jobs/app/get?word=%3Cscript%3E", "words.0.word", "<script>"},
		{"/api/jobs/app/top?n=2", "words.#.word", `["be","to"]`},
		{"/api/jobs/app/top?n=1&exclude=be&since=5m", "words.#.word", `["to"]`},
		{"/api/jobs/app/top?prefix=no", "words.#.word", `["not"]`},
		{"/api/jobs/app/export?min_count=2&sort=word", "words.#.word", `["be","to"]`},
		{"/api/jobs/app/history?word=be", "total", "2"},
		{"/api/jobs/app/trending?since=1m&baseline=10m", "total_words", "8"},
		{"/api/jobs/app/status", "lines", "1"},
	} {
		if body := s.expect(http.StatusOK, test.path).body; gjson.Get(body, test.field).String() != test.want {
			t.Errorf("%s: want %s to be %s in %s", test.path, test.field, test.want, body)
		}
	}

	for path, code := range map[string]int{
		"app/top?n=-1": 400, "app/top?n=1&n=2": 400, "app/top?since=soon": 400, "app/top?wait=maybe": 400, "app/top?limit=3": 400,
		"app/top?prefix=%zz": 400, "app/top?sort=size": 400, "app/get": 400, "*/top": 400, "app.lines/top": 400, "a%20b/top": 400,
		"nothing/top": 404, "app/view.1": 404,
	} {
		if body := s.expect(code, "/api/jobs/"+path).body; gjson.Get(body, "error.code").Int() != int64(code) || gjson.Get(body, "error.description").Str == "" {
			t.Errorf("%s: %s is no error %d", path, body, code)
		}
	}
	if got := s.fetch(http.MethodPost, "/api/jobs/app/top"); got.code != http.StatusMethodNotAllowed {
		t.Errorf("POST: status %d", got.code)
	}

	s.stopReducer()
	s.expect(http.StatusServiceUnavailable, "/api/jobs/app/get?word=be&timeout=50ms")
}

func TestWaitIsNeverAnsweredFromTheCache(t *testing.T) {
	s := startSite(t, Config{Page: true})
	for want := uint64(1); want <= 3; want++ {
		s.publish("app", "again\n")
		if got := s.counts("/api/jobs/app/get?word=again&wait=true").Words[0].Count; got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestEachReaderOfAPagedReplyGetsAllOfIt(t *testing.T) {
	s := startSite(t, Config{Page: true})
	const distinct = 30000
	var text strings.Builder
	for i := range distinct {
		fmt.Fprintf(&text, "%0100d\n", i)
	}
	s.publish("app", text.String())
	for _, query := range []string{"export?", "top?n=1000000", "top?n=1000000"} {
		endpoint, _, _ := strings.Cut(query, "?")
		page := s.counts("/api/jobs/app/" + query)
		rows, pages := len(page.Words), 1
		for ; page.Cursor != ""; pages++ {
			page = s.counts("/api/jobs/app/" + endpoint + "?cursor=" + url.QueryEscape(page.Cursor))
			rows += len(page.Words)
		}
		if rows != distinct || pages == 1 {
			t.Errorf("%s: %d rows in %d pages, want %d in several", query, rows, pages, distinct)
		}
	}
}

func TestWithoutThePage(t *testing.T) {
	s := startSite(t, Config{})
	s.expect(http.StatusNotFound, "/")
	s.expect(http.StatusNotFound, "/api/jobs")
	if body := s.expect(http.StatusOK, "/metrics").body; !strings.Contains(body, `jetcount_lines_total{job_name="app"} 0`) || !strings.Contains(body, "go_goroutines") {
		t.Errorf("metrics are missing from\n%s", body)
	}
	s.expect(http.StatusOK, "/healthz")
	s.Conn.Close()
	s.expect(http.StatusServiceUnavailable, "/healthz")
}
