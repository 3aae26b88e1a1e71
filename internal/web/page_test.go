package web

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/record"
)

const (
	barWords  = "#bars .word"
	barCounts = "#bars .count"
	topState  = `document.querySelector("#top").dataset.state`
)

func TestPage(t *testing.T) {
	b := startBrowser(t)
	b.run("an empty job fills", testEmptyJobFills)
	b.run("the view is in the URL", testViewInURL)
	b.run("keyboard", testKeyboard)
	b.run("words stay text", testWordsStayText)
	b.run("trending", testTrending)
	b.run("failure never looks like zero", testFailure)
	b.run("token", testSignIn)
	b.run("another origin reads nothing", testOtherOrigin)
}

func testEmptyJobFills(t *testing.T, b *browser) {
	s := startSite(t, Config{Page: true})
	b.open(s.url)
	b.sees("#commands pre:first-child", "jetcount publish --job app app.log")
	s.publish("app", "to be or not to be\n")
	b.sees(barWords, "be,to,not,or")
	b.sees(barCounts, "2,2,1,1")
	b.sees("#verdict, #lines, #total-words, #distinct-words, #lag, #served, #commands", "Live,1,6,4,0,2/2")
	b.await(`document.querySelector("#rate").textContent !== "–"`, "true")
	b.await(`performance.getEntriesByType("resource").filter(r => !r.name.startsWith(location.origin + "/")).length`, "0")

	b.open(s.url + "/?job=typo")
	b.sees("#verdict, #commands pre", "No such job,jetcount job create typo")
}

func testViewInURL(t *testing.T, b *browser) {
	s := startSite(t, Config{Page: true})
	s.CreateJob(t, job.Settings{Name: "other", Partitions: 1, Retention: time.Hour})
	s.publish("app", "tea tea tea tea toast toast toast tomato tomato jam\n")
	s.publish("other", "elsewhere\n")
	b.open(s.url)
	b.click(`[aria-label="Hide tea"]`)
	b.sees(barWords, "toast,tomato,jam")
	b.click(`#windows [value="15m"]`)
	b.do(chromedp.SendKeys(chromedp.CSS("#prefix"), "t"))
	b.sees(barWords, "toast,tomato")
	b.click(`.bar[value="tomato"]`)
	const view = "?job=app&since=15m&prefix=t&hide=tea&word=tomato"
	b.await("location.search", view)

	b.open(s.url + view)
	b.sees(barWords, "toast,tomato")
	b.sees(`#windows [aria-pressed="true"], #windows :disabled, #hidden-words li, #history h2, #history .caption`, "15 min,24 h,tea,History of tomato,2 in all")
	b.click("#hidden-words button")
	b.sees(barWords, "tea,toast,tomato")
	b.await("history.back()", "undefined")
	b.sees(barWords, "toast,tomato")

	b.sees("#job", "appother")
	b.do(chromedp.Focus(chromedp.CSS("#job")))
	b.press(kb.ArrowDown)
	b.sees(barWords, "elsewhere")
}

func testKeyboard(t *testing.T, b *browser) {
	s := startSite(t, Config{Page: true})
	s.publish("app", "ant ant ape bee\n")
	b.open(s.url)
	b.sees(barWords, "ant,ape,bee")
	b.press("/")
	b.await("document.activeElement.id", "prefix")
	b.press(kb.Backspace + "a") // unlike a keyboard, chromedp types the slash although the page took it
	b.sees(barWords, "ant,ape")
	b.press(kb.Tab + kb.ArrowDown + kb.Enter)
	b.sees("#history h2", "History of ape")

	s.publish("app", "ape ape\n")
	b.sees(barWords, "ape,ant")
	b.sees(":focus .word", "ape")
	b.press(kb.Escape)
	b.sees("#history h2", "")
	b.press(kb.Tab + kb.Enter)
	b.sees(barWords, "ant")
	b.await("document.activeElement.ariaLabel", "Hide ant")
}

func testWordsStayText(t *testing.T, b *browser) {
	s := startSite(t, Config{Page: true})
	long := strings.Repeat("w", 500)
	s.publish("app", "<script>alert(1)</script> <img/src=x> a&b=#c \x1b[31mred abc\u202edef "+long+"\n")
	b.do(chromedp.EmulateViewport(360, 700))
	defer b.do(chromedp.EmulateViewport(1280, 800))
	b.open(s.url)
	b.sees(barWords, `\x1B[31mred,<img/src=x>,<script>alert(1)</script>,a&b=#c,abcU+202Edef,`+long)
	b.click(`.bar[value="a&b=#c"]`)
	b.sees("#history h2, #history .caption", "History of a&b=#c,1 in all")
	b.click(`.bar[value^="www"]`)
	b.sees("#history h2", "History of "+long)
	b.await(`document.querySelectorAll("main script, main img").length`, "0")
	b.await("document.documentElement.scrollWidth <= innerWidth", "true")
}

func testTrending(t *testing.T, b *browser) {
	s := startSite(t, Config{Page: true})
	// A job needs some past to compare with, so this one is made to have begun an hour ago.
	old := s.CreateJob(t, job.Settings{Name: "old", Partitions: 2, Retention: time.Hour})
	old.Began = old.Began.Add(-time.Hour)
	settings, err := json.Marshal(old)
	natstest.Check(t, err)
	_, err = s.JS.Publish(t.Context(), job.InternalPrefix+"settings.old", record.Encode(&record.Settings{JSON: settings}))
	natstest.Check(t, err)
	s.stopReducer()
	s.startReducer()
	s.publish("old", strings.Repeat("connection refused\n", 40))
	b.open(s.url + "/?job=old")
	b.sees("#trends :is(.label, .word, .count, .was)", "✦new,connection,refused,40,was 0")
	b.click("#trends button:last-of-type")
	b.sees("#history h2, #history .caption", "History of refused,40 in all")
	b.await(`document.querySelectorAll("#columns i:not(.zero)").length`, "1")

	s.CreateJob(t, job.Settings{Name: "totals", Partitions: 1})
	s.publish("totals", "timeless\n")
	b.open(s.url + "/?job=totals")
	b.sees("#verdict, #trending, "+barWords, "Live,timeless")
}

func testFailure(t *testing.T, b *browser) {
	s := startSite(t, Config{Page: true})
	s.publish("app", "kept kept\n")
	b.open(s.url)
	b.sees(barCounts, "2")

	s.stopReducer()
	b.await(topState, "stale")
	b.await(`document.querySelector("#top .notice").textContent.includes("no reducer")`, "true")
	b.sees("#verdict, #lines, "+barCounts, "Not live,1,2")
	s.startReducer()
	b.await(topState, "live")

	s.stopWeb()
	b.await(topState, "stale")
	// Counts of all time must not pass for those of a window.
	b.click(`#windows [value="5m"]`)
	b.await(topState, "failed")
	b.sees(barCounts+", #top .nothing", "")
}

func testSignIn(t *testing.T, b *browser) {
	s := startSite(t, Config{Page: true, Token: "sesame"})
	s.publish("app", "treasure\n")
	b.open(s.url + "/?token=sesame&since=5m")
	b.sees(barWords, "treasure")
	b.await("location.search + document.cookie", "?job=app&since=5m")
}

func testOtherOrigin(t *testing.T, b *browser) {
	s := startSite(t, Config{Page: true})
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<!doctype html>") }))
	defer other.Close()
	s.expect(http.StatusOK, "/api/jobs")
	b.open(other.URL)
	for _, mode := range []string{"cors", "no-cors"} {
		b.await(`fetch("`+s.url+`/api/jobs", {mode: "`+mode+`"}).then(() => "read", () => "blocked")`, "blocked")
	}
}
