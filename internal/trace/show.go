package trace

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Last stands for the turn that ended last.
const Last = "last"

// Show prints the turns in a folder that have a request id or a response id, or the [Last] one. full adds their bodies.
func Show(w io.Writer, dir, which string, full bool) error {
	f := folderIn(dir)
	files, before, err := f.find(which)
	if err != nil {
		return err
	}
	p := printer{bufio.NewWriter(w)}
	var failures []error
	for i, file := range files {
		turn, err := f.read(file)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		if i > 0 {
			p.line("")
		}
		if p.summary(turn); full {
			p.bodies(turn)
		}
	}
	p.earlier(f, before)
	return errors.Join(append(failures, p.Flush())...)
}

// earlier lists some turns, the latest first. The turn that ended last may be a side job
// of the client's, such as Codex's request for a title, and these lead to the one that is wanted.
func (p printer) earlier(f folder, files []file) {
	if len(files) > 0 {
		p.line("")
		p.line("Earlier turns, which statefuld trace ID shows:")
	}
	for _, file := range slices.Backward(files) {
		if turn, err := f.read(file); err == nil { // A file may just have been deleted to make room.
			p.line("  %s  %s  %s", cmp.Or(turn.ID, turn.RequestID), turn.Ended.Local().Format(time.TimeOnly), list(turn.Outcome, labelled("thread ", turn.Thread)))
		}
	}
}

// shortID matches the short form of a response's id, also as people type it: with three dots, or as its digits alone.
var shortID = regexp.MustCompile(`^(?:resp_)?(?:…|\.\.\.)?([0-9a-f]{16})$`)

// find returns the files that a name stands for. For [Last], it also returns a few from before that one.
func (f folder) find(which string) (files, before []file, err error) {
	const mostBefore = 3
	files, err = f.files()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	if files = slices.DeleteFunc(files, func(f file) bool { return f.isPartial }); len(files) == 0 {
		return nil, nil, fmt.Errorf("there are no turns in %s; give the same --trace to statefuld serve or statefuld codex, and let a turn end", f.path)
	}
	which = strings.ToLower(strings.Trim(which, " \t\r\n\"'"))
	if id, isWhole := wire.ParseID(which); isWhole {
		which = id.Short()
	}
	switch short := shortID.FindStringSubmatch(which); {
	case which == Last:
		last := len(files) - 1
		return files[last:], files[max(0, last-mostBefore):last], nil
	case short != nil:
		files = slices.DeleteFunc(files, func(f file) bool { return f.digits != short[1] })
	case strings.HasPrefix(which, "req_"):
		files = slices.DeleteFunc(files, func(f file) bool { return f.requestID != which })
	default:
		return nil, nil, errors.New("name a turn by last, by its x-request-id (req_…), or by its response's id (resp_…)")
	}
	if len(files) == 0 {
		return nil, nil, fmt.Errorf("no turn in %s has that id; a turn is written when it ends, and the oldest are deleted", f.path)
	}
	return files, nil, nil
}

// A printer writes lines that cannot command a terminal, whoever wrote their words.
type printer struct{ *bufio.Writer }

// line leaves a failure to write for Flush to report.
func (p printer) line(format string, args ...any) {
	for _, r := range fmt.Sprintf(format, args...) {
		if r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			_, _ = p.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			_, _ = p.WriteRune(r)
		}
	}
	_ = p.WriteByte('\n')
}

// block prints a text of many lines behind a bar, so that none of them can pass for one of ours.
func (p printer) block(indent, text string) {
	for line := range strings.Lines(text) {
		p.line("%s│ %s", indent, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	}
}

func (p printer) bodies(turn *Turn) {
	for i, call := range turn.Calls {
		n := turn.CallsLeftOut + i + 1
		p.parts(fmt.Sprintf("The request of call %d", n), call.Request)
		p.parts(fmt.Sprintf("The answer of call %d", n), call.Answer)
		if call.Reply != "" {
			p.heading(fmt.Sprintf("The raw reply to call %d", n))
			p.block("", strings.NewReplacer("\r\n\r\n", "\n", "\n\n", "\n").Replace(call.Reply))
		}
	}
}

func (p printer) heading(text string) {
	p.line("")
	p.line("── %s ──", text)
}

func (p printer) parts(heading string, parts []Part) {
	if len(parts) > 0 {
		p.heading(heading)
	}
	for _, part := range parts {
		if value := rawjson.Value(part.JSON); rawjson.Valid(value) {
			p.value("", part.Name, value)
		} else {
			p.line("%s:", part.Name)
			p.block("  ", strings.ReplaceAll(part.JSON, `\n`, "\n"))
		}
	}
}

// value prints JSON as an outline, with each text as the model read it.
func (p printer) value(indent, name string, value rawjson.Value) {
	const shortValue, deepestIndent = 80, 40
	switch kind := value.Kind(); {
	case kind == '"' && strings.Contains(value.Str(), "\n"):
		p.line("%s%s:", indent, name)
		p.block(indent+"  ", value.Str())
	case kind == '"':
		p.line("%s%s: %s", indent, name, value.Str())
	case kind != '{' && kind != '[', len(value) <= shortValue, len(indent) >= deepestIndent:
		p.line("%s%s: %s", indent, name, value.OneLine())
	default:
		p.line("%s%s:", indent, name)
		for member, inner := range value.Members() {
			p.value(indent+"  ", string(member), inner)
		}
		for _, element := range elementsOf("", value) {
			p.value(indent+"  ", element.name, element.value)
		}
	}
}
