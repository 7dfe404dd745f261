package inspect

import (
	"cmp"
	"context"

	"github.com/odp-kafka/odp-kafka/connector"
	"github.com/odp-kafka/odp-kafka/connector/topic"
)

func (c *checker) checkRegistry(ctx context.Context, s *section) {
	registry, err := topic.NewRegistry(c.settings.Registry)
	if err == nil {
		err = registry.Ping(ctx)
	}
	if !s.failed("connection", err) {
		c.registry = registry
		s.pass("connection", "%s answers; the right to register cannot be tested without registering", c.settings.Registry.URL)
	}
}

func (e *entityCheck) checkSchemas(ctx context.Context) {
	const check = "schemas"
	if e.registry == nil {
		e.skip(check, "needs the registry")
		return
	}
	var keyID, valueID int
	if stored := e.checkpoint; stored != nil && stored.Seq > 0 && connector.KnowsTopic(stored, e.topic) {
		keyID = stored.Definition.KeySchemaID
		var err error
		valueID, err = connector.CheckValueSchema(ctx, e.registry, e.source, stored.ValueSchemaIDs)
		if e.failed(check, cmp.Or(connector.CheckKeySchema(ctx, e.registry, e.source, keyID), err)) {
			return
		}
	}
	subject, codec := e.entity.Topic, e.source.Codec
	switch {
	case keyID == 0 && e.failed(check, e.registry.Compatible(ctx, subject+"-key", codec.KeySchema())):
	case valueID == 0 && e.failed(check, e.registry.Compatible(ctx, subject+"-value", codec.ValueSchema())):
	case keyID == 0:
		e.pass(check, "%[1]s-key and %[1]s-value can take them", subject)
	case valueID == 0:
		e.pass(check, "the columns have changed, and %s-value can take the new version", subject)
	default:
		e.pass(check, "the key is schema %d and the value schema %d", keyID, valueID)
	}
}
