package odpsim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	linksPrefix     = "DeltaLinksOf"
	maxFunctionName = 40
)

// helper is a function or set that ODP generates beside a source with deltas.
type helper struct {
	name   string
	kind   Kind
	source *Source
}

func (v *service) helpers(switches Switches) (helpers []helper) {
	add := func(name string, kind Kind, source *Source) {
		if switches.FunctionNames != NamesFull && kind != Links {
			name = name[:min(len(name), maxFunctionName)]
			for n := 1; slices.ContainsFunc(helpers, func(h helper) bool { return h.name == name }); n++ {
				name = name[:len(name)-len(strconv.Itoa(n))] + strconv.Itoa(n)
			}
		}
		helpers = append(helpers, helper{name, kind, source})
	}
	for _, source := range v.sources {
		if !source.tracksChanges() {
			continue
		}
		if !switches.NoDeltaLinksOf {
			add(linksPrefix+source.set, Links, source)
		}
		if switches.NoFunctions {
			continue
		}
		add("SubscribedTo"+source.set, Subscribed, source)
		if _, provider, found := strings.Cut(source.set, "Of"); found && switches.FunctionNames == NamesAbbreviated {
			add("TDeltFor"+provider, Terminate, source)
		} else {
			add("TerminateDeltasFor"+source.set, Terminate, source)
		}
	}
	return helpers
}

func (c *call) callFunction() *reply {
	defer c.server.lock()()
	sub := c.Source.subscriptionOf(c.subscriber())
	result, flag := functionResults[c.Kind], sub.reportedActive()
	if c.Kind == Terminate {
		flag = c.Source.terminate(sub)
	}
	return textReply(jsonType, fmt.Sprintf(`{"d":{%q:{"__metadata":{"type":"%s.%s"},%q:%t}}}`,
		c.segments[0].name, c.service.name, result.typeName, result.flag, flag))
}

func (c *call) listLinks() (*reply, error) {
	if c.Query.Has("$orderby") || c.Query.Has("$filter") {
		return nil, technicalException("Delta links can be neither sorted nor filtered")
	}
	unlock := c.server.lock()
	tokens := c.Source.subscriptionOf(c.subscriber()).listed()
	unlock()
	tokens = tokens[min(c.skip, int64(len(tokens))):]
	tokens = tokens[:min(c.top, int64(len(tokens)))]
	offset, err := c.number("$skiptoken", 0)
	if err != nil {
		return nil, err
	}
	tokens = tokens[min(offset, int64(len(tokens))):]
	next := ""
	if size := cmp.Or(int64(c.switches.LinksPageSize), unlimited); int64(len(tokens)) > size {
		tokens, next = tokens[:size], c.nextLink(strconv.FormatInt(offset+size, 10))
	}
	set, entries := c.segments[0].name, make([]string, len(tokens))
	for i, t := range tokens {
		uri := quote(fmt.Sprintf("%s%s('%s')", c.entityRoot(), set, t.name))
		entries[i] = fmt.Sprintf(`{"__metadata":{"id":%s,"uri":%[1]s,"type":"%s.%s"},"DeltaToken":%q,`+
			`"CreatedAt":"\/Date(%d)\/","IsInitialLoad":%t,"ChangesAfter":{"__deferred":{"uri":%s/ChangesAfter"}}}`,
			uri, c.service.name, set, t.name, t.created.UnixMilli(), t.initial, uri[:len(uri)-1])
	}
	return textReply(jsonType, feedStart+strings.Join(entries, ",")+feedEnd(next, "")), nil
}
