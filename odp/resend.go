package odp

import (
	"context"
	"net/http/httptrace"
	"sync/atomic"
)

// WatchResends tells whether a request made with the returned context went unanswered. When a reused connection drops,
// net/http sends a GET again and hides it, although SAP may have served the page once already.
func WatchResends(ctx context.Context) (_ context.Context, resent func() bool) {
	var unanswered atomic.Int32
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaders:         func() { unanswered.Add(1) },
		GotFirstResponseByte: func() { unanswered.Add(-1) },
	}), func() bool { return unanswered.Load() > 0 }
}
