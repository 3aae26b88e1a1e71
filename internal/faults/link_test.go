//go:build linux

package faults

import (
	"context"
	"net"
	"sync"
	"time"
)

// A link is a loopback TCP proxy whose connections are cut or stalled together.
type link struct {
	lab  *lab
	name string
	// busy is held by a fault, so that two do not meet in one link.
	busy sync.Mutex
	// flow is held while the link is stalled.
	flow sync.RWMutex

	mu      sync.Mutex
	session context.Context // ends when the link is cut
	end     context.CancelFunc
}

func (l *lab) newLink(name string) *link {
	k := &link{lab: l, name: name}
	k.mend()
	return k
}

// listen returns an address that leads to the one that target gives, or nowhere while that is empty.
func (k *link) listen(target func() string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	k.lab.check(err)
	context.AfterFunc(k.lab.ctx, func() { _ = listener.Close() })
	k.lab.running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			k.lab.running.Go(func() { k.carry(near, target()) })
		}
	})
	return listener.Addr().String()
}

func (k *link) carry(near net.Conn, target string) {
	defer near.Close()
	k.mu.Lock()
	ctx, hangUp := context.WithCancel(k.session)
	k.mu.Unlock()
	defer hangUp()
	far, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	k.lab.running.Go(func() { k.copy(far, near); hangUp() })
	k.lab.running.Go(func() { k.copy(near, far); hangUp() })
	<-ctx.Done()
}

func (k *link) copy(to, from net.Conn) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		k.flow.RLock()
		held := buffer[:n]
		k.flow.RUnlock()
		if _, err := to.Write(held); err != nil {
			return
		}
	}
}

func (k *link) mend() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.session, k.end = context.WithCancel(k.lab.ctx)
}

// stall holds all bytes back for a while, and then delivers them.
func (k *link) stall(d time.Duration) {
	k.flow.Lock()
	defer k.flow.Unlock()
	k.lab.sleep(d)
}

// cut closes the connections, with some bytes still on their way, and refuses new ones for a while.
func (k *link) cut(d time.Duration) {
	func() {
		k.flow.Lock()
		defer k.flow.Unlock()
		k.lab.sleep(100 * time.Millisecond)
		k.end()
		k.lab.sleep(10 * time.Millisecond)
	}()
	k.lab.sleep(d)
	k.mend()
}
