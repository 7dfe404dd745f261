package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const schemaMetadata = `<?xml version="1.0" encoding="utf-8"?>
<edmx:Edmx Version="1.0" xmlns:edmx="http://schemas.microsoft.com/ado/2007/06/edmx" xmlns:sap="http://www.sap.com/Protocols/SAPData">
<edmx:DataServices><Schema Namespace="Z" xmlns="http://schemas.microsoft.com/ado/2008/09/edm">
<EntityType Name="Order"><Key><PropertyRef Name="ID"/></Key>
<Property Name="ID" Type="Edm.String" sap:label="Auftragsnummer für Käufer"/>
<Property Name="Net" Type="Edm.Decimal" Precision="15" Scale="2"/>
<Property Name="Note" Type="Edm.String"/>
</EntityType>
<EntityType Name="Fact"><Key><PropertyRef Name="Plant"/><PropertyRef Name="ODQ_CHANGEMODE"/><PropertyRef Name="ODQ_ENTITYCNTR"/></Key>
<Property Name="Plant" Type="Edm.String"/>
<Property Name="ODQ_CHANGEMODE" Type="Edm.String"/>
<Property Name="ODQ_ENTITYCNTR" Type="Edm.Decimal" Precision="37" Scale="0"/>
</EntityType>
<EntityContainer Name="C"><EntitySet Name="Orders" EntityType="Z.Order"/><EntitySet Name="Facts" EntityType="Z.Fact"/></EntityContainer>
</Schema></edmx:DataServices></edmx:Edmx>`

// runSchema saves the document, and puts its path in the place of the argument FILE.
func runSchema(t *testing.T, document, args string) (stdout string, status int) {
	t.Helper()
	words := strings.Fields("schema " + args)
	if i := slices.Index(words, "FILE"); i >= 0 {
		words[i] = filepath.Join(t.TempDir(), "metadata.xml")
		if err := os.WriteFile(words[i], []byte(document), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	app := &app{}
	root := newRootCommand(app)
	root.SetOut(&out)
	root.SetArgs(words)
	status = app.execute(t.Context(), root)
	return out.String(), status
}

func TestSchemaPrintsTheOtherSetsWhenOneIsFaulty(t *testing.T) {
	faulty := strings.Replace(schemaMetadata, "<EntitySet ", `<EntitySet Name="Lost" EntityType="Z.Missing"/><EntitySet `, 1)
	for document, wantStatus := range map[string]int{schemaMetadata: 0, faulty: exitFailure} {
		out, status := runSchema(t, document, "--metadata FILE --json")
		var got []string
		for line := range strings.Lines(out) {
			var printed struct {
				Set        string `json:"entity_set"`
				Key, Value struct{ Fields []struct{ Name string } }
			}
			if err := json.Unmarshal([]byte(line), &printed); err != nil {
				t.Fatal(err)
			}
			got = append(got, printed.Set, printed.Key.Fields[0].Name, printed.Value.Fields[1].Name)
		}
		if want := []string{"Orders", "ID", "Net", "Facts", "Plant", "ODQ_CHANGEMODE"}; status != wantStatus || !slices.Equal(got, want) {
			t.Errorf("got %v and status %d, want %v and %d", got, status, want, wantStatus)
		}
	}
}

func TestSchemaOutput(t *testing.T) {
	sap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/xml")
		_, _ = io.WriteString(w, schemaMetadata)
	}))
	defer sap.Close()
	for name, value := range map[string]string{
		"SAP_URL": sap.URL, "SAP_USER": "reader", "SAP_PASSWORD": "secret", "KAFKA_BROKERS": "127.0.0.1:1",
		"ODP_ENTITIES": "sales", "ODP_SALES_SOURCE": "Z/Orders", "ODP_SALES_MODE": "log", "ODP_SALES_TOPIC": "sap.sold",
		"ODP_SALES_SELECT": "net", "ODP_SALES_AS_STRING": "Net",
	} {
		t.Setenv(name, value)
	}
	for args, parts := range map[string][]string{
		"--metadata FILE Orders":                         {"# Orders key\n{\n", "# Orders value\n", `"doc": "Auftragsnummer für Käufer"`},
		"--metadata FILE Orders --ddl Flink":             {"`Net` DECIMAL(15, 2)", "'upsert-kafka'", "'sap.orders'", "'127.0.0.1:1'"},
		"--metadata FILE --ddl ksqldb":                   {"CREATE TABLE `orders`", "CREATE STREAM `facts`"},
		"--metadata FILE Facts --ddl ksqldb --key plant": {"CREATE TABLE `facts`"},
		"sales --ddl flink":                              {"`sales`", "`Net` STRING,\n  `ODQ_CHANGEMODE`", "= 'kafka'", "'sap.sold'"},
	} {
		out, status := runSchema(t, schemaMetadata, args)
		for _, part := range parts {
			if status != 0 || !strings.Contains(out, part) {
				t.Errorf("%s gave status %d and no %s in %s", args, status, part, out)
			}
		}
	}
}

func TestSchemaRefusals(t *testing.T) {
	for args, want := range map[string]int{
		"":                                     exitUsage,
		"--metadata FILE --ddl spark":          exitUsage,
		"--metadata FILE --ddl flink --json":   exitUsage,
		"--metadata FILE --key ID":             exitUsage,
		"--metadata FILE Order":                exitFailure,
		"--metadata FILE Orders --select Nett": exitFailure,
		"--metadata absent.xml":                exitFailure,
	} {
		if out, status := runSchema(t, schemaMetadata, args); status != want || out != "" {
			t.Errorf("%q gave status %d and %q, want %d", args, status, out, want)
		}
	}
}
