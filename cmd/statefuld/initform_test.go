//go:build unix

package main

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestCodexOffersTheFormOfInit(t *testing.T) {
	t.Parallel()
	n, url := newcomer{t, t.TempDir()}, keyedProvider(t, "/chat/completions", "ALPHA", "BETA")
	term := startTerminal(t, n.command("codex", "--codex", "no-such-codex"))
	term.await("Set one up now?")
	term.press("\r")
	term.await("Where are your models?")
	term.press("/Another\r")
	term.await("Its base URL")
	term.enter(url + "/")
	term.await("API key")
	term.enter("sk-WRONG")
	term.await("refused the key")
	term.await("Leave it empty")
	term.press("\x1b[200~ sk-GOOD\r\n\x1b[201~")
	if term.await("*****"); strings.Contains(term.shown(), "GOOD") {
		t.Errorf("the key is shown: %s", term.shown())
	}
	term.press("\r")
	term.await("BETA")
	term.press("j \r")
	term.await("search the web?")
	term.press("\r")
	term.await("install it with npm") // It has gone on to start Codex.
	if got := n.saved(); got != "local chat sk-GOOD BETA=BETA" {
		t.Errorf("it saved %s", got)
	}
}

func TestAKeyPastedBetweenTwoQuestionsIsNotShown(t *testing.T) {
	t.Parallel()
	asked, pasted := make(chan struct{}), make(chan struct{})
	provider, noteCall := testkit.NewUpstream(t), sync.OnceFunc(func() { close(asked) })
	provider.Always(func(w http.ResponseWriter, r testkit.Request) {
		noteCall()
		<-pasted
		testkit.Refuse(http.StatusUnauthorized, "Invalid API key")(w, r)
	})
	term := startTerminal(t, newcomer{t, t.TempDir()}.command("init", "--upstream", provider.URL))
	term.await("API key")
	term.enter("sk-WRONG")
	<-asked
	term.press("sk-EARLY")
	close(pasted)
	if term.await("refused the key"); strings.Contains(term.shown(), "EARLY") {
		t.Errorf("the key is shown: %s", term.shown())
	}
}

func TestCtrlCInTheFormSavesNothing(t *testing.T) {
	t.Parallel()
	n := newcomer{t, t.TempDir()}
	term := startTerminal(t, n.command("init", "--key-stdin", "--upstream", keyedProvider(t, "/chat/completions")))
	term.await("API key")
	term.enter("sk-GOOD")
	term.await("type the name")
	term.press("\x03")
	term.await("Nothing was saved")
	left, err := os.ReadDir(n.home)
	if testkit.Must(t, err); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
