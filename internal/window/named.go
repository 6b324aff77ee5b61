package window

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strconv"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/disk"
)

const (
	maxNamed = 1024
	// namedLife is short because a client that keeps below a window never finds that it
	// has grown, and because learning it again costs only one refusal.
	namedLife = 24 * time.Hour
)

// Named remembers the windows that refusals have named. It is safe for concurrent use, also
// by several processes with one folder, since each window is a file that is replaced whole.
// A window is only a hint, so a file that cannot be read or written is as good as none.
type Named struct {
	dir    string
	memory *lru.Cache[string, namedWindow] // used if there is no folder
}

type namedWindow struct {
	tokens int
	at     time.Time
}

// NewNamed keeps the windows in a folder, or in memory if dir is "".
func NewNamed(dir string) *Named {
	memory, _ := lru.New[string, namedWindow](maxNamed) // It fails only for a size below 1.
	return &Named{dir: dir, memory: memory}
}

// digestOf makes a key short and fit for a file's name. It also hides a password in a URL.
func digestOf(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:])
}

// Recall returns the window that was kept under a key, or 0.
func (n *Named) Recall(key string) int {
	if w := n.read(digestOf(key)); time.Since(w.at).Abs() < namedLife {
		return max(0, w.tokens)
	}
	return 0
}

func (n *Named) read(name string) (w namedWindow) {
	if n.dir == "" {
		w, _ = n.memory.Get(name)
		return w
	}
	path := filepath.Join(n.dir, name)
	info, err := os.Stat(path)
	if err != nil {
		return w
	}
	text, _ := os.ReadFile(path)
	tokens, _ := strconv.Atoi(string(text))
	return namedWindow{tokens, info.ModTime()}
}

// Keep records a window. A size of 0 forgets it.
func (n *Named) Keep(key string, tokens int) {
	name := digestOf(key)
	if n.dir == "" {
		n.memory.Add(name, namedWindow{tokens, time.Now()})
		return
	}
	_ = disk.Replace(filepath.Join(n.dir, name), []byte(strconv.Itoa(tokens)))
	disk.KeepNewest(n.dir, maxNamed)
}
