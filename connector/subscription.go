package connector

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/odp-kafka/odp-kafka/connector/config"
	"github.com/odp-kafka/odp-kafka/connector/fault"
	"github.com/odp-kafka/odp-kafka/connector/scan"
	"github.com/odp-kafka/odp-kafka/odp"
	"github.com/odp-kafka/odp-kafka/offsets"
)

// CheckClaim reports whether the entity may end and make the source's ODQ subscription. SAP keeps one for each user
// and source and fences nobody, so this is all that protects another reader's.
func CheckClaim(ctx context.Context, entities []config.Entity, source *scan.Source, checkpoint *offsets.Checkpoint) error {
	entity, subscription := source.Settings, source.Subscription()
	if err := checkUnshared(entities, entity); err != nil {
		return err
	}
	// Both are asked in any case, to find a missing helper before there is a subscription to guard.
	active, err := subscription.Active(ctx)
	if err != nil {
		return err
	}
	links, err := subscription.Links(ctx)
	switch {
	case err != nil:
		return err
	case checkpoint.Token != "":
		return checkNotReplaced(entity, links, checkpoint.Token)
	case active && !checkpoint.Subscribed && (checkpoint.Load == nil || checkpoint.Load.Kind != offsets.Reload):
		return fault.New(fault.ForeignSubscription, fmt.Sprintf(
			"Give the connector an SAP user of its own, or take the subscription over with 'odp-kafka adopt %[1]s --token T' "+
				"or replace it with 'odp-kafka reload %[1]s'; either cuts its present reader off.", entity.Name),
			"this SAP user already has a subscription to %s, which this connector did not make", entity.Source)
	}
	return nil
}

func checkUnshared(entities []config.Entity, entity config.Entity) error {
	for _, other := range entities {
		if other.Name != entity.Name && other.Deltas && strings.EqualFold(other.Source.String(), entity.Source.String()) {
			return fault.New(fault.SharedSubscription,
				fmt.Sprintf("Remove one of them, or set %s=off, and restart.", entity.Variable("DELTAS")),
				"%s and %s would share the one subscription that SAP keeps to %s, and each get part of the changes",
				entity.Name, other.Name, entity.Source)
		}
	}
	return nil
}

// CheckToken reports whether the subscription that gave the token is still the one that SAP has.
func CheckToken(entity config.Entity, links []odp.DeltaLink, token string) error {
	if err := checkNotReplaced(entity, links, token); err != nil {
		return err
	}
	if !listed(links, token) {
		return lost(entity, "SAP no longer lists the token %s", token)
	}
	return nil
}

// checkNotReplaced looks for an initialisation after the token or, as SAP may have cleaned both away, for any later
// token where ours is gone.
func checkNotReplaced(entity config.Entity, links []odp.DeltaLink, token string) error {
	ours := listed(links, token)
	for _, link := range successors(links, token) {
		switch {
		case !ours && link.Token < token:
		case link.Initial:
			return lost(entity, "someone initialised the subscription again (%s) after the token %s", link.Token, token)
		case !ours:
			return lost(entity, "SAP no longer lists the token %s, and someone has read on to %s", token, link.Token)
		}
	}
	return nil
}

func lost(entity config.Entity, cause string, args ...any) error {
	return fault.New(fault.SubscriptionLost, fmt.Sprintf(
		"Make sure that no other reader uses this SAP user for the source, then run 'odp-kafka reload %s'.", entity.Name), cause, args...)
}

func listed(links []odp.DeltaLink, token string) bool { return position(links, token) >= 0 }

func position(links []odp.DeltaLink, token string) int {
	return slices.IndexFunc(links, func(link odp.DeltaLink) bool { return link.Token == token })
}

// successors are the links after the token's, or all if it is not listed.
func successors(links []odp.DeltaLink, token string) []odp.DeltaLink {
	return links[position(links, token)+1:]
}

// clearSubscription leaves SAP without a subscription, so that the next tracked request makes one whose token belongs
// with its rows. Nobody knows what a second initialisation does to an existing one.
func (s *session) clearSubscription(ctx context.Context) error {
	subscription := s.bound.source.Subscription()
	s.checkpoint.Subscribed, s.checkpoint.Token = true, ""
	if err := s.commit(ctx); err != nil {
		return err
	}
	if err := s.terminate(ctx, subscription); err != nil {
		return err
	}
	// The tokens of an ended subscription can stay listed for minutes. Only initialisations could pass for ours.
	links, err := subscription.Links(ctx)
	if err != nil {
		return err
	}
	s.checkpoint.Load.OlderTokens = initialTokens(links, nil)
	return s.commit(ctx)
}

func initialTokens(links []odp.DeltaLink, except []string) []string {
	var tokens []string
	for _, link := range links {
		if link.Initial && !slices.Contains(except, link.Token) {
			tokens = append(tokens, link.Token)
		}
	}
	return tokens
}

// terminate ends the subscription, if there is one, and waits until SAP says that it has.
func (s *session) terminate(ctx context.Context, subscription *odp.Subscription) error {
	if active, err := subscription.Active(ctx); err != nil || !active {
		return err
	}
	if err := subscription.Terminate(ctx); err != nil {
		return err
	}
	ended, err := s.await(ctx, func() (bool, error) {
		active, err := subscription.Active(ctx)
		return !active, err
	})
	if err == nil && !ended {
		err = fault.New(fault.SubscriptionUnclear, "End it in ODQMON, then resume.",
			"the subscription to %s is still there %s after it was terminated", s.config.Source, s.settings.SAP.Timeout)
	}
	return err
}

// await asks SAP until the condition holds, for as long as one request may take.
func (s *session) await(ctx context.Context, condition func() (bool, error)) (bool, error) {
	deadline, pause := time.Now().Add(s.settings.SAP.Timeout), odp.NewBackOff()
	for {
		if holds, err := condition(); err != nil || holds || time.Now().After(deadline) {
			return holds && err == nil, err
		}
		sleep(ctx, pause.NextBackOff(), nil)
	}
}

// noteToken looks for the token of the load's subscription, unless it is known, and checks that it is still ours.
// It may find none: SAP need not list one before the load's end.
func (s *session) noteToken(ctx context.Context) error {
	links, err := odp.Retry(ctx, func() ([]odp.DeltaLink, error) { return s.bound.source.Subscription().Links(ctx) }, s.noteOutage)
	if err != nil {
		return err
	}
	if s.checkpoint.Token == "" {
		tokens := initialTokens(links, s.checkpoint.Load.OlderTokens)
		if len(tokens) == 0 {
			return nil
		}
		s.checkpoint.Token = tokens[0]
	}
	return CheckToken(s.config, links, s.checkpoint.Token)
}

// requireToken is noteToken for when the load cannot go on without one.
func (s *session) requireToken(ctx context.Context) error {
	found, err := s.await(ctx, func() (bool, error) {
		err := s.noteToken(ctx)
		return s.checkpoint.Token != "", err
	})
	if err == nil && !found {
		err = fault.New(fault.TokenUnclear, fmt.Sprintf(
			"Check the subscription in ODQMON and run 'odp-kafka reload %s', without PARTITION_BY if it is set; or set %s=off.",
			s.config.Name, s.config.Variable("DELTAS")),
			"SAP gave no delta token for the load, neither as a link nor in its list")
	}
	return err
}

// unsubscribe ends the checkpoint's subscription, which after a change of settings is not that of SOURCE.
func (s *session) unsubscribe(ctx context.Context) error {
	path, sap := s.config.Source, s.settings.SAP
	if old := s.checkpoint.Definition; old != nil && s.checkpoint.Subscribed {
		var err error
		if path, err = odp.ParsePath(old.Source); err != nil || old.User != sap.Identity() || old.Client != sap.Client {
			return fault.New(fault.DefinitionChanged, "Restart with that user and client.",
				"the subscription to %s belongs to the user %q in client %q", old.Source, old.User, old.Client)
		}
	} else if err := checkUnshared(s.settings.Entities, s.config); err != nil {
		s.log.Warn("the source's subscription is left to the other entity that reads it")
		return s.rest(ctx)
	}
	source, err := scan.Open(ctx, s.sap, config.Entity{Name: s.config.Name, Source: path}, time.Time{})
	if err != nil {
		return err
	}
	if source.Set.ChangeTracking {
		if err := s.terminate(ctx, source.Subscription()); err != nil {
			return err
		}
	}
	s.log.Info("unsubscribed")
	return s.rest(ctx)
}

func (s *session) rest(ctx context.Context) error {
	checkpoint := s.checkpoint
	checkpoint.Phase, checkpoint.Subscribed = offsets.PhaseUnsubscribed, false
	checkpoint.MoveTo("")
	s.succeed(untilCommanded)
	return s.commit(ctx)
}

// noteOutage shows an error that is being retried in place.
func (s *session) noteOutage(err error) { s.fail(Classify(err, s.config)) }
