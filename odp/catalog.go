package odp

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
)

var catalogPath = Path{Service: gatewayRoot + "/IWFND/CATALOGSERVICE;v=2", Resource: "ServiceCollection"}

// CatalogEntry is a service that Gateway has registered. Its texts are SAP's, unchecked.
type CatalogEntry struct {
	// Service is as Path and Metadata take it. It can differ from Name.
	Service string
	// Name is the technical name.
	Name        string
	Title       string
	Description string
}

// Services lists Gateway's catalog, leaving out entries that have no address.
func (c *Client) Services(ctx context.Context) ([]CatalogEntry, error) {
	var entries []CatalogEntry
	err := c.each(ctx, Request{Path: catalogPath}, func(row []byte) error {
		var sent struct{ ServiceURL, MetadataURL, TechnicalServiceName, Title, Description string }
		if err := json.Unmarshal(row, &sent); err != nil {
			return errorf(Protocol, "read the catalog: %v", err)
		}
		if service := serviceAt(cmp.Or(sent.ServiceURL, sent.MetadataURL)); service != "" {
			entries = append(entries, CatalogEntry{service, sent.TechnicalServiceName, sent.Title, sent.Description})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// serviceAt drops the origin and any proxy prefix, both of which come from the configuration.
func serviceAt(address string) string {
	path, _, _ := strings.Cut(linkOrigin.ReplaceAllString(address, ""), "?")
	path = strings.TrimSuffix(strings.TrimSuffix(unescape(path), "$metadata"), "/")
	if at := gatewayInPath.FindStringIndex(path); at != nil {
		path = path[at[0]:]
	}
	return canonicalService(path)
}
