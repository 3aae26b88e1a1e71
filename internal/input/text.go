package input

import (
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const decodeBuffer = 64 << 10

// An Encoding is what text is in unless it begins with a BOM. The zero value is
// UTF-8, whose invalid bytes are passed on as they are.
type Encoding struct{ other encoding.Encoding }

// ParseEncoding takes any name that a web browser knows, or "" for UTF-8.
func ParseEncoding(name string) (Encoding, error) {
	if name == "" {
		return Encoding{}, nil
	}
	named, err := htmlindex.Get(name)
	if err != nil || named == encoding.Replacement {
		return Encoding{}, fmt.Errorf("encoding %q is not known; use a name such as latin1, windows-1251, utf-16le, shift_jis or gbk", name)
	}
	if named == unicode.UTF8 {
		return Encoding{}, nil
	}
	return Encoding{named}, nil
}

// ErrCaughtUp is what the reader of a growing file returns in place of io.EOF.
// Text holds back half a character over it, and can be read again afterwards.
var ErrCaughtUp = errors.New("no more text yet")

// Text returns raw as UTF-8, unpacked if name is an archive's. UTF-8 without a
// BOM is read straight into the caller's buffer.
func Text(name string, raw io.Reader, enc Encoding) io.Reader {
	if unpack := unpackerFor(name); unpack != nil {
		raw = &archive{raw: raw, unpack: unpack}
	}
	return &decoder{raw: raw, encoding: enc}
}

// A decoder does what transform.Reader does, but in large steps, and its errors do not stick.
type decoder struct {
	raw      io.Reader
	encoding Encoding
	plain    bool

	transformer transform.Transformer // nil until the first byte is known
	in, out     []byte                // out is the part of decoded that is yet to be read
	decoded     []byte
	err         error // from raw, to be returned once in is decoded
}

func (d *decoder) Read(p []byte) (int, error) {
	if d.plain {
		return d.raw.Read(p)
	}
	if d.transformer == nil {
		n, err := d.raw.Read(p[:min(len(p), decodeBuffer)])
		if n == 0 {
			return 0, err
		}
		if d.plain = d.encoding.other == nil && !beginsBOM(p[0]); d.plain {
			return n, err
		}
		d.start(p[:n], err)
	}
	for len(d.out) == 0 {
		if err := d.decode(); err != nil {
			return 0, err
		}
	}
	n := copy(p, d.out)
	d.out = d.out[n:]
	return n, nil
}

func beginsBOM(first byte) bool { return first == 0xEF || first >= 0xFE }

func (d *decoder) start(first []byte, err error) {
	d.transformer = transform.Nop
	if d.encoding.other != nil {
		d.transformer = d.encoding.other.NewDecoder()
	}
	// BOMOverride waits for three bytes, which would hold up a pipe's short first line.
	if beginsBOM(first[0]) {
		d.transformer = unicode.BOMOverride(d.transformer)
	}
	// A small file gets small buffers.
	size := decodeBuffer
	if len(first) < decodeBuffer/8 {
		size /= 8
	}
	d.in, d.decoded, d.err = append(make([]byte, 0, size), first...), make([]byte, size), err
}

// decode takes one step: it fills out, or else reads more, or else reports why it cannot.
func (d *decoder) decode() error {
	written, used, err := d.transformer.Transform(d.decoded, d.in, errors.Is(d.err, io.EOF))
	d.out, d.in = d.decoded[:written], d.in[:copy(d.in, d.in[used:])]
	switch {
	case written > 0:
		return nil
	case err != nil && !errors.Is(err, transform.ErrShortSrc):
		return fmt.Errorf("%w; check --encoding", err)
	case d.err != nil:
		err, d.err = d.err, nil
		return err
	}
	var n int
	n, d.err = d.raw.Read(d.in[len(d.in):cap(d.in)])
	d.in = d.in[:len(d.in)+n]
	return nil
}
