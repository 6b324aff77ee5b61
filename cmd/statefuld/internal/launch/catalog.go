package launch

import (
	"cmp"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// defaultWindow is the context window of a model whose own is not known.
// Without a window, Codex would never compact.
const defaultWindow = 128_000

// toolOutputTokens is where Codex cuts a tool's output.
const toolOutputTokens = 10_000

// defaultEfforts are offered for a model whose own are not known. With none,
// Codex 0.144 cannot pick the model, and later versions ask it for no reasoning.
var defaultEfforts = []string{"low", "medium", "high"}

// entry is a model in Codex's catalog. Codex ignores a key that it does not know,
// but rejects the whole file for a missing key or an unknown enum value.
type entry struct {
	Slug           string `json:"slug"`
	DisplayName    string `json:"display_name"`
	Description    string `json:"description"`
	Visibility     string `json:"visibility"`
	Priority       int    `json:"priority"`
	SupportedInAPI bool   `json:"supported_in_api"`

	ContextWindow    int      `json:"context_window"`
	MaxContextWindow int      `json:"max_context_window,omitzero"` // caps the user's model_context_window
	InputModalities  []string `json:"input_modalities"`

	Efforts          []effort `json:"supported_reasoning_levels"`
	DefaultEffort    string   `json:"default_reasoning_level,omitzero"`
	SendsReasoning   bool     `json:"supports_reasoning_summaries"` // without it, Codex 0.144 sends no effort either
	SupportVerbosity bool     `json:"support_verbosity"`

	ShellType         string     `json:"shell_type"`
	ApplyPatchType    string     `json:"apply_patch_tool_type"`
	ParallelCalls     bool       `json:"supports_parallel_tool_calls"`
	ToolSearch        bool       `json:"supports_search_tool"` // the model looks MCP tools up, and is not sent them all
	ExperimentalTools []string   `json:"experimental_supported_tools"`
	ToolOutputLimit   truncation `json:"truncation_policy"`
	Lite              bool       `json:"use_responses_lite"`

	AutoReviewModel string `json:"auto_review_model_override"`
	Prompt          string `json:"base_instructions"`
}

type effort struct {
	Effort      string `json:"effort"`
	Description string `json:"description"`
}

type truncation struct {
	Mode  string `json:"mode"`
	Limit int    `json:"limit"`
}

// Catalog returns the file that Codex's model_catalog_json names. The models keep
// their order. Codex does not start on a catalog that has none.
//
// Where nothing is known of a model, it gets a window of 128,000 tokens, images,
// and the efforts low, medium and high, of which none is sent until the user picks one.
func Catalog(models []Model, prompt string) []byte {
	var file struct {
		Models []entry `json:"models"`
	}
	for place, model := range models {
		file.Models = append(file.Models, model.entry(place, prompt))
	}
	return rawjson.Marshal(file)
}

func (m Model) entry(place int, prompt string) entry {
	return entry{
		Slug: m.ID, DisplayName: m.ID, Description: m.Description,
		Visibility: "list", Priority: place, SupportedInAPI: true,

		ContextWindow:    cmp.Or(m.ContextWindow, defaultWindow),
		MaxContextWindow: m.ContextWindow,
		InputModalities:  m.modalities(),

		Efforts: m.efforts(), DefaultEffort: m.defaultEffort(), SendsReasoning: true,

		ShellType: "unified_exec", ApplyPatchType: "freeform", ParallelCalls: true, ToolSearch: !m.NoToolSearch,
		ExperimentalTools: []string{},
		ToolOutputLimit:   truncation{Mode: "tokens", Limit: toolOutputTokens},

		AutoReviewModel: m.ID, // or else Codex may ask for a model of OpenAI's
		Prompt:          prompt,
	}
}

// modalities returns the model's modalities out of the two that every Codex knows.
func (m Model) modalities() []string {
	if len(m.InputModalities) == 0 || slices.Contains(m.InputModalities, "image") {
		return []string{"text", "image"}
	}
	return []string{"text"}
}

func (m Model) efforts() []effort {
	names := m.Efforts
	if len(names) == 0 {
		names = defaultEfforts
	}
	efforts := make([]effort, len(names))
	for i, name := range names {
		efforts[i].Effort = name
	}
	return efforts
}

// defaultEffort returns medium if the model takes it, and else the middle of its efforts.
func (m Model) defaultEffort() string {
	switch {
	case len(m.Efforts) == 0:
		return ""
	case slices.Contains(m.Efforts, "medium"):
		return "medium"
	}
	return m.Efforts[len(m.Efforts)/2]
}
