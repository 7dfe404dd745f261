package connector

import (
	"context"
	"errors"
	"fmt"

	"github.com/odp-kafka/odp-kafka/connector/config"
	"github.com/odp-kafka/odp-kafka/connector/fault"
	"github.com/odp-kafka/odp-kafka/connector/pipeline"
	"github.com/odp-kafka/odp-kafka/offsets"
)

// massDeleteFloor is the size up to which a table may lose any share of its rows.
const massDeleteFloor = 100

// errNextLoad ends a log's reload or refresh that cannot be completed as it began.
var errNextLoad = errors.New("rows that the interrupted load published no longer exist")

// diff is how a load relates to the rows that its topic already has.
type diff interface {
	Apply(ctx context.Context, row *pipeline.Row, sink pipeline.Sink) error
	Suspect()
	Close()
	learn(ctx context.Context, resumed bool) error
	// gone deals, after the last page, with the rows that the source did not send.
	gone(ctx context.Context, deletes *pipeline.Spool) error
}

func (l *loader) newDiff() diff {
	if l.source.Mode == config.Log {
		return logDiff{l, l.scratch.NewLogDiff()}
	}
	if l.checkpoint.Seq == 0 {
		return emptyTable{l.scratch.NewEmptyTable()}
	}
	rule := l.scratch.NewTableDiff()
	rule.Fresh = l.load.AfterSeq == 0
	return &tableDiff{loader: l, TableDiff: rule}
}

type emptyTable struct{ *pipeline.EmptyTable }

func (emptyTable) learn(context.Context, bool) error { return nil }

func (emptyTable) gone(context.Context, *pipeline.Spool) error { return nil }

type tableDiff struct {
	*loader
	*pipeline.TableDiff
	// rows is the table's size at the start of this attempt.
	rows int64
}

func (d *tableDiff) learn(ctx context.Context, resumed bool) error {
	err := d.Learn(ctx, d.bound.published, resumed)
	if d.rows = d.Unseen(); d.load.RowsBefore == 0 && d.load.AfterSeq > 0 {
		d.load.RowsBefore = d.rows
	}
	return err
}

func (d *tableDiff) gone(ctx context.Context, deletes *pipeline.Spool) error {
	load := d.load
	if load.NoDeletes || load.Filter != "" {
		return nil
	}
	for _, rows := range []int64{load.RowsBefore, d.rows} {
		if load.AllowMassDelete || rows <= massDeleteFloor || 2*d.Unseen() <= rows {
			continue
		}
		command := offsets.ActionReload
		if load.Kind == offsets.Repair {
			command = offsets.ActionRepair
		}
		return fault.New(fault.MassDelete, fmt.Sprintf(
			"Check the user's authorisations and the setup tables, then resume. If the rows are really gone, run "+
				"'odp-kafka %s %s --allow-mass-delete'; to keep them, use --no-deletes.", command, d.config.Name),
			"SAP no longer sends %d of the table's %d rows, and none of them has been deleted", d.Unseen(), rows)
	}
	return d.Gone(ctx, d.bound.published, deletes)
}

type logDiff struct {
	*loader
	*pipeline.LogDiff
}

func (d logDiff) learn(ctx context.Context, resumed bool) error {
	if d.checkpoint.Seq == d.load.AfterSeq {
		return nil
	}
	return d.Learn(ctx, d.bound.published, d.load.AfterSeq, resumed)
}

func (d logDiff) gone(context.Context, *pipeline.Spool) error {
	switch {
	case d.Unseen() == 0:
		return nil
	case d.load.Kind != offsets.FirstLoad:
		return errNextLoad
	default:
		return fault.New(fault.RowsVanished,
			fmt.Sprintf("Run 'odp-kafka reload %s' to publish everything under the next __load.", d.config.Name),
			"the load had to start over, and %d of the rows that it had published have since changed or gone", d.Unseen())
	}
}
