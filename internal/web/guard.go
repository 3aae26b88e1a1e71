package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/jetcount/jetcount/client"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// confine keeps every reply away from other origins, and the page from other hosts.
func confine(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// A guard decides who may read. With a token, that is whoever has it. Without
// one it is whoever can connect, less the pages of a site that has pointed its
// own name at this address (DNS rebinding), which the Host header gives away.
type guard struct {
	// pass is the token's digest, and the cookie's value; "" without a token.
	pass string
}

func newGuard(token string) guard {
	if token == "" {
		return guard{}
	}
	return guard{pass: digest(token)}
}

func digest(token string) string {
	sum := sha256.Sum256([]byte("jetcount http " + token))
	return hex.EncodeToString(sum[:])
}

// cookieName differs by port, which a browser's cookies otherwise do not.
func cookieName(r *http.Request) string { return "jetcount" + requestedHost(r).Port() }

func requestedHost(r *http.Request) *url.URL { return &url.URL{Host: strings.ToLower(r.Host)} }

// browsers guards the page and the API.
func (g guard) browsers(next http.HandlerFunc) http.Handler {
	guarded := g.admit(next, isLocal)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" && r.URL.Query().Has("token") {
			g.signIn(w, r)
			return
		}
		guarded.ServeHTTP(w, r)
	})
}

// scrapers guards /metrics, which is also asked for by a container's service
// name. Such a name has no dot, so no site on the internet can own it.
func (g guard) scrapers(next http.Handler) http.Handler {
	return g.admit(next, func(host string) bool { return isLocal(host) || !strings.Contains(host, ".") })
}

func isLocal(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

func (g guard) admit(next http.Handler, trusted func(host string) bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.pass != "" && !g.accepts(passIn(r)):
			askForToken(w)
		case g.pass == "" && !trusted(requestedHost(r).Hostname()):
			refuse(w, &client.Error{Code: http.StatusForbidden, Description: "this host name is not served without a token; use localhost or an IP address, or start jetcount with --http-token"})
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (g guard) accepts(pass string) bool {
	return subtle.ConstantTimeCompare([]byte(pass), []byte(g.pass)) == 1
}

func passIn(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return digest(token)
	}
	if cookie, err := r.Cookie(cookieName(r)); err == nil {
		return cookie.Value
	}
	return ""
}

// signIn trades the token in the URL for a cookie, and sends the browser to
// the same view without it, so that the address bar is safe to share.
func (g guard) signIn(w http.ResponseWriter, r *http.Request) {
	view := r.URL.Query()
	if g.pass != "" {
		// A + in a pasted token arrives as a space.
		token := view.Get("token")
		if !g.accepts(digest(token)) && !g.accepts(digest(strings.ReplaceAll(token, " ", "+"))) {
			askForToken(w)
			return
		}
		http.SetCookie(w, &http.Cookie{
			Name: cookieName(r), Value: g.pass, HttpOnly: true, SameSite: http.SameSiteLaxMode,
			Secure: r.Header.Get("X-Forwarded-Proto") == "https",
		})
	}
	view.Del("token")
	// The location stays relative, for a proxy that serves the page under a path.
	w.Header().Set("Location", (&url.URL{Path: "./", RawQuery: view.Encode()}).String())
	w.WriteHeader(http.StatusSeeOther)
}

func askForToken(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="jetcount"`)
	refuse(w, &client.Error{Code: http.StatusUnauthorized, Description: "this needs the --http-token; open /?token=TOKEN once, or send the header Authorization: Bearer TOKEN"})
}
