package query

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/words"
)

const (
	// A request's words must fit a barrier.
	maxWords     = 10_000
	maxWordBytes = 256 << 10
)

var examples = map[string]string{
	client.EndpointGet:      `{"words":["hello"]}, or the bare word`,
	client.EndpointHistory:  `{"word":"hello","since":"1h"}, or the bare word`,
	client.EndpointTop:      `{"n":10,"prefix":"","since":"5m"}, or nothing`,
	client.EndpointExport:   `{"prefix":""}, {"cursor":"…"}, or nothing`,
	client.EndpointTrending: `{"since":"5m","baseline":"30m"}, or nothing`,
	client.EndpointStatus:   `{"wait":true}, or nothing`,
	client.EndpointWait:     `{"timeout":"30s"}, or nothing`,
}

func parseRequest(endpoint string, body []byte) (*client.Request, error) {
	var request client.Request
	malformed := func(why string) error {
		return failure(client.CodeBadRequest, "malformed request (%s); send %s", why, examples[endpoint])
	}
	takesWord := endpoint == client.EndpointGet || endpoint == client.EndpointHistory
	switch trimmed := bytes.TrimSpace(body); {
	case len(trimmed) == 0:
	case takesWord && trimmed[0] != '{':
		request.Word = strings.TrimRight(string(body), "\r\n")
	default:
		decoder := json.NewDecoder(bytes.NewReader(trimmed))
		decoder.DisallowUnknownFields() // a misspelt "since" must not answer for all time
		if err := decoder.Decode(&request); err != nil {
			return nil, malformed(strings.TrimPrefix(err.Error(), "json: "))
		}
		if decoder.InputOffset() < int64(len(trimmed)) {
			return nil, malformed("text after the JSON object")
		}
	}
	if request.Word != "" {
		request.Words = append(request.Words, request.Word)
	}
	switch {
	case takesWord && len(request.Words) == 0:
		return nil, malformed("no word")
	case endpoint == client.EndpointHistory && len(request.Words) > 1:
		return nil, malformed("more than one word")
	case request.N < 0:
		return nil, malformed("n is negative")
	case request.Sort != "" && request.Sort != client.ByWord && request.Sort != client.ByCount:
		return nil, malformed(`sort is neither "word" nor "count"`)
	}
	return &request, nil
}

// compile turns a request into what the partitions are asked, with its words in their stored form.
func (q *jobQueries) compile(ask record.Ask, request *client.Request) (query record.Query, err error) {
	if q.grammarErr != nil {
		return query, q.grammarErr
	}
	query = record.Query{
		Ask: ask, N: request.N, Prefix: q.grammar.NormalizePrefix(request.Prefix), MinCount: request.MinCount,
		ByCount: request.N > 0 || request.Sort == client.ByCount, Since: time.Duration(request.Since), Baseline: time.Duration(request.Baseline),
	}
	if query.Since > 0 && q.job.Retention == 0 {
		return query, failure(client.CodeBadRequest, "job %s keeps no time buckets; make a job with a --retention", q.job.Name)
	}
	for _, typed := range request.Words {
		word, err := q.grammar.Normalize(typed)
		if err != nil {
			return query, failure(client.CodeBadRequest, "%v", err)
		}
		query.Words = append(query.Words, word)
	}
	for _, typed := range request.Exclude {
		switch word, err := q.grammar.Normalize(typed); {
		case err == nil:
			query.Exclude = append(query.Exclude, word)
		case !errors.Is(err, words.ErrNeverCounted): // which is left out already
			return query, failure(client.CodeBadRequest, "exclude: %v", err)
		}
	}
	if len(query.Words)+len(query.Exclude) > maxWords || query.WordBytes() > maxWordBytes {
		return query, failure(client.CodeTooLarge, "a request may name %d words of %d KiB in all; split it, or use export", maxWords, maxWordBytes>>10)
	}
	return query, nil
}
