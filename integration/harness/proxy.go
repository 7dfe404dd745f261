package harness

import (
	"io"
	"net"
	"net/url"
	"sync"
	"testing"
)

// Proxy relays TCP on loopback, and can play an outage. Its methods are safe from any goroutine.
type Proxy struct {
	// relay returns when either side has failed.
	relay func(client, server net.Conn)

	mu         sync.Mutex
	down       bool
	closed     bool
	turnedAway int
	listeners  map[string]*net.TCPListener // by upstream address
	clients    map[net.Conn]bool
	running    sync.WaitGroup
}

func newProxy(t testing.TB, relay func(client, server net.Conn)) *Proxy {
	p := &Proxy{relay: relay, listeners: map[string]*net.TCPListener{}, clients: map[net.Conn]bool{}}
	t.Cleanup(p.close)
	return p
}

// ProxyRegistry puts a proxy between the registry and the processes started from now on.
func (s *Stack) ProxyRegistry() *Proxy {
	s.t.Helper()
	return s.proxyURL("SCHEMA_REGISTRY_URL")
}

// ProxySAP puts a proxy between SAP_URL and the processes started from now on.
func (s *Stack) ProxySAP() *Proxy {
	s.t.Helper()
	return s.proxyURL("SAP_URL")
}

func (s *Stack) proxyURL(setting string) *Proxy {
	s.t.Helper()
	target, err := url.Parse(s.env[setting])
	s.check(err)
	proxy := newProxy(s.t, func(client, server net.Conn) {
		bothWays(client, server, func() { _, _ = io.Copy(server, client) }, func() { _, _ = io.Copy(client, server) })
	})
	address, err := proxy.addressFor(target.Host)
	s.check(err)
	target.Host = address.String()
	s.Set(setting + "=" + target.String())
	return proxy
}

// Down cuts every connection, and each new one until Up.
func (p *Proxy) Down() {
	p.mu.Lock()
	p.down = true
	p.mu.Unlock()
	p.Cut()
}

// Up ends an outage.
func (p *Proxy) Up() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = false
}

// Cut closes the connections that are open now.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for client := range p.clients {
		client.Close()
	}
}

// TurnedAway counts the connections that met an outage, so that a test can wait until one was noticed.
func (p *Proxy) TurnedAway() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.turnedAway
}

// addressFor returns the proxy's address for an upstream one, listening there from the first call on.
func (p *Proxy) addressFor(upstream string) (*net.TCPAddr, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, net.ErrClosed
	}
	if p.listeners[upstream] == nil {
		listener, err := listenOnLoopback()
		if err != nil {
			return nil, err
		}
		p.listeners[upstream] = listener
		p.running.Go(func() { p.accept(listener, upstream) })
	}
	return p.listeners[upstream].Addr().(*net.TCPAddr), nil
}

func (p *Proxy) accept(listener net.Listener, upstream string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		p.running.Go(func() { p.serve(client, upstream) })
	}
}

func (p *Proxy) serve(client net.Conn, upstream string) {
	defer client.Close()
	if !p.admit(client) {
		return
	}
	if server, err := net.Dial("tcp", upstream); err == nil {
		p.relay(client, server)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.clients, client)
}

func (p *Proxy) admit(client net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down {
		p.turnedAway++
		return false
	}
	p.clients[client] = true
	return true
}

func (p *Proxy) close() {
	p.mu.Lock()
	p.closed = true
	for _, listener := range p.listeners {
		listener.Close()
	}
	p.mu.Unlock()
	p.Down()
	p.running.Wait()
}

// bothWays runs the two directions of a connection, and closes both sides as soon as one of them ends.
func bothWays(client, server net.Conn, directions ...func()) {
	var running sync.WaitGroup
	for _, direction := range directions {
		running.Go(func() {
			direction()
			client.Close()
			server.Close()
		})
	}
	running.Wait()
}
