package odpsim

import (
	"maps"
	"slices"
	"strings"
)

const catalogName = "IWFND/CATALOGSERVICE;v=2"

var catalogSpec = Spec{Set: "ServiceCollection", Plain: true,
	Columns: []Column{
		{Name: "ID", Key: true}, {Name: "Description"}, {Name: "Title"}, {Name: "Author"},
		{Name: "TechnicalServiceVersion", Type: Int16}, {Name: "MetadataUrl"}, {Name: "TechnicalServiceName"},
		{Name: "ServiceUrl"}, {Name: "UpdatedDate", Type: DateTime}, {Name: "IsSapService", Type: Boolean},
	},
	Navigations: []Navigation{{Name: "EntitySets", On: []string{"ID=SrvIdentifier"}, Target: Spec{Set: "EntitySetCollection",
		Columns: []Column{
			{Name: "ID", Key: true}, {Name: "SrvIdentifier", Key: true}, {Name: "Description"},
			{Name: "TechnicalServiceName"}, {Name: "TechnicalServiceVersion"},
		},
	}}},
}

// catalog describes the services as they are now, as a service of plain sets.
func (c *call) catalog() *service {
	catalog := &service{name: "CATALOGSERVICE", path: catalogName}
	var serviceRows, setRows []Row
	unlock := c.server.lock()
	for _, name := range slices.Sorted(maps.Keys(c.server.services)) {
		v, id, address := c.server.services[name], name+"_0001", c.origin()+"/sap/opu/odata/sap/"+name
		description := name
		if len(v.sources) > 0 {
			description = v.sources[0].spec.Label
		}
		serviceRows = append(serviceRows, Row{
			"ID": id, "Description": description, "Title": name, "Author": "DEVELOPER", "TechnicalServiceVersion": 1,
			"MetadataUrl": address + "/$metadata", "TechnicalServiceName": name, "ServiceUrl": address, "UpdatedDate": v.modified,
		})
		for _, set := range v.sets(c.switches) {
			setRows = append(setRows, Row{
				"ID": strings.ToUpper(set), "SrvIdentifier": id, "Description": set,
				"TechnicalServiceName": name, "TechnicalServiceVersion": "0001",
			})
		}
	}
	unlock()
	services := c.server.addTo(catalog, catalogSpec)
	services.Insert(serviceRows...)
	services.Related("EntitySets").Insert(setRows...)
	return catalog
}

func (v *service) sets(switches Switches) (names []string) {
	for _, source := range v.sources {
		names = append(names, slices.Compact([]string{source.spec.Set, source.set})...)
	}
	for _, h := range v.helpers(switches) {
		if h.kind == Links {
			names = append(names, h.name)
		}
	}
	return names
}

func (c *call) serviceDocument() *reply {
	defer c.server.lock()()
	names := c.service.sets(c.switches)
	for i, name := range names {
		names[i] = quote(name)
	}
	return textReply(jsonType, `{"d":{"EntitySets":[`+strings.Join(names, ",")+"]}}")
}
