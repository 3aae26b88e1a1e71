package web

import (
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/jetcount/jetcount/internal/natstest"
)

// A browser is one tab of headless Chromium.
type browser struct {
	t   *testing.T
	tab context.Context
}

func startBrowser(t *testing.T) *browser {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WSURLReadTimeout(natstest.Patience))
		allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
		t.Cleanup(stop)
		tab, closeTab := chromedp.NewContext(allocator)
		t.Cleanup(closeTab)
		natstest.Check(t, chromedp.Do(tab, chromedp.EmulateViewport(1280, 800)))
		return &browser{t, tab}
	}
	if os.Getenv("CI") != "" {
		t.Fatal("Chromium is not on PATH")
	}
	t.Skip("NOT TESTED: the page needs Chromium on PATH")
	return nil
}

// run runs a subtest in the same tab, since a browser is slow to start.
func (b *browser) run(name string, test func(*testing.T, *browser)) {
	b.t.Run(name, func(t *testing.T) { test(t, &browser{t, b.tab}) })
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, natstest.Patience)
	defer cancel()
	natstest.Check(b.t, chromedp.Do(ctx, steps...))
}

// open loads a page, again if need be: Chromium drops its requests whenever a
// network interface comes or goes, as they do while containers start.
func (b *browser) open(url string) {
	b.t.Helper()
	natstest.Until(b.t, url+" has loaded", func() bool {
		if chromedp.Do(b.tab, chromedp.Navigate(url)) != nil {
			return false
		}
		dropped, err := chromedp.Run(b.tab, chromedp.Evaluate[bool](`performance.getEntriesByType("resource").some(r => /\.(js|css)$/.test(r.name) && !r.responseStatus)`))
		return err == nil && !dropped
	})
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// await waits until a script's value, as a string, is want.
func (b *browser) await(script, want string) {
	b.t.Helper()
	var got string
	var err error
	defer func() {
		if got != want {
			b.t.Logf("it is %q (%v)", got, err)
		}
	}()
	natstest.Until(b.t, script+" is "+want, func() bool {
		got, err = chromedp.Run(b.tab, chromedp.Evaluate[string]("(async () => String(await ("+script+")))()", chromedp.EvalAwaitPromise))
		return err == nil && got == want
	})
}

// sees waits for the text of the visible elements that a selector finds, joined by commas.
func (b *browser) sees(selector, want string) {
	b.t.Helper()
	b.await("[...document.querySelectorAll(`"+selector+"`)].filter(e => e.checkVisibility()).map(e => e.textContent)", want)
}
