package failure

import (
	"regexp"
	"strings"
)

// This file has vendors' words for limits and for being busy.

// anyOf compiles a pattern that matches any of the wordings, in any letter case.
func anyOf(wordings ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join(wordings, "|"))
}

// numberedCodes decide before any words, because these vendors' messages may be
// in Chinese, and their statuses mislead: GLM sends an empty balance as a 429.
var numberedCodes = map[string]Kind{
	// GLM (docs.z.ai/api-reference/api-code).
	"1113": QuotaSpent, // the account is in arrears
	"1261": Overflow,
	"1302": RateLimited,
	"1303": RateLimited,
	"1304": QuotaSpent, // the daily limit
	"1305": Overloaded,
	"1308": QuotaSpent, // the plan's window is used up
	"1309": QuotaSpent, // the plan has expired
	"1310": QuotaSpent, // the weekly or monthly limit
	"1311": QuotaSpent, // the model is not in the plan
	"1312": Overloaded,
	"1314": QuotaSpent, // the company's plan has expired

	// MiniMax, in base_resp (platform.minimax.io/docs/api-reference/errorcode).
	"1002": RateLimited,
	"1008": QuotaSpent, // the balance
	"2013": Refused,    // any bad parameter, so its words may still show an overflow
	"2056": QuotaSpent, // the plan's limit
}

var (
	// spentWords say that money or a plan has run out.
	spentWords = anyOf(
		`insufficient[ _](user_|account )?(quota|balance|credits?|funds)`, // OpenAI, DeepSeek, OpenRouter
		`exceeded_current_quota`,                              // Kimi
		`usage_limit_reached|usage_not_included`,              // ChatGPT plans
		`credit balance is too low`,                           // Anthropic
		`specified (\w+ )?API usage limits`,                   // Anthropic's spend cap, as a 400
		`spend(ing)?[ _](limit|cap)|billing[ _]hard[ _]limit`, // Anthropic's spend cap as a 429, xAI, OpenAI
		`arrearage|in arrears|overdue.payment`,                // DashScope
		`budget[ _](has been )?exceeded|exceeded ?budget`,     // LiteLLM
		`(balance|credits?) (is |are )?(insufficient|depleted|exhausted|not enough)|(out of|no|enough) (credits?|balance)\b`,
		`余额不足|欠费`,
	)

	// allowanceWords speak of an allowance, which may be one for a minute or for a month.
	allowanceWords = anyOf(
		`(reached|hit|exceeded).{0,30}usage limit|usage limit.{0,30}(reached|exceeded)`, // Kimi's plans, as a 403 or a 429
		`(exceeded|exhausted|out of).{0,30}quota|quota.{0,30}(exceeded|exhausted|used up)`,
		`(daily|weekly|monthly).{0,20}(limit|quota)`,
	)

	// googleLimit is how Google labels every limit, though most pass within a minute.
	googleLimit = anyOf(`resource[ _](has been )?exhausted`)

	// throttleCalledQuota are the limits that look like a spent quota, but pass by themselves.
	throttleCalledQuota = anyOf(
		`#token-limit`, `throttling\.(allocation|rate)quota`, // DashScope's tokens in a minute, whose code is insufficient_quota
		`in_flight_budget_exhausted`, // OpenRouter's 402 while other calls hold the credits
	)

	perDay    = anyOf(`per[ _-]?(day|week|month)`, `\b[TR]PD\b`)
	perMoment = anyOf(`per[ _-]?(sec|min|hour)`, `(tokens|requests) ?/ ?(s|min)`, `\b[IO]?[TR]PM\b`, `\bQP[SM]\b`)

	// throttleWords say that the caller goes too fast.
	throttleWords = anyOf(
		`rate[ _-]?limit`, `too[ _]?many[ _]?(concurrent )?requests`, `throttl`, `concurrency limit`,
		`(tokens|requests)[ _-]per[ _-]day`, perMoment.String(), googleLimit.String(),
		`too many tokens, please wait`, // Bedrock
		`slow[ _]down`,
	)

	// busyWords say that the upstream has no room just now, for anyone.
	busyWords = anyOf(
		`overloaded`,                            // Anthropic, OpenAI, Kimi, Gemini
		`(over|at|no|insufficient)[ _]capacity`, // Groq
		`capacity[ _]exceeded`,                  // Groq's flex tier, Mistral
		`high (demand|traffic|load)`,            // Gemini, Cerebras
		`insufficient_system_resource`,          // DeepSeek
		`(server|service|system|model) (is )?(too |currently )?busy`,
		`service[ _]?unavailable|temporarily unavailable`,
		`繁忙`,
	)
)
