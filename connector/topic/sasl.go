package topic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/odp-kafka/odp-kafka/connector/config"
)

var errClientRejected = errors.New("the token service rejected the OAuth client")

// mechanism asks for the secret at each logon, so that a rotated one is used from the next connection on.
func mechanism(settings config.Kafka) sasl.Mechanism {
	scramAuth := func(context.Context) (scram.Auth, error) {
		return scram.Auth{User: settings.User, Pass: settings.Password.Reveal()}, nil
	}
	switch settings.Mechanism {
	case config.ScramSHA256:
		return scram.Sha256(scramAuth)
	case config.ScramSHA512:
		return scram.Sha512(scramAuth)
	case config.OAuthBearer:
		return oauth.Oauth((&tokenSource{settings: settings}).auth)
	}
	return plain.Plain(func(context.Context) (plain.Auth, error) {
		return plain.Auth{User: settings.User, Pass: settings.Password.Reveal()}, nil
	})
}

// tokenSource shares one token among all connections until it expires.
type tokenSource struct {
	settings config.Kafka
	mu       sync.Mutex
	token    *oauth2.Token
}

func (s *tokenSource) auth(ctx context.Context) (oauth.Auth, error) {
	if s.settings.OAuth == nil {
		return oauth.Auth{Token: s.settings.OAuthToken.Reveal(), Extensions: s.settings.OAuthExtensions}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// A token of unknown lifetime is not used again: nothing would tell when it has expired.
	if !s.token.Valid() || s.token.Expiry.IsZero() {
		token, err := s.fetch(ctx)
		if err != nil {
			return oauth.Auth{}, err
		}
		s.token = token
	}
	return oauth.Auth{Token: s.token.AccessToken, Extensions: s.settings.OAuthExtensions}, nil
}

func (s *tokenSource) fetch(ctx context.Context) (*oauth2.Token, error) {
	client := newHTTPClient(s.settings.TLS, dialTimeout)
	defer client.CloseIdleConnections()
	settings := s.settings.OAuth
	grant := clientcredentials.Config{
		TokenURL: settings.TokenURL, ClientID: settings.ClientID, ClientSecret: settings.ClientSecret.Reveal(), Scopes: settings.Scopes,
	}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	// The answer's body stays out of the error, as it may repeat the request and its secret.
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if status := answer.Response.StatusCode; passing(status) {
			return nil, fmt.Errorf("the token service answered %d %s", status, http.StatusText(status))
		}
		return nil, fmt.Errorf("%w: status %d, error %q", errClientRejected, answer.Response.StatusCode, answer.ErrorCode)
	}
	return token, err
}
