package web

import (
	"cmp"
	"embed"
	"net/http"
	"path"
)

//go:embed page
var page embed.FS

// mediaTypes does not follow the system's table: some Windows machines call
// scripts text/plain, which browsers then refuse to run.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

func servePage(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(r.PathValue("file"), "index.html")
	content, err := page.ReadFile("page/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
	_, _ = w.Write(content) // fails only if the caller has left
}
