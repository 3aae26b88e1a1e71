package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/jetcount/jetcount/internal/natstest"
)

func TestListenRefuses(t *testing.T) {
	busy, err := Listen("localhost:0", "", false)
	natstest.Check(t, err)
	defer func() { natstest.Check(t, busy.Close()) }()
	for addr, advice := range map[string]string{
		":0": "--http-token", "0.0.0.0:0": "--http-token", "[::]:0": "--http-token",
		"8080": "HOST:PORT", busy.Addr().String(): "choose another address",
	} {
		if _, err := Listen(addr, "", false); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%s: got %v, want an error with %q", addr, err, advice)
		}
	}
}

func TestHostNamesWithoutAToken(t *testing.T) {
	s := startSite(t, Config{Page: true})
	for host, want := range map[string]struct{ page, metrics int }{
		"LocalHost:8080": {200, 200}, "app.localhost": {200, 200}, "127.0.0.1": {200, 200}, "[::1]:8080": {200, 200},
		"reducer:8080":     {403, 200},
		"example.com:8080": {403, 403}, "localhost.example.com": {403, 403}, "127.0.0.1.example.com": {403, 403},
	} {
		s.expect(want.page, "/", "Host", host)
		s.expect(want.page, "/api/jobs", "Host", host)
		s.expect(want.page, "/api/jobs/app/status", "Host", host)
		s.expect(want.metrics, "/metrics", "Host", host)
		s.expect(http.StatusOK, "/healthz", "Host", host)
	}
}

func TestToken(t *testing.T) {
	const token = "open+sesame"
	s := startSite(t, Config{Page: true, Token: token})
	s.expect(http.StatusOK, "/healthz")
	if refused := s.expect(http.StatusUnauthorized, "/?token=wrong"); refused.header.Get("Set-Cookie") != "" {
		t.Error("a wrong token got a cookie")
	}
	signedIn := s.expect(http.StatusSeeOther, "/?job=app&token="+token)
	cookie, err := http.ParseSetCookie(signedIn.header.Get("Set-Cookie"))
	natstest.Check(t, err)
	if location := signedIn.header.Get("Location"); location != "./?job=app" || !cookie.HttpOnly || strings.Contains(cookie.Value, "sesame") {
		t.Errorf("sent to %s with cookie %v", location, cookie)
	}
	for _, path := range []string{"/", "/main.js", "/metrics", "/api/jobs", "/api/jobs/app/top"} {
		s.expect(http.StatusUnauthorized, path)
		s.expect(http.StatusUnauthorized, path, "Authorization", "Bearer wrong")
		s.expect(http.StatusUnauthorized, path, "Cookie", cookie.Name+"=")
		s.expect(http.StatusOK, path, "Authorization", "Bearer "+token, "Host", "counts.example.com")
		s.expect(http.StatusOK, path, "Cookie", cookie.Name+"="+cookie.Value)
	}
	s.expect(http.StatusUnauthorized, "/api/jobs?token="+token)
}
