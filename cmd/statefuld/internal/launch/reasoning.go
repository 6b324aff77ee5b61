package launch

const rawReasoningKey = "show_raw_agent_reasoning"

// showReasoning makes Codex show a model's raw reasoning, unless the user's settings say otherwise.
// By itself Codex shows only summaries, which most models do not write. A copy of the
// reasoning as a summary would do too, but Codex would then upload the text twice.
func showReasoning(profile, inForce settings) {
	wantsNone := inForce["hide_agent_reasoning"] == true || inForce.text("model_reasoning_summary") == "none"
	if inForce[rawReasoningKey] == nil && !wantsNone {
		profile[rawReasoningKey] = true
	}
}
