package wire

import "net/http"

// LinkHeader marks a request from the near side of a link, which words failures for its client itself.
// The far side then reports plainly. Its value says whether the far side may wait for an upstream that is away.
const (
	LinkHeader = "Statefuld-Link"
	LinkWait   = "wait"
	LinkNoWait = "no-wait"
)

// IsOverLink reports whether a request comes from the near side of a link.
func IsOverLink(header http.Header) bool { return len(header[LinkHeader]) > 0 }

// LinkFailure is the field in which a failed response tells the near side of a link what its error frame would have been.
const LinkFailure = "statefuld_failure"
