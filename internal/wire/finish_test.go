package wire

import (
	"strings"
	"testing"
)

func TestReadFinish(t *testing.T) {
	for want, reasons := range map[Finish]string{
		FinishComplete:   ",stop,STOP,end_turn,eos_token,tool_calls,tool_use,function_call,stop_sequence,COMPLETE,FINISH_REASON_UNSPECIFIED,no_error",
		FinishTokenLimit: "length,LENGTH,MAX_TOKENS,maxTokens,max-output-tokens,model_length,token limit,maxPredictedTokensReached,pause_turn,compaction",
		FinishFiltered:   "content_filter,content-filtered,SAFETY,IMAGE_SAFETY,RECITATION,PROHIBITED_CONTENT,BLOCKLIST,SPII,sensitive,refusal,guardrail_intervened,ERROR_TOXIC",
		FinishOverflow:   "model_context_window_exceeded,contextLengthReached,ERROR_LIMIT",
		FinishFailed: "error,network_error,abort,Aborted,OTHER,repetition,insufficient_system_resource,TIMEOUT,USER_CANCEL,rate_limit," +
			"MALFORMED_FUNCTION_CALL,function_call_filter: MALFORMED_FUNCTION_CALL,UNEXPECTED_TOOL_CALL,malformed_model_output,schema_enforcement_failed,server_timeout",
	} {
		for reason := range strings.SplitSeq(reasons, ",") {
			if got := ReadFinish(reason); got != want {
				t.Errorf("%q: got %d, want %d", reason, got, want)
			}
		}
	}
}
