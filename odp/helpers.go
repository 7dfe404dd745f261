package odp

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/odp-kafka/odp-kafka/odp/edmx"
)

var (
	// ErrNoHelper means that the service was generated without a function or the list of delta links.
	ErrNoHelper = errors.New("the service lacks this subscription helper")
	// ErrAmbiguousHelper means that a function with a shortened name might belong to another source.
	ErrAmbiguousHelper = errors.New("its function cannot be told from another source's; give the source a service of its own")
)

// maxFunctionName is the length at which SAP cuts a function's name.
const maxFunctionName = 40

// A helper is one of the two functions that SAP generates for each source.
type helper struct{ prefix, returnType, flag string }

var (
	subscribedHelper = helper{"SubscribedTo", "ChangeTrackingDetails", "SubscribedFlag"}
	terminateHelper  = helper{"TerminateDeltasFor", "SubscriptionTerminationDetails", "ResultFlag"}
)

// find names the set's function. Ever weaker tests pair functions with sources; what one test has paired, the next
// leaves alone. A wrong guess could end another source's subscription, so a pair must be the only one for both.
func (h helper) find(service *edmx.Service, set string) (string, error) {
	everyFunction, everySource := h.functions(service), sourcesOf(service, set)
	functions, sources := everyFunction, everySource
	var candidates []string
	var shared bool
	for _, fits := range []func(function, source string) bool{h.fitsExactly, fitsAbbreviated, fitsCut} {
		if len(candidates) == 0 {
			candidates = matching(functions, func(f string) bool { return fits(f, set) })
			shared = len(candidates) > 0 && len(matching(sources, func(s string) bool { return fits(candidates[0], s) })) > 1
		}
		functions, sources = unpaired(functions, sources, fits)
	}
	if len(candidates) == 0 {
		// A function that fits no source, or that was cut to another's name, may still be this set's.
		candidates = slices.Concat(functions, matching(everyFunction, func(f string) bool { return mayBeCutFrom(f, set) }))
		shared = len(everySource) > 1
	}
	if len(candidates) == 0 {
		return "", fmt.Errorf("%s%s: %w", h.prefix, set, ErrNoHelper)
	}
	rival := slices.ContainsFunc(sources, func(s string) bool { return s != set && mayBeCutFrom(candidates[0], s) })
	if len(candidates) > 1 || shared || rival {
		return "", fmt.Errorf("%s%s: %w", h.prefix, set, ErrAmbiguousHelper)
	}
	return candidates[0], nil
}

// mayBeCutFrom matters where one source's exact function name is also what SAP leaves of a longer one's.
func mayBeCutFrom(function, source string) bool {
	return len(function) >= maxFunctionName && fitsCut(function, source)
}

func (h helper) functions(service *edmx.Service) []string {
	var names []string
	for _, f := range service.Functions {
		if f.Parameters == 0 && f.Returns != nil && (f.Returns.Name == h.returnType || f.Returns.Property(h.flag) != nil) {
			names = append(names, f.Name)
		}
	}
	return names
}

// sourcesOf names the sets that may own a helper.
func sourcesOf(service *edmx.Service, set string) []string {
	names := []string{set}
	for _, other := range service.Sets {
		if other.Name != set && (other.ChangeTracking || other.DeltaLinks != nil || other.Type.ODP()) {
			names = append(names, other.Name)
		}
	}
	return slices.AppendSeq(names, maps.Keys(service.Unusable))
}

func (h helper) fitsExactly(function, source string) bool {
	rest, ok := strings.CutPrefix(function, h.prefix)
	return ok && rest == source
}

// fitsAbbreviated accepts names such as TDeltFor<ODP>, which shorten the verb and keep the source's name whole.
func fitsAbbreviated(function, source string) bool {
	rest := withoutVerb(function)
	return rest == source || rest == odpName(source)
}

// fitsCut accepts a name that ends early.
func fitsCut(function, source string) bool {
	rest := withoutVerb(function)
	return strings.HasPrefix(source, rest) || strings.HasPrefix(odpName(source), rest)
}

// withoutVerb drops all up to the first For or To.
func withoutVerb(function string) string {
	for i := range len(function) {
		for _, word := range []string{"For", "To"} {
			if rest, ok := strings.CutPrefix(function[i:], word); ok {
				return rest
			}
		}
	}
	return function
}

// odpName drops the EntityOf, FactsOf or AttrOf of a set's name.
func odpName(set string) string {
	if _, name, ok := strings.Cut(set, "Of"); ok {
		return name
	}
	return set
}

// unpaired drops the functions that fit a source, and the sources that alone fit a function. Sources that share a
// function stay, so that a weaker test still counts them as rivals.
func unpaired(functions, sources []string, fits func(function, source string) bool) (_, _ []string) {
	var left []string
	paired := map[string]bool{}
	for _, f := range functions {
		switch owners := matching(sources, func(s string) bool { return fits(f, s) }); len(owners) {
		case 0:
			left = append(left, f)
		case 1:
			paired[owners[0]] = true
		}
	}
	return left, matching(sources, func(s string) bool { return !paired[s] })
}

func matching(names []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !keep(name) })
}
