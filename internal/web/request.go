package web

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/jetcount/jetcount/client"
)

// maxTimeout bounds how long a query outlives a caller that has left.
const maxTimeout = client.Duration(time.Minute)

// parseRequest reads a query string whose parameters are named like a request's JSON fields.
func parseRequest(rawQuery string) (client.Request, error) {
	var request client.Request
	parameters, err := url.ParseQuery(rawQuery)
	if err != nil {
		return request, fmt.Errorf("%w; percent-encode the parameters", err)
	}
	for name, values := range parameters {
		if err := setParameter(&request, name, values); err != nil {
			return request, fmt.Errorf("parameter %q: %w", name, err)
		}
	}
	request.Timeout = min(request.Timeout, maxTimeout)
	return request, nil
}

func setParameter(request *client.Request, name string, values []string) (err error) {
	value := values[0]
	switch name {
	case "words":
		request.Words = values
		return nil
	case "exclude":
		request.Exclude = values
		return nil
	case "word":
		request.Word = value
	case "prefix":
		request.Prefix = value
	case "sort":
		request.Sort = value
	case "cursor":
		request.Cursor = value
	case "since":
		err = request.Since.UnmarshalJSON(strconv.AppendQuote(nil, value))
	case "baseline":
		err = request.Baseline.UnmarshalJSON(strconv.AppendQuote(nil, value))
	case "timeout":
		err = request.Timeout.UnmarshalJSON(strconv.AppendQuote(nil, value))
	case "n":
		var n uint64
		n, err = parseCount(value, strconv.IntSize-1)
		request.N = int(n)
	case "min_count":
		request.MinCount, err = parseCount(value, 64)
	case "wait":
		if request.Wait, err = strconv.ParseBool(value); err != nil {
			err = fmt.Errorf("%q is neither true nor false", value)
		}
	default:
		return errors.New("unknown; use words, word, n, prefix, exclude, min_count, sort, since, baseline, wait, cursor or timeout")
	}
	if len(values) > 1 {
		return errors.New("given twice; only words and exclude can be repeated")
	}
	return err
}

func parseCount(value string, bits int) (uint64, error) {
	count, err := strconv.ParseUint(value, 10, bits)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number such as 10", value)
	}
	return count, nil
}
