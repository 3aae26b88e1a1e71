// Package record defines every binary format that jetcount stores or sends
// between its roles. docs/formats.md describes them byte by byte.
package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// Version is the format version that every record begins with.
const Version = 1

// MaxSize bounds the records that jetcount builds. It leaves room for headers
// under NATS's default payload limit of 1 MiB.
const MaxSize = 1<<20 - 4<<10

var (
	// ErrDamaged means that a record's checksum or structure is wrong.
	ErrDamaged = errors.New("damaged record")
	// ErrVersion means that a record is whole, but in a format this release does not know.
	ErrVersion = errors.New("record written by a newer jetcount; upgrade this one")
)

// kind is a record's second byte.
type kind byte

const (
	kindSettings kind = iota + 1
	kindChunk
	kindPart
	kindCommit
	kindMarks
	kindCut
	kindCheckpoint
	kindState
	kindBarrier
	kindAnswer
	kindPageRequest
	kindPage
	kindCursor
	kindIntake
)

const (
	headerSize   = 2
	checksumSize = 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Record lists its fields once, for both encoding and decoding.
type Record interface {
	kind() kind
	fields(*codec)
}

// Encode returns r's bytes.
func Encode(r Record) []byte { return Append(make([]byte, 0, 128), r) }

// Append appends r's bytes to dst.
func Append(dst []byte, r Record) []byte {
	c := codec{data: append(dst, Version, byte(r.kind()))}
	r.fields(&c)
	return seal(c.data, len(dst))
}

// seal appends the checksum of data[start:].
func seal(data []byte, start int) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data[start:], castagnoli))
}

// Decode fills r from data. Byte slices in r alias data.
// The error wraps ErrDamaged or ErrVersion.
func Decode(data []byte, r Record) error {
	end := len(data) - checksumSize
	switch {
	case end < headerSize || crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]):
		return fmt.Errorf("%w: wrong checksum", ErrDamaged)
	case data[0] != Version:
		return fmt.Errorf("format %d: %w", data[0], ErrVersion)
	case kind(data[1]) != r.kind():
		return fmt.Errorf("%w: kind %d where %d belongs", ErrDamaged, data[1], r.kind())
	}
	c := codec{data: data[headerSize:end], decoding: true}
	r.fields(&c)
	if c.failed || len(c.data) > 0 {
		return fmt.Errorf("%w: malformed fields", ErrDamaged)
	}
	return nil
}

// A codec appends fields to data or, when decoding, consumes them from it.
// After its first failure it decodes only zeros.
type codec struct {
	data     []byte
	decoding bool
	failed   bool
}

func (c *codec) fail() { c.data, c.failed = nil, true }

// check fails a decoding whose values break the format's rules.
func (c *codec) check(valid bool) {
	if c.decoding && !valid {
		c.fail()
	}
}

func (c *codec) take(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.fail()
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

func (c *codec) uint(v *uint64) {
	if !c.decoding {
		c.data = binary.AppendUvarint(c.data, *v)
		return
	}
	value, n := binary.Uvarint(c.data)
	if n <= 0 {
		c.fail()
		return
	}
	*v, c.data = value, c.data[n:]
}

// number codes a signed field that is never negative.
func number[T ~int | ~int64](c *codec, v *T) {
	u := uint64(*v)
	c.uint(&u)
	if c.decoding {
		*v = T(u)
		c.check(*v >= 0)
	}
}

func (c *codec) int(v *int) { number(c, v) }

func (c *codec) bool(v *bool) {
	var u uint64
	if *v {
		u = 1
	}
	c.uint(&u)
	if c.decoding {
		*v = u == 1
		c.check(u <= 1)
	}
}

// array codes exactly len(v) bytes.
func (c *codec) array(v []byte) {
	if c.decoding {
		copy(v, c.take(uint64(len(v))))
	} else {
		c.data = append(c.data, v...)
	}
}

func (c *codec) string(v *string) {
	n := uint64(len(*v))
	c.uint(&n)
	if c.decoding {
		*v = string(c.take(n))
	} else {
		c.data = append(c.data, *v...)
	}
}

func (c *codec) bytes(v *[]byte) {
	n := uint64(len(*v))
	c.uint(&n)
	if !c.decoding {
		c.data = append(c.data, *v...)
	} else if n > 0 {
		*v = c.take(n)
	}
}

// rest codes the bytes that fill the record, so it comes last.
func (c *codec) rest(v *[]byte) {
	if c.decoding {
		*v = c.take(uint64(len(c.data)))
	} else {
		c.data = append(c.data, *v...)
	}
}

// list codes a count and then the items, each of which takes a byte or more.
func list[T any](c *codec, items *[]T, item func(*codec, *T)) {
	n := uint64(len(*items))
	c.uint(&n)
	if c.decoding {
		*items = nil
		if n > uint64(len(c.data)) {
			c.fail()
		} else if n > 0 {
			*items = make([]T, n)
		}
	}
	for i := range *items {
		item(c, &(*items)[i])
	}
}

// Settings wraps a job's settings, which are JSON.
type Settings struct{ JSON []byte }

func (*Settings) kind() kind        { return kindSettings }
func (s *Settings) fields(c *codec) { c.rest(&s.JSON) }
