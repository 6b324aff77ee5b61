package testkit

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

// Browser is one tab of a real Chromium, driven by the DevTools protocol over a pair of pipes.
type Browser struct {
	t       testing.TB
	calls   *os.File
	replies *os.File
	reader  *bufio.Reader
	session string
	lastID  int
}

// Screen is the device that a page is shown on.
type Screen struct {
	Width, Height int
	Phone, Dark   bool
}

type params = map[string]any

// NewBrowser starts Chromium with an empty profile. It can reach only loopback.
func NewBrowser(t testing.TB) *Browser {
	t.Helper()
	program, home := Program(t, "chromium"), t.TempDir()
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + home, "--no-first-run", "--disable-gpu", "--hide-scrollbars",
		"--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root with its sandbox.
	}
	itsInput, calls, err := os.Pipe()
	Must(t, err)
	defer itsInput.Close()
	replies, itsOutput, err := os.Pipe()
	Must(t, err)
	defer itsOutput.Close()

	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.ExtraFiles = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}, []*os.File{itsInput, itsOutput}
	cmd.Stderr = io.Discard // Wait waits for this pipe, which the browser's children hold until they too have ended.
	cmd.WaitDelay = Patience
	t.Cleanup(kill)
	Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = calls.Close() // Chromium ends when its pipe does.
		defer time.AfterFunc(Patience, kill).Stop()
		_ = cmd.Wait() // How it ends says nothing about the page.
		_ = replies.Close()
	})

	b := &Browser{t: t, calls: calls, replies: replies, reader: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", params{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.call("Page.enable", params{}, nil)
	return b
}

type devToolsMessage struct {
	ID            int
	Method        string
	Result, Error json.RawMessage
}

func (b *Browser) readUntil(wanted func(devToolsMessage) bool) devToolsMessage {
	b.t.Helper()
	Must(b.t, b.replies.SetReadDeadline(time.Now().Add(2*Patience)))
	for {
		text, err := b.reader.ReadBytes(0)
		Must(b.t, err)
		var m devToolsMessage
		Must(b.t, json.Unmarshal(text[:len(text)-1], &m))
		if m.Error != nil {
			b.t.Fatalf("Chromium says %s", m.Error)
		}
		if wanted(m) {
			return m
		}
	}
}

func (b *Browser) send(method string, p params) {
	b.t.Helper()
	b.lastID++
	text, err := json.Marshal(params{"id": b.lastID, "sessionId": b.session, "method": method, "params": p})
	Must(b.t, err)
	_, err = b.calls.Write(append(text, 0))
	Must(b.t, err)
}

func (b *Browser) call(method string, p params, result any) {
	b.t.Helper()
	b.send(method, p)
	reply := b.readUntil(func(m devToolsMessage) bool { return m.ID == b.lastID })
	if result != nil {
		Must(b.t, json.Unmarshal(reply.Result, result))
	}
}

func (b *Browser) load(method string, p params) {
	b.t.Helper()
	b.send(method, p)
	b.readUntil(func(m devToolsMessage) bool { return m.Method == "Page.loadEventFired" })
}

// Open goes to a page, and waits until it has loaded.
func (b *Browser) Open(url string) { b.load("Page.navigate", params{"url": url}) }

// Follow clicks the link that a CSS selector finds, and waits until its page has loaded.
func (b *Browser) Follow(selector string) {
	b.load("Runtime.evaluate", params{"expression": "document.querySelector(`" + selector + "`).click()", "userGesture": true})
}

// Use changes the screen.
func (b *Browser) Use(s Screen) {
	scheme := map[bool]string{true: "dark", false: "light"}[s.Dark]
	b.call("Emulation.setDeviceMetricsOverride", params{"width": s.Width, "height": s.Height, "screenWidth": s.Width, "screenHeight": s.Height, "mobile": s.Phone, "deviceScaleFactor": 1}, nil)
	b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// Eval returns the value of some JavaScript, which must be a string. The page's policy does not apply to it.
func (b *Browser) Eval(script string) string {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	if b.call("Runtime.evaluate", params{"expression": script}, &reply); reply.ExceptionDetails != nil {
		b.t.Fatalf("the script failed: %s", reply.ExceptionDetails)
	}
	return reply.Result.Value
}

// Screenshot returns a PNG of the screen.
func (b *Browser) Screenshot() []byte {
	var shot struct{ Data []byte }
	b.call("Page.captureScreenshot", params{}, &shot)
	return shot.Data
}
