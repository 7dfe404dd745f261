package scan

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/odp-kafka/odp-kafka/avro"
	"github.com/odp-kafka/odp-kafka/connector/config"
	"github.com/odp-kafka/odp-kafka/connector/fault"
	"github.com/odp-kafka/odp-kafka/odp"
	"github.com/odp-kafka/odp-kafka/odp/edmx"
)

// Source is an entity's rows in SAP: its settings, resolved against one version of the service's metadata.
type Source struct {
	Client   *odp.Client
	Settings config.Entity
	Service  *edmx.Service
	Set      *edmx.EntitySet
	Codec    *avro.Codec
	Mode     config.Mode
	// Deltas says that the source has deltas and that the entity follows them.
	Deltas bool
}

// Open resolves the settings against metadata that was read no earlier than notBefore.
func Open(ctx context.Context, client *odp.Client, settings config.Entity, notBefore time.Time) (*Source, error) {
	service, err := client.Metadata(ctx, settings.Source.Service, notBefore)
	if err != nil {
		return nil, err
	}
	set, err := settings.Source.Resolve(service)
	if err != nil {
		return nil, fault.New(fault.UnknownSource,
			fmt.Sprintf("Correct %s; 'odp-kafka discover' lists the sources.", settings.Variable("SOURCE")), "%w", err)
	}
	source := &Source{
		Client: client, Settings: settings, Service: service, Set: set,
		Mode: config.Table, Deltas: settings.Deltas && set.ChangeTracking,
	}
	if source.Keyless() && set.Type.ODP() {
		source.Mode = config.Log
	}
	source.Mode = cmp.Or(settings.Mode, source.Mode)
	if err := source.UseKey(settings.Key); err != nil {
		return nil, fault.New(fault.BadSettings, "Correct the entity's KEY, SELECT, EXPAND or AS_STRING and restart.", "%w", err)
	}
	return source, nil
}

// Keyless reports whether neither SAP nor the settings give the rows an identity.
func (s *Source) Keyless() bool { return s.Set.Type.Keyless() && len(s.Settings.Key) == 0 }

// UseKey compiles the source with these key columns, or with SAP's if there are none.
func (s *Source) UseKey(key []string) (err error) {
	s.Codec, err = avro.Compile(s.Set, avro.Options{
		Key: key, Select: s.Settings.Select, Expand: s.Settings.Expand, AsString: s.Settings.AsString,
	})
	return err
}

// Validate reports settings that cannot work together for this source.
func (s *Source) Validate() error {
	settings := s.Settings
	switch {
	case s.Deltas && s.Mode == config.Log && settings.PartitionBy != "":
		return fault.New(fault.BadSettings, fmt.Sprintf("Remove %s and restart.", settings.Variable("PARTITION_BY")),
			"the first delta after a partitioned load may repeat rows, which a log would count twice")
	case !s.Deltas && s.Mode == config.Log && settings.RefreshInterval == 0:
		return fault.New(fault.BadSettings, fmt.Sprintf("Set %s to a time or to off, and restart.", settings.Variable("REFRESH_INTERVAL")),
			"the source has no deltas, and in log mode every refresh publishes all of its rows again")
	}
	return nil
}

// Narrowed returns the source with a further filter.
func (s *Source) Narrowed(filter string) *Source {
	narrowed := *s
	narrowed.Settings.Filter = and(s.Settings.Filter, filter)
	return &narrowed
}

func and(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return "(" + a + ") and (" + b + ")"
}

// Subscription returns the source's ODQ subscription helpers.
func (s *Source) Subscription() *odp.Subscription {
	return s.Client.Subscription(s.Settings.Source, s.Service, s.Set)
}
