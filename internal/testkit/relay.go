package testkit

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Relay stands in front of a Redis, as an unreliable network does. It can delay
// replies and lose them, and it counts bytes. Its methods may run concurrently.
type Relay struct {
	URL                string       // the store's URL through the relay
	ToRedis, FromRedis atomic.Int64 // bytes

	delay atomic.Int64 // a time.Duration
	loss  atomic.Pointer[loss]
}

// Command is a command to Redis: its name in lower case, and then its arguments.
type Command []string

// Has reports whether the name or an argument contains a text.
func (c Command) Has(text string) bool { return strings.Contains(strings.Join(c, " "), text) }

// IsScript reports whether the command runs a script.
func (c Command) IsScript() bool { return strings.HasPrefix(c[0], "eval") }

func (c Command) isGreeting() bool { return c[0] == "hello" || c[0] == "client" || c[0] == "auth" }

// A loss is an order to lose one reply.
type loss struct {
	chosen    func(Command) bool
	meanwhile func()
	happened  atomic.Bool
}

// NewRelay starts a relay to the Redis at an address, which may be killed and started behind it.
func NewRelay(t testing.TB, redisAddr string) *Relay {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	Must(t, err)
	r := &Relay{URL: "redis://" + listener.Addr().String()}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { r.serve(ctx, client, redisAddr) })
		}
	})
	t.Cleanup(func() {
		cancel()
		listener.Close()
		running.Wait()
	})
	return r
}

// Delay makes replies late by d from now on. Commands still reach Redis at once,
// and the greeting of a new connection is not delayed.
func (r *Relay) Delay(d time.Duration) { r.delay.Store(int64(d)) }

// LoseReply lets Redis carry out the next command that chosen accepts. In place of
// passing on the reply, the relay calls meanwhile (unless it is nil) on a goroutine
// of its own, and then cuts that connection. The result reports whether the reply
// has been lost yet. A later call replaces an order that is still waiting.
func (r *Relay) LoseReply(chosen func(Command) bool, meanwhile func()) (happened func() bool) {
	order := &loss{chosen: chosen, meanwhile: meanwhile}
	r.loss.Store(order)
	return order.happened.Load
}

// relayed is one client's connection through the relay.
type relayed struct {
	*Relay
	client, redis net.Conn
	greeted       atomic.Bool
	doomed        atomic.Pointer[loss] // set when the next reply is to be lost
}

type lateReply struct {
	data []byte
	due  time.Time
}

func (r *Relay) serve(ctx context.Context, client net.Conn, redisAddr string) {
	defer client.Close()
	redis, err := new(net.Dialer).DialContext(ctx, "tcp", redisAddr)
	if err != nil {
		return // the client sees a cut connection
	}
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	c := &relayed{Relay: r, client: client, redis: redis}
	replies := make(chan lateReply, 1024)
	var running sync.WaitGroup
	for _, job := range []func(){c.forwardCommands, func() { c.deliverReplies(ctx, replies) }} {
		running.Go(func() {
			defer cut()
			job()
		})
	}
	running.Go(func() { c.readReplies(ctx, replies) })
	<-ctx.Done()
	client.Close()
	redis.Close()
	running.Wait()
}

func (c *relayed) forwardCommands() {
	in := bufio.NewReader(c.client)
	for {
		command, raw, err := readCommand(in)
		if err != nil {
			return
		}
		if !command.isGreeting() {
			c.greeted.Store(true)
			order := c.loss.Load()
			if order != nil && c.doomed.Load() == nil && order.chosen(command) && c.loss.CompareAndSwap(order, nil) {
				c.doomed.Store(order)
			}
		}
		c.ToRedis.Add(int64(len(raw)))
		if _, err := c.redis.Write(raw); err != nil {
			return
		}
	}
}

func (c *relayed) readReplies(ctx context.Context, replies chan<- lateReply) {
	defer close(replies)
	for buffer := make([]byte, 64<<10); ; {
		n, err := c.redis.Read(buffer)
		if err != nil || c.loses(buffer[:n]) {
			return
		}
		reply := lateReply{data: bytes.Clone(buffer[:n])}
		if c.greeted.Load() {
			reply.due = time.Now().Add(time.Duration(c.delay.Load()))
		}
		select {
		case replies <- reply:
		case <-ctx.Done():
			return
		}
	}
}

// loses reports whether this is the reply to lose, and if so runs the order's hook.
func (c *relayed) loses(reply []byte) bool {
	order := c.doomed.Swap(nil)
	if order == nil {
		return false
	}
	if bytes.HasPrefix(reply, []byte("-NOSCRIPT")) {
		// Redis did not carry the command out, so the order waits for the client to send the script.
		c.loss.CompareAndSwap(nil, order)
		return false
	}
	if order.meanwhile != nil {
		order.meanwhile()
	}
	order.happened.Store(true)
	return true
}

func (c *relayed) deliverReplies(ctx context.Context, replies <-chan lateReply) {
	for reply := range replies {
		select {
		case <-time.After(time.Until(reply.due)):
		case <-ctx.Done():
			return
		}
		c.FromRedis.Add(int64(len(reply.data)))
		if _, err := c.client.Write(reply.data); err != nil {
			return
		}
	}
}

// readCommand reads an array of strings in Redis's protocol, and also returns its bytes.
func readCommand(in *bufio.Reader) (command Command, raw []byte, err error) {
	readSize := func(format string) (size int, err error) {
		line, err := in.ReadString('\n')
		if err == nil {
			raw = append(raw, line...)
			_, err = fmt.Sscanf(line, format, &size)
		}
		return size, err
	}
	count, err := readSize("*%d")
	if err != nil || count < 1 {
		return nil, nil, io.ErrUnexpectedEOF
	}
	for range count {
		size, err := readSize("$%d")
		if err != nil {
			return nil, nil, err
		}
		argument := make([]byte, size+len("\r\n"))
		if _, err := io.ReadFull(in, argument); err != nil {
			return nil, nil, err
		}
		command, raw = append(command, string(argument[:size])), append(raw, argument...)
	}
	command[0] = strings.ToLower(command[0])
	return command, raw, nil
}
