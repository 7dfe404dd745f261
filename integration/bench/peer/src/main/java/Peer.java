import java.io.InputStream;
import java.util.Map;
import org.apache.olingo.odata2.api.edm.EdmEntitySet;
import org.apache.olingo.odata2.api.ep.EntityProvider;
import org.apache.olingo.odata2.api.ep.EntityProviderReadProperties;
import org.apache.olingo.odata2.api.ep.entry.ODataEntry;
import org.apache.olingo.odata2.api.ep.feed.ODataFeed;

/** Converts rows with Apache Olingo and Avro's GenericRecord. */
public final class Peer extends Copy {
  private final Serializer key = new Serializer(schema("KEY"), prefix("KEY"));
  private final Serializer value = new Serializer(schema("VALUE"), prefix("VALUE"));
  private final EdmEntitySet set =
      EntityProvider.readMetadata(get(SERVICE + "/$metadata"), false).getDefaultEntityContainer().getEntitySet(SET);
  private final EntityProviderReadProperties options = EntityProviderReadProperties.init()
      .mergeSemantic(false).isValidatingFacets(false).addTypeMappings(value.datesAsLong()).build();

  private Peer() throws Exception {}

  public static void main(String[] args) throws Exception {
    new Peer().run();
  }

  @Override
  String copyPage(InputStream body) throws Exception {
    ODataFeed page = EntityProvider.readDeltaFeed("application/json", set, body, options);
    for (ODataEntry entry : page.getEntries()) {
      Map<String, Object> row = entry.getProperties();
      String mode = (String) row.getOrDefault("ODQ_CHANGEMODE", "C");
      long counter = ((Number) row.getOrDefault("ODQ_ENTITYCNTR", 1)).longValue();
      key.fill(row);
      value.fill(row);
      value.setLast(mode, counter, OP, seq, LOAD);
      send(key.bytes(), value.bytes(), mode, counter);
    }
    return page.getFeedMetadata().getNextLink();
  }
}
