package doctor

import "fmt"

// Verdict is the answer to one question about an endpoint.
type Verdict string

// The verdicts. Only a refusal, or proof that something was ignored, is a No.
const (
	Yes          Verdict = "yes"
	No           Verdict = "no"
	Inconclusive Verdict = "inconclusive"
)

// Finding is a verdict, and what was seen that led to it.
type Finding struct {
	Verdict  Verdict  `json:"verdict"`
	Evidence []string `json:"evidence"`
}

func yes(format string, args ...any) Finding { return found(Yes, format, args...) }

func no(format string, args ...any) Finding { return found(No, format, args...) }

func unsure(format string, args ...any) Finding { return found(Inconclusive, format, args...) }

func found(v Verdict, format string, args ...any) Finding {
	return Finding{v, []string{fmt.Sprintf(format, args...)}}
}

// about labels a finding that has one line of evidence with the part of the question that it answers.
func (f Finding) about(part string) Finding { return found(f.Verdict, "%s: %s", part, f.Evidence[0]) }

// brief gives only the verdict of a part, because another row shows its evidence.
func (f Finding) brief(part string) Finding { return found(f.Verdict, "%s: %s", part, f.Verdict) }

// all is Yes if every part is, and No if any is.
func all(parts ...Finding) Finding {
	whole := Finding{Verdict: Yes}
	for _, part := range parts {
		if whole.Verdict != No && part.Verdict != Yes {
			whole.Verdict = part.Verdict
		}
		whole.Evidence = append(whole.Evidence, part.Evidence...)
	}
	return whole
}
