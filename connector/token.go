package connector

import (
	"context"
	"fmt"
	"slices"

	"github.com/odp-kafka/odp-kafka/connector/fault"
	"github.com/odp-kafka/odp-kafka/odp"
)

// settleToken finds the token that follows the delta, if SAP's answer had none. Finding it can take the next delta,
// which is then returned.
func (s *session) settleToken(ctx context.Context, d *delta) (*delta, error) {
	empty := d.rows.Rows() == 0
	// Staying on a token that has changes after it would publish them again.
	if d.token != "" && (d.token != d.from || empty) {
		return nil, nil
	}
	later := successors(d.after, d.from)
	fresh := slices.DeleteFunc(slices.Clone(later), func(link odp.DeltaLink) bool { return listed(d.before, link.Token) })
	switch {
	case s.checkpoint.Probed != "" && len(later) > 0:
		// An interrupted probe may have made the new token, which then lies beyond these rows.
	case len(fresh) == 1:
		d.token = fresh[0].Token
		return nil, nil
	case empty && len(later) == 0:
		d.token = d.from
		return nil, nil
	case empty && len(fresh) == 0:
		// A replay covers at least the step to the next token, so that step is empty too.
		d.token = later[0].Token
		return nil, nil
	case len(fresh) > 0 || len(later) != 1:
		return nil, s.tokenUnclear("SAP lists %d later tokens, %d of them new", len(later), len(fresh))
	}
	// This was a replay, which ends at the successor unless SAP added newer changes. Those would come again after it.
	s.checkpoint.Probed = later[0].Token
	next, err := s.fetchDelta(ctx, later[0].Token)
	if err != nil {
		return nil, err
	}
	repeats, err := d.rows.Shares(next.rows)
	if err == nil && repeats {
		err = s.tokenUnclear("some of its rows come again after the next token, %s", next.from)
	}
	d.token = next.from
	return next, err
}

func (s *session) tokenUnclear(cause string, args ...any) error {
	return fault.New(fault.TokenUnclear,
		fmt.Sprintf("Run 'odp-kafka reload %s'. SAP Note 3062232 is about missing delta links.", s.config.Name),
		"a delta came without a new token, and %s", fmt.Sprintf(cause, args...))
}
