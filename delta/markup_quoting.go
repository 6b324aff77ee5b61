package delta

// quoting follows Markdown far enough to tell whether the next thing in a text is quoted: in a
// code fence, in inline code, in a block quote, or indented as code. In doubt it says yes.
//
// The zero value is ready.
type quoting struct {
	code    marks // what opened the code that the text is in; its length is 0 outside code
	run     marks // the backticks or tildes that have just been read
	closing bool  // the line so far would close the fence

	column     int
	indent     int
	hasWords   bool // the line has more than white space
	blockQuote bool // the paragraph has a line that starts with ">"
	line       int
}

// marks are backticks or tildes in a row.
type marks struct {
	char                 byte
	length, line, column int
	startsLine           bool
}

// codeIndent is the indent from which a line is code.
const codeIndent = 4

func (m marks) isFence() bool { return m.length >= len("```") }

// isQuoted reports whether a "<" would be quoted if it came next.
func (q *quoting) isQuoted() bool {
	next := *q
	next.readByte('<')
	return next.code.length > 0 || next.blockQuote || next.indent >= codeIndent
}

func (q *quoting) read(text []byte) {
	for _, b := range text {
		q.readByte(b)
	}
}

func (q *quoting) readByte(b byte) {
	if q.run.length > 0 && b != q.run.char {
		q.endRun()
	}
	switch b {
	case '\n':
		q.endLine()
		return
	case '\t':
		q.column += codeIndent - 1
	case ' ', '\r':
	case '`', '~':
		if q.run.length == 0 {
			q.run = marks{char: b, line: q.line, column: q.column, startsLine: !q.hasWords}
		}
		q.run.length++
		fallthrough
	default:
		if !q.hasWords {
			q.indent, q.blockQuote = q.column, q.blockQuote || b == '>' && !q.code.isFence()
		}
		q.hasWords, q.closing = true, false
	}
	q.column++
}

func (q *quoting) endRun() {
	run, code := q.run, q.code
	q.run = marks{}
	switch {
	case code.isFence() && run.line > code.line:
		q.closing = run.startsLine && run.char == code.char && run.length >= code.length && run.column < code.column+codeIndent
	case run.char == '`' && code.char == '`' && run.length == code.length:
		q.code = marks{}
	case run.isFence() && run.startsLine, code.length == 0 && (run.char == '`' || run.isFence()):
		q.code = run
	}
}

func (q *quoting) endLine() {
	endsParagraph := !q.hasWords && !q.code.isFence()
	if q.closing || endsParagraph {
		q.code, q.blockQuote = marks{}, false
	}
	q.line, q.column, q.indent, q.hasWords, q.closing = q.line+1, 0, 0, false, false
}
