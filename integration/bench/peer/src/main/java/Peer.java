import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLConnection;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPInputStream;
import org.apache.avro.Schema;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.olingo.odata2.api.edm.EdmEntitySet;
import org.apache.olingo.odata2.api.ep.EntityProvider;
import org.apache.olingo.odata2.api.ep.EntityProviderReadProperties;
import org.apache.olingo.odata2.api.ep.entry.ODataEntry;
import org.apache.olingo.odata2.api.ep.feed.ODataFeed;

/**
 * Publishes one load or delta with Apache Olingo, Avro's GenericRecord and kafka-clients, as the records that odp-kafka
 * makes of it. It is spared all else: Kafka Connect, the registry, checkpoints, facet checks and duplicate keys.
 */
public final class Peer {
  private static final String DELTA_TOKEN = setting("PEER_DELTA_TOKEN");
  private static final boolean DELTA = !DELTA_TOKEN.isEmpty();
  private static final String TOPIC = setting("PEER_TOPIC");

  private final Serializer key = serializer("KEY");
  private final Serializer value = serializer("VALUE");
  private final KafkaProducer<byte[], byte[]> producer = new KafkaProducer<>(Map.of(
      "bootstrap.servers", setting("KAFKA_BROKERS"),
      "transactional.id", TOPIC,
      "transaction.timeout.ms", 600_000,
      "compression.type", "zstd",
      "compression.zstd.level", 1,
      "batch.size", 1_000_000,
      "linger.ms", 1000), new ByteArraySerializer(), new ByteArraySerializer());
  private long seq;

  private Peer() throws IOException {}

  public static void main(String[] args) throws Exception {
    Peer peer = new Peer();
    try (peer.producer) {
      peer.copy();
    }
  }

  /** A load has a transaction for each page, and a delta one for all. */
  private void copy() throws Exception {
    String service = setting("PEER_SERVICE_URL");
    EdmEntitySet set = EntityProvider.readMetadata(get(service + "/$metadata"), false)
        .getDefaultEntityContainer().getEntitySet(setting("PEER_SET"));
    EntityProviderReadProperties options = EntityProviderReadProperties.init()
        .mergeSemantic(false).isValidatingFacets(false).addTypeMappings(value.datesAsLong()).build();
    producer.initTransactions();
    producer.beginTransaction();
    for (String link = service + "/" + set.getName() + setting("PEER_QUERY"); link != null; ) {
      ODataFeed page;
      try (InputStream body = get(link)) {
        page = EntityProvider.readDeltaFeed("application/json", set, body, options);
      }
      for (ODataEntry entry : page.getEntries()) {
        publish(entry.getProperties());
      }
      link = page.getFeedMetadata().getNextLink();
      if (!DELTA && link != null) {
        producer.commitTransaction();
        producer.beginTransaction();
      }
    }
    producer.commitTransaction();
  }

  private void publish(Map<String, Object> row) throws IOException {
    String mode = (String) row.getOrDefault("ODQ_CHANGEMODE", "C");
    long counter = ((Number) row.getOrDefault("ODQ_ENTITYCNTR", 1)).longValue();
    String op = DELTA ? "u" : "r";
    key.fill(row);
    value.fill(row);
    value.setLast(mode, counter, op, ++seq, DELTA ? 0 : 1);
    List<Header> headers = new ArrayList<>(5);
    headers.add(header("odq_changemode", mode));
    headers.add(header("odq_entitycntr", Long.toString(counter)));
    headers.add(header("op", op));
    headers.add(header("seq", Long.toString(seq)));
    if (DELTA) {
      headers.add(header("delta_token", DELTA_TOKEN));
    }
    producer.send(new ProducerRecord<>(TOPIC, null, key.bytes(), value.bytes(), headers));
  }

  private static Header header(String name, String text) {
    return new RecordHeader(name, text.getBytes(US_ASCII));
  }

  private static InputStream get(String url) throws IOException {
    URLConnection request = new URL(url).openConnection();
    byte[] logon = (setting("SAP_USER") + ":" + setting("SAP_PASSWORD")).getBytes(UTF_8);
    request.setRequestProperty("Authorization", "Basic " + Base64.getEncoder().encodeToString(logon));
    request.setRequestProperty("Accept", "application/json, application/xml");
    request.setRequestProperty("Accept-Encoding", "gzip");
    request.setRequestProperty("Prefer", "odata.track-changes,odata.maxpagesize=5000");
    InputStream body = request.getInputStream();
    return "gzip".equals(request.getContentEncoding()) ? new GZIPInputStream(body, 64 << 10) : body;
  }

  private static Serializer serializer(String part) throws IOException {
    Schema schema = new Schema.Parser().parse(new File(setting("PEER_" + part + "_SCHEMA")));
    return new Serializer(schema, Integer.parseInt(setting("PEER_" + part + "_ID")));
  }

  private static String setting(String name) {
    return System.getenv().getOrDefault(name, "");
  }
}
