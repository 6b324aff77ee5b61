package failure

// A failure inside a stream has no status, so only its code shows that the request
// is at fault. These are the codes that the SDK lists for a failed response, and
// their like from other vendors.
var (
	imageCodes = anyOf(
		`^(invalid|unsupported|empty|failed_to_download)_(base64_)?image`,
		`^image_(too_|file_|parse_|url_|content_policy)`,
	)
	policyCodes = anyOf(
		`^\w+_policy(_violation)?$`, `^data_residency_mismatch$`, `^moderation_blocked$`,
		`^(content_?filter(ed)?|responsibleaipolicyviolation)$`, // Azure
		`^data_?inspection_?failed$`,                            // DashScope
	)
	parameterCodes = anyOf(
		`^(invalid|unknown|unsupported|missing_required)_(parameter|value|type)s?$`,
		`^invalid_(function_parameters|json_schema|encrypted_content|file|base64)$`,
		`^\w+_(above_max|below_min)_(length|value)$`, `^empty_(array|string)$`,
	)
)

// failedSampling has Groq's codes for an answer that its model wrote badly. They come
// as a 400, but nothing is wrong with the request, and another try may work.
var failedSampling = anyOf(`\b(tool_use|output_parse|json_validate)_failed\b`)

// blamesContent reports whether a code says that what the request holds is not taken.
func blamesContent(code string) bool {
	return imageCodes.MatchString(code) || policyCodes.MatchString(code)
}

// blamesRequest reports whether a code says that the request must be changed.
func blamesRequest(code string) bool { return blamesContent(code) || parameterCodes.MatchString(code) }

// isDisguisedRefusal reports whether a gateway has passed on its provider's
// refusal of the request under a server error of its own.
func (f *Upstream) isDisguisedRefusal() bool { return f.Kind == Broken && blamesRequest(f.Code) }
