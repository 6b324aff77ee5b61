package ws

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestReadAllReturnsBytesOfItsOwn(t *testing.T) {
	const blockSize = len(block{})
	for _, size := range []int{0, 1, blockSize - 1, blockSize, blockSize + 1, 3*blockSize + 7} {
		want := strings.Repeat("abcdefg", size)[:size]
		got, err := readAll(iotest.DataErrReader(strings.NewReader(want)))
		_, _ = readAll(strings.NewReader(strings.Repeat("x", size))) // This uses the same blocks again.
		if err != nil || string(got) != want {
			t.Errorf("%d bytes were read as %d others, with the error %v", size, len(got), err)
		}
	}
}

func TestReadAllKeepsWhatCameBeforeAnError(t *testing.T) {
	cut := fmt.Errorf("reading a frame: %w", io.EOF)
	got, err := readAll(io.MultiReader(strings.NewReader("begun"), iotest.ErrReader(cut)))
	if string(got) != "begun" || !errors.Is(err, cut) {
		t.Errorf("got %q and %v", got, err)
	}
}
