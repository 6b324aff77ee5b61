package doctor

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// cleanUp deletes what was stored, and returns the paths of what may be left.
func (d *doctor) cleanUp(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	keepsNothing := d.report.verdict(parentRow) == No && d.report.verdict(conversationsRow) == No
	left := []string{}
	for _, path := range slices.Backward(d.stored) {
		if strings.HasPrefix(path, "conversations/") {
			d.deleteItems(ctx, path)
		}
		if _, failed := d.fetch(ctx, http.MethodDelete, path, nil); failed != nil && (!keepsNothing || !failed.refused()) {
			left = append(left, path)
		}
	}
	return left
}

// deleteItems deletes a conversation's items, which at OpenAI outlive it. Where they
// cannot be listed or deleted, they go with the conversation.
func (d *doctor) deleteItems(ctx context.Context, conversation string) {
	list, _ := d.fetch(ctx, http.MethodGet, conversation+"/items", nil)
	for item := range list.Get("data").Elements() {
		if id := item.Get("id").Str(); id != "" {
			_, _ = d.fetch(ctx, http.MethodDelete, conversation+"/items/"+url.PathEscape(id), nil)
		}
	}
}
