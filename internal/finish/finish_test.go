package finish

import (
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	for want, reasons := range map[Reason]string{
		Complete:   ",stop,STOP,end_turn,eos_token,tool_calls,tool_use,function_call,stop_sequence,COMPLETE,FINISH_REASON_UNSPECIFIED,no_error",
		TokenLimit: "length,LENGTH,MAX_TOKENS,maxTokens,max-output-tokens,model_length,token limit,maxPredictedTokensReached,pause_turn,compaction",
		Filtered:   "content_filter,content-filtered,SAFETY,IMAGE_SAFETY,RECITATION,PROHIBITED_CONTENT,BLOCKLIST,SPII,sensitive,refusal,guardrail_intervened,ERROR_TOXIC",
		Overflow:   "model_context_window_exceeded,contextLengthReached,ERROR_LIMIT",
		Failed: "error,network_error,abort,Aborted,OTHER,repetition,insufficient_system_resource,TIMEOUT,USER_CANCEL,rate_limit," +
			"MALFORMED_FUNCTION_CALL,function_call_filter: MALFORMED_FUNCTION_CALL,UNEXPECTED_TOOL_CALL,malformed_model_output,schema_enforcement_failed,server_timeout",
	} {
		for reason := range strings.SplitSeq(reasons, ",") {
			if got := Read(reason); got != want {
				t.Errorf("%q: got %d, want %d", reason, got, want)
			}
		}
	}
}
