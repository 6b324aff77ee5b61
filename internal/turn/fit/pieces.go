package fit

import (
	"context"
	"errors"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
)

// A summarizer summarizes a transcript in pieces. It knows no model's window, so it
// halves the size of a piece at each refusal, and keeps the size that worked.
type summarizer struct {
	turn      Turn
	fields    rawjson.Object
	pieceSize int // in estimated tokens
}

// reduce summarizes the pieces, then those summaries, and so on until one is left. Each
// round must shrink the text by a quarter, so the calls grow in step with its size.
func (s *summarizer) reduce(ctx context.Context, text window.Transcript) (string, error) {
	for {
		summaries, err := s.summarizePieces(ctx, text)
		if err != nil {
			return "", err
		}
		if len(summaries) == 1 {
			return summaries[0], nil
		}
		limit := max(s.pieceSize, text.Tokens()*3/4)
		text = nil
		for _, summary := range summaries {
			text = text.WithSummary(summary)
		}
		if text.Tokens() > limit {
			return "", compactionFailed("The model's summaries are hardly shorter than what they summarize")
		}
	}
}

func (s *summarizer) summarizePieces(ctx context.Context, text window.Transcript) (summaries []string, _ error) {
	for len(summaries) == 0 || len(text) > 0 {
		piece, rest := text.Take(s.pieceSize)
		summary, err := s.summarizePiece(ctx, piece)
		if note := piece.WithoutLoneMedia(); note != nil && errors.Is(err, errNeedsLess) {
			summary, err = s.summarizePiece(ctx, note)
		}
		switch smaller := min(s.pieceSize, piece.Tokens()) / 2; {
		case err == nil:
			summaries, text = append(summaries, summary), rest
		case errors.Is(err, errNeedsLess) && smaller >= minPiece:
			s.pieceSize = smaller
		default:
			return nil, err
		}
	}
	return summaries, nil
}

func (s *summarizer) summarizePiece(ctx context.Context, piece window.Transcript) (string, error) {
	var items []wire.Item
	for _, item := range piece.Items(piecePrompt) {
		items = append(items, wire.Item{JSON: item})
	}
	return askForSummary(ctx, s.turn, s.fields, items)
}
