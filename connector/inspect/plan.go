package inspect

import (
	"context"
	"strings"

	"github.com/odp-kafka/odp-kafka/connector"
	"github.com/odp-kafka/odp-kafka/connector/config"
	"github.com/odp-kafka/odp-kafka/connector/scan"
	"github.com/odp-kafka/odp-kafka/connector/topic"
	"github.com/odp-kafka/odp-kafka/odp"
)

// Plan is what to request from those who run Kafka and the registry.
type Plan struct {
	Topics []PlannedTopic `json:"topics"`
	// Subjects are read and written.
	Subjects []string `json:"subjects"`
	ACLs     []ACL    `json:"acls"`
}

// PlannedTopic is a topic as the connector would create it.
type PlannedTopic struct {
	Name       string            `json:"name"`
	Partitions int               `json:"partitions"`
	Configs    map[string]string `json:"configs"`
}

// ACL is what to allow the connector's user, in the terms of kafka-acls.
type ACL struct {
	Resource   string   `json:"resource"`
	Pattern    string   `json:"pattern"`
	Name       string   `json:"name"`
	Operations []string `json:"operations"`
}

// NewPlan needs neither Kafka nor the registry, and SAP only for entities that leave their mode to the source's key.
func NewPlan(ctx context.Context, settings *config.Config, client *odp.Client, entities []config.Entity) (*Plan, error) {
	onTopics := []string{"Create", "Describe", "DescribeConfigs", "Read", "Write"}
	plan := &Plan{ACLs: []ACL{
		{"Group", "Literal", settings.Group(), []string{"Describe", "Read"}},
		{"TransactionalId", "Prefixed", settings.TransactionalID(""), []string{"Describe", "Write"}},
		{"Topic", "Prefixed", settings.Name, onTopics},
	}}
	specs := topic.SideSpecs(settings)
	for _, entity := range entities {
		source := &scan.Source{Settings: entity, Mode: entity.Mode}
		if entity.Mode == "" {
			var err error
			if source, err = openSource(ctx, client, entity); err != nil {
				failure := *connector.Classify(err, entity)
				failure.Remedy += " With " + entity.Variable("MODE") + " set, the plan needs nothing from SAP."
				return nil, &failure
			}
		}
		specs = append(specs, connector.TopicSpec(source))
		plan.Subjects = append(plan.Subjects, entity.Topic+"-key", entity.Topic+"-value")
		if !strings.HasPrefix(entity.Topic, settings.Name) {
			plan.ACLs = append(plan.ACLs, ACL{"Topic", "Literal", entity.Topic, onTopics})
		}
	}
	for _, spec := range specs {
		plan.Topics = append(plan.Topics, PlannedTopic{spec.Name, spec.Partitions, spec.Configs()})
	}
	return plan, nil
}
