package topic

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/odp-kafka/odp-kafka/connector/config"
	"github.com/odp-kafka/odp-kafka/connector/fault"
)

const (
	registryTimeout = 20 * time.Second

	checkURL     = "Check SCHEMA_REGISTRY_URL: it must lead, with its scheme and path, to the registry's Confluent API (in Apicurio, under /apis/ccompat)."
	incompatible = "Give the entity a new, empty TOPIC and reload it, or relax the subject's compatibility level if its consumers can take the change."
)

var errNotRegistry = errors.New("the answer is not a schema registry's")

// Registry is a schema registry with Confluent's API. It caches nothing, and is safe for concurrent use.
type Registry struct {
	url    string
	client *sr.Client
}

// NewRegistry prepares a client; it sends nothing.
func NewRegistry(settings config.Registry) (*Registry, error) {
	authorize := func(request *http.Request) error {
		if settings.Token.IsSet() {
			request.Header.Set("Authorization", "Bearer "+settings.Token.Reveal())
		} else if settings.User != "" {
			request.SetBasicAuth(settings.User, settings.Password.Reveal())
		}
		return nil
	}
	client, err := sr.NewClient(sr.URLs(settings.URL), sr.UserAgent("odp-kafka"), sr.PreReq(authorize),
		sr.HTTPClient(newHTTPClient(settings.TLS, registryTimeout)))
	if err != nil {
		return nil, fault.New(fault.RegistryRefused, checkURL, "set up the registry client: %w", err)
	}
	return &Registry{url: settings.URL, client: client}, nil
}

// Register adds the schema to the subject, unless it is there already, and returns its id.
func (r *Registry) Register(ctx context.Context, subject, schema string) (int, error) {
	id, err := r.client.RegisterSchema(ctx, subject, sr.Schema{Schema: schema}, -1, -1)
	if err == nil && id <= 0 {
		err = errNotRegistry
	}
	return id, r.failure(ctx, "register a schema under "+subject, err)
}

// Schema returns the schema with that id. It is not found only if the registry itself says so.
func (r *Registry) Schema(ctx context.Context, id int) (schema string, found bool, err error) {
	stored, err := r.client.SchemaByID(ctx, id)
	if absent(err) {
		return "", false, nil
	}
	if err == nil && stored.Schema == "" {
		err = errNotRegistry
	}
	return stored.Schema, err == nil, r.failure(ctx, fmt.Sprintf("read schema %d", id), err)
}

// Compatible returns nil if the subject is new, or its compatibility level lets the schema follow its latest one.
func (r *Registry) Compatible(ctx context.Context, subject, schema string) error {
	const latest = -1
	result, err := r.client.CheckCompatibility(sr.WithParams(ctx, sr.Verbose), subject, latest, sr.Schema{Schema: schema})
	if absent(err) {
		return nil
	}
	if err == nil && !result.Is {
		reasons := append([]string{"the schema is incompatible with the latest under " + subject}, result.Messages...)
		return fault.New(fault.SchemaIncompatible, incompatible, "%s", excerpt(strings.Join(reasons, ": ")))
	}
	return r.failure(ctx, "check a schema against "+subject, err)
}

// Ping returns nil if the registry answers and accepts the credentials.
func (r *Registry) Ping(ctx context.Context) error {
	_, err := r.client.Subjects(ctx)
	return r.failure(ctx, "list subjects", err)
}

// absent tells the registry's own "not found" (40401 to 40403: subject, version, schema) from that of a wrong path or a proxy.
func absent(err error) bool {
	answer, ok := errors.AsType[*sr.ResponseError](err)
	return ok && answer.StatusCode == http.StatusNotFound && answer.ErrorCode/100 == http.StatusNotFound
}

func (r *Registry) failure(ctx context.Context, operation string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	code, remedy := judgeRegistry(err)
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok {
		err = fmt.Errorf("status %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
		if answer.Message != "" && len(answer.Raw) > 0 {
			err = fmt.Errorf("%w: %s", err, excerpt(answer.Message))
		}
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // without the address, which sr and net/http have each added
	}
	return fault.New(code, remedy, "%s at %s: %w", operation, r.url, sentence{err})
}

// judgeRegistry goes by the status, as not every registry gives error codes.
func judgeRegistry(err error) (code fault.Code, remedy string) {
	answer, answered := errors.AsType[*sr.ResponseError](err)
	_, malformed := errors.AsType[*json.SyntaxError](err)
	_, misshapen := errors.AsType[*json.UnmarshalTypeError](err)
	switch remedy := certificateRemedy(err, "SCHEMA_REGISTRY_"); {
	case remedy != "":
		return fault.RegistryRefused, remedy
	case malformed || misshapen || errors.Is(err, errNotRegistry) || errors.Is(err, http.ErrSchemeMismatch):
		return fault.RegistryRefused, checkURL
	case !answered || passing(answer.StatusCode):
		return fault.RegistryUnavailable, "Check that the schema registry is running and can be reached at SCHEMA_REGISTRY_URL."
	}
	switch answer.StatusCode {
	case http.StatusConflict:
		return fault.SchemaIncompatible, incompatible
	case http.StatusUnauthorized:
		return fault.RegistryRefused, "Check SCHEMA_REGISTRY_USER and SCHEMA_REGISTRY_PASSWORD, or SCHEMA_REGISTRY_TOKEN."
	case http.StatusForbidden:
		return fault.RegistryRefused, "Check the SCHEMA_REGISTRY_* credentials, and let their user read and write the subjects that 'odp-kafka check --plan' prints."
	case http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge:
		return fault.RegistryRefused, "Check that the registry and the subject are not read-only; if the schema is too large, narrow it with the entity's SELECT setting."
	}
	return fault.RegistryRefused, checkURL
}

// excerpt shortens a registry's message, which may hold two whole schemas.
func excerpt(message string) string {
	return fmt.Sprintf("%.500s", fault.Printable(strings.Join(strings.Fields(message), " ")))
}

// PrefixBytes precede an Avro datum in Confluent's wire format.
const PrefixBytes = 5

// AppendPrefixed appends a datum in that format, under its schema's id.
func AppendPrefixed(dst []byte, id int, datum []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(dst, 0), uint32(id)), datum...)
}

// SplitPrefix undoes AppendPrefixed. It is not ok if b is not in that format.
func SplitPrefix(b []byte) (id int, datum []byte, ok bool) {
	if len(b) < PrefixBytes || b[0] != 0 {
		return 0, nil, false
	}
	return int(binary.BigEndian.Uint32(b[1:])), b[PrefixBytes:], true
}
