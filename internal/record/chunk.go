package record

import (
	"fmt"

	"github.com/klauspost/compress/s2"
)

// MaxChunkText bounds a chunk's text once it is decompressed.
const MaxChunkText = 8 << 20

// A SourceID names one sequence of bytes: a file, or one run of a pipe or packer.
type SourceID [16]byte

// A Mark says how much of a source has been stored.
type Mark struct {
	Source SourceID
	Offset uint64 // the source's text up to here, in bytes after decoding
	File   File   // zero for a source that cannot be resumed
	Minute int64  // when the mapper last advanced the mark; producers leave it 0
}

// File is what a publisher needs to know a file again. All fields are hashes.
type File struct {
	Origin uint64 // the machine; never 0
	Dir    uint64 // its directory, and its name up to the first dot or digit, which rotation keeps
	Path   uint64
	Inode  uint64 // the file itself, whatever its name
	Sum    uint64 // the text before the mark's offset
}

func (c *codec) mark(m *Mark) {
	c.array(m.Source[:])
	for _, v := range []*uint64{&m.Offset, &m.File.Origin, &m.File.Dir, &m.File.Path, &m.File.Inode, &m.File.Sum} {
		c.uint(v)
	}
	number(c, &m.Minute)
}

// A Segment is the Length bytes of a source that end at End.Offset. The mapper
// drops those of them that lie below the source's mark. A segment may start
// above the mark: the bytes between are never counted.
type Segment struct {
	End    Mark
	Length int
	Open   bool // the last line goes on in the next segment; otherwise it ends here, LF or not
}

func (c *codec) segment(s *Segment) {
	c.mark(&s.End)
	c.int(&s.Length)
	c.bool(&s.Open)
	c.check(s.Length <= MaxChunkText && uint64(s.Length) <= s.End.Offset)
}

// A Chunk is many lines in one message.
type Chunk struct {
	Backfill   bool   // counts in the totals but in no time window
	More       bool   // another chunk is right behind, so the mapper should wait for it
	Dropped    uint64 // lines lost before this chunk; counted if its last segment is new
	Segments   []Segment
	Compressed bool   // Body is an s2 block
	Body       []byte // the segments' text, joined
}

func (*Chunk) kind() kind { return kindChunk }

func (k *Chunk) fields(c *codec) {
	c.bool(&k.Backfill)
	c.bool(&k.More)
	c.uint(&k.Dropped)
	list(c, &k.Segments, (*codec).segment)
	c.bool(&k.Compressed)
	c.rest(&k.Body)
}

// Compress replaces a plain Body with its compressed form, if that is smaller.
// It builds that in scratch, which it returns for reuse once k is encoded.
func (k *Chunk) Compress(scratch []byte) []byte {
	scratch = s2.Encode(scratch[:cap(scratch)], k.Body)
	if len(scratch) < len(k.Body) {
		k.Body, k.Compressed = scratch, true
	}
	return scratch
}

// Text returns the segments' text: Body itself or, if that is compressed, a
// slice that reuses scratch where it fits.
func (k *Chunk) Text(scratch []byte) ([]byte, error) {
	want := 0
	for _, s := range k.Segments {
		want += s.Length
	}
	size, err := len(k.Body), error(nil)
	if k.Compressed {
		size, err = s2.DecodedLen(k.Body)
	}
	if err != nil || size != want || size > MaxChunkText {
		return nil, fmt.Errorf("%w: %d bytes of text for segments of %d", ErrDamaged, size, want)
	}
	if !k.Compressed {
		return k.Body, nil
	}
	text, err := s2.Decode(scratch, k.Body)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return text, nil
}

// Marks is a page of a lane's marks.
type Marks struct{ Marks []Mark }

func (*Marks) kind() kind        { return kindMarks }
func (m *Marks) fields(c *codec) { list(c, &m.Marks, (*codec).mark) }

// A LaneMark is a mark and the lane that its source keeps to.
type LaneMark struct {
	Lane int
	Mark
}

// Intake is a page of what a publisher must know before it sends.
type Intake struct {
	Error    string
	Settings string // the job's, as JSON; empty if there is no such job
	Marks    []LaneMark
	More     bool // further marks follow the last one here
}

func (*Intake) kind() kind { return kindIntake }

func (i *Intake) fields(c *codec) {
	c.string(&i.Error)
	c.string(&i.Settings)
	list(c, &i.Marks, func(c *codec, m *LaneMark) {
		c.int(&m.Lane)
		c.mark(&m.Mark)
	})
	c.bool(&i.More)
}
