package corpus

import (
	"fmt"
	"math/rand/v2"
	"time"
)

var (
	services = []string{"api", "auth", "billing", "search", "mailer", "gateway", "scheduler", "storage"}
	routes   = []string{"/v1/users", "/v1/orders", "/v1/cart", "/v1/search", "/healthz", "/v2/invoices", "/static/app.js"}
	statuses = []int{200, 200, 200, 200, 200, 200, 201, 204, 301, 400, 404, 500, 503}
)

type event struct{ stamp, level, service, message string }

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 0)) }

func pick(r *rand.Rand, choices []string) string { return choices[r.IntN(len(choices))] }

// events makes service logs: a small set of hot words and a long tail of ids.
func events(format func(*rand.Rand, event) []byte) func() (func() []byte, error) {
	return func() (func() []byte, error) {
		r := seeded()
		users := rand.NewZipf(r, 1.1, 8, 500_000)
		now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
		return func() []byte {
			now = now.Add(time.Duration(r.IntN(1000)) * time.Microsecond)
			e := event{stamp: now.Format("2006-01-02T15:04:05.000Z"), service: pick(r, services)}
			e.level, e.message = message(r, users)
			return format(r, e)
		}, nil
	}
}

func message(r *rand.Rand, users *rand.Zipf) (level, text string) {
	switch n := r.IntN(100); {
	case n < 55:
		return "INFO", fmt.Sprintf("request completed method=GET path=%s status=%d took %dms for user=u%d",
			pick(r, routes), statuses[r.IntN(len(statuses))], int(r.ExpFloat64()*40), users.Uint64())
	case n < 70:
		return "DEBUG", fmt.Sprintf("cache miss for key session:%d falling back to the primary database", users.Uint64())
	case n < 82:
		return "INFO", fmt.Sprintf("accepted connection from 192.0.2.%d port %d using TLSv1.3", r.IntN(256), 32768+r.IntN(28000))
	case n < 92:
		return "INFO", fmt.Sprintf("job finished id=%016x rows %d written to the archive", r.Uint64(), r.IntN(5000))
	case n < 98:
		return "WARN", fmt.Sprintf("slow query on table orders took %dms retrying with backoff attempt %d", 500+r.IntN(3000), 1+r.IntN(5))
	default:
		return "ERROR", fmt.Sprintf("upstream timeout after 30s: connection refused by %s trace=%016x", pick(r, services), r.Uint64())
	}
}

func logLine(_ *rand.Rand, e event) []byte {
	return fmt.Appendf(nil, "%s %s [%s] %s\n", e.stamp, e.level, e.service, e.message)
}

func jsonLine(_ *rand.Rand, e event) []byte {
	return fmt.Appendf(nil, `{"ts":%q,"level":%q,"service":%q,"msg":%q}`+"\n", e.stamp, e.level, e.service, e.message)
}

func uniqueLine(r *rand.Rand, _ event) []byte {
	return fmt.Appendf(nil, "%016x %016x %016x %016x\n", r.Uint64(), r.Uint64(), r.Uint64(), r.Uint64())
}
