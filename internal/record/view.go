package record

// A ViewRef names a place in one partition's frozen view.
type ViewRef struct {
	Owner uint64 // the reducer that holds the view
	ID    uint64
	Row   int
}

func (c *codec) viewRef(v *ViewRef) {
	c.uint(&v.Owner)
	c.uint(&v.ID)
	c.int(&v.Row)
}

// A PageRequest asks for about Size bytes of a view's pairs, and at least one
// pair. With Size 0 it only keeps the view alive.
type PageRequest struct {
	View    ViewRef
	Size    int
	Release bool // the reader is done with the view
}

func (*PageRequest) kind() kind { return kindPageRequest }

func (p *PageRequest) fields(c *codec) {
	c.viewRef(&p.View)
	c.int(&p.Size)
	c.bool(&p.Release)
}

// A Page is a run of a view's pairs, in the view's order.
type Page struct {
	Gone  bool // the view has expired
	Rows  int
	Last  bool
	Pairs []byte
}

func (*Page) kind() kind { return kindPage }

func (p *Page) fields(c *codec) {
	c.bool(&p.Gone)
	c.int(&p.Rows)
	c.bool(&p.Last)
	c.rest(&p.Pairs)
}

// A Cursor is all that any reducer needs to serve the next page of a listing.
type Cursor struct {
	Views    []ViewRef // one for each partition
	ByCount  bool
	Limit    int    // rows still wanted; 0 for all
	Snapshot string // the JSON that every page repeats
}

func (*Cursor) kind() kind { return kindCursor }

func (k *Cursor) fields(c *codec) {
	list(c, &k.Views, (*codec).viewRef)
	c.bool(&k.ByCount)
	c.int(&k.Limit)
	c.string(&k.Snapshot)
}
