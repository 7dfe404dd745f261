package inspect_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/odp-kafka/odp-kafka/connector/inspect"
	"github.com/odp-kafka/odp-kafka/odp"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

const viewWithValueHelp = `<edmx:Edmx Version="1.0" xmlns:edmx="http://schemas.microsoft.com/ado/2007/06/edmx"><edmx:DataServices>
<Schema Namespace="Z" xmlns="http://schemas.microsoft.com/ado/2008/09/edm">
<EntityType Name="ViewParameters"><Key><PropertyRef Name="P"/></Key><Property Name="P" Type="Edm.String"/>
<NavigationProperty Name="PDetails" Relationship="Z.Help" FromRole="A" ToRole="B"/>
<NavigationProperty Name="Results" Relationship="Z.Rows" FromRole="A" ToRole="B"/></EntityType>
<EntityType Name="Row"><Key><PropertyRef Name="ID"/></Key><Property Name="ID" Type="Edm.String"/></EntityType>
<EntityType Name="Currency"><Key><PropertyRef Name="ID"/></Key><Property Name="ID" Type="Edm.String"/></EntityType>
<Association Name="Help"><End Role="A" Type="Z.ViewParameters" Multiplicity="*"/><End Role="B" Type="Z.Currency" Multiplicity="1"/></Association>
<Association Name="Rows"><End Role="A" Type="Z.ViewParameters" Multiplicity="1"/><End Role="B" Type="Z.Row" Multiplicity="*"/></Association>
<EntityContainer Name="C"><EntitySet Name="View" EntityType="Z.ViewParameters"/>
<EntitySet Name="ViewResults" EntityType="Z.Row"/><EntitySet Name="Currencies" EntityType="Z.Currency"/></EntityContainer>
</Schema></edmx:DataServices></edmx:Edmx>`

func TestAParametersValueHelpNeedsNoParameters(t *testing.T) {
	sim := odpsim.New(odpsim.Options{})
	if _, err := sim.AddMetadata(strings.NewReader(viewWithValueHelp), 1); err != nil {
		t.Fatal(err)
	}
	web := httptest.NewServer(sim)
	defer web.Close()
	client, err := odp.NewClient(odp.Options{
		URL: web.URL, User: odpsim.DefaultUser, Password: func() (string, error) { return odpsim.DefaultPassword, nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	services := []inspect.Service{{Name: "Z"}}
	if err := inspect.DescribeServices(t.Context(), client, services, false); err != nil {
		t.Fatal(err)
	}
	sets := services[0].Sets
	if len(sets) != 2 || !strings.HasSuffix(sets[0].Note, "Z/View(P='…')/Results") || sets[1].Entity != "currencies" {
		t.Errorf("got %+v, want the view's results with a note, and the currencies as an entity", services)
	}
}
