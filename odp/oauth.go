package odp

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/semaphore"
)

// oauthLogon fetches and renews tokens, one request at a time. oauth2's own transport would not notice a rotated
// secret or a revoked token, and would keep sending a rejected secret, which SAP counts as a wrong password.
type oauthLogon struct {
	options  OAuth
	http     *http.Client
	fetching *semaphore.Weighted
	token    atomic.Pointer[bearer]

	mu             sync.Mutex
	rejectedSecret string
	rejection      error
}

type bearer struct {
	*oauth2.Token
	accepted atomic.Bool
}

func (l *oauthLogon) ticket(ctx context.Context) (ticket, error) {
	if err := l.fetching.Acquire(ctx, 1); err != nil {
		return ticket{}, err
	}
	defer l.fetching.Release(1)
	token := l.token.Load()
	if token == nil || !token.Valid() {
		fresh, err := l.renew(ctx)
		if err != nil {
			return ticket{}, err
		}
		token = &bearer{Token: fresh}
		l.token.Store(token)
	}
	settle := func(outcome error) error { return l.settle(token, outcome) }
	return ticket{"Bearer " + token.AccessToken, secrets{token.AccessToken}, settle}, nil
}

// settle never repeats a request: where a token has stopped working, the caller's next attempt gets a new one.
func (l *oauthLogon) settle(token *bearer, outcome error) error {
	switch verdictOf(outcome) {
	case accepted:
		token.accepted.Store(true)
	case rejected:
		l.token.CompareAndSwap(token, nil)
		if token.accepted.Load() {
			return errorf(Unavailable, "the OAuth token is no longer accepted and will be renewed: %v", outcome)
		}
	}
	return outcome
}

func (l *oauthLogon) renew(ctx context.Context) (*oauth2.Token, error) {
	secret, err := l.options.ClientSecret()
	if err != nil {
		return nil, errorf(Unavailable, "read the OAuth client secret: %v", err)
	}
	l.mu.Lock()
	rejection, same := l.rejection, l.rejectedSecret == secret
	l.mu.Unlock()
	if rejection != nil && same {
		return nil, rejection
	}
	token, err := l.fetch(ctx, secret)
	if verdictOf(err) == rejected {
		l.mu.Lock()
		l.rejection, l.rejectedSecret = err, secret
		l.mu.Unlock()
	}
	return token, err
}

func (l *oauthLogon) fetch(ctx context.Context, secret string) (*oauth2.Token, error) {
	config := clientcredentials.Config{
		TokenURL:     l.options.TokenURL,
		ClientID:     l.options.ClientID,
		ClientSecret: secret,
		Scopes:       l.options.Scopes,
		AuthStyle:    oauth2.AuthStyleInHeader, // detecting the style would try a wrong secret twice
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, l.http))
	switch {
	case err == nil:
		return token, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	escaped := url.QueryEscape(secret)
	header := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(config.ClientID) + ":" + escaped))
	return nil, secrets{header, escaped, secret}.tokenError(err)
}

// tokenError leaves out the answer's body, which may hold a token.
func (s secrets) tokenError(err error) *Error {
	const operation = "get an OAuth token"
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := answer.Response.StatusCode
		e := s.errorf(Logon, "%s: %s %s", operation, cmp.Or(answer.ErrorCode, http.StatusText(status)), answer.ErrorDescription)
		e.Status = status
		if (gatewayError{}).kind(status) == Unavailable {
			e.Kind = Unavailable
		}
		return e
	}
	// oauth2 reports a cut body only in words.
	if _, unanswered := errors.AsType[*url.Error](err); unanswered || strings.Contains(err.Error(), "cannot fetch token") {
		return s.transportError(operation, err)
	}
	return s.errorf(Protocol, "%s: the answer holds no token; check the token URL", operation)
}

func (l *oauthLogon) forgetRejection() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rejection = nil
}
