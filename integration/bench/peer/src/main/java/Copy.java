import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLConnection;
import java.nio.ByteBuffer;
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

/**
 * Publishes one load or delta with kafka-clients, as the records that odp-kafka makes of it. It is spared all else: Kafka
 * Connect, the registry, checkpoints, facet checks and duplicate keys.
 */
abstract class Copy {
  private static final String DELTA_TOKEN = setting("PEER_DELTA_TOKEN");
  private static final boolean DELTA = !DELTA_TOKEN.isEmpty();
  private static final String TOPIC = setting("PEER_TOPIC");

  static final String SERVICE = setting("PEER_SERVICE_URL");
  static final String SET = setting("PEER_SET");
  static final String OP = DELTA ? "u" : "r";
  static final int LOAD = DELTA ? 0 : 1;

  private final KafkaProducer<byte[], byte[]> producer = new KafkaProducer<>(Map.of(
      "bootstrap.servers", setting("KAFKA_BROKERS"),
      "transactional.id", TOPIC,
      "transaction.timeout.ms", 600_000,
      "compression.type", "zstd",
      "compression.zstd.level", 1,
      "batch.size", 1_000_000,
      "linger.ms", 1000), new ByteArraySerializer(), new ByteArraySerializer());
  /** The number of the next record. */
  long seq = 1;

  /** Sends the page's rows and returns its next link, or null. */
  abstract String copyPage(InputStream body) throws Exception;

  /** A load has a transaction for each page, and a delta one for all. */
  final void run() throws Exception {
    try (producer) {
      producer.initTransactions();
      producer.beginTransaction();
      for (String link = SERVICE + "/" + SET + setting("PEER_QUERY"); link != null; ) {
        try (InputStream body = get(link)) {
          link = copyPage(body);
        }
        if (!DELTA && link != null) {
          producer.commitTransaction();
          producer.beginTransaction();
        }
      }
      producer.commitTransaction();
    }
  }

  final void send(byte[] key, byte[] value, String mode, long counter) {
    List<Header> headers = new ArrayList<>(5);
    headers.add(header("odq_changemode", mode));
    headers.add(header("odq_entitycntr", Long.toString(counter)));
    headers.add(header("op", OP));
    headers.add(header("seq", Long.toString(seq++)));
    if (DELTA) {
      headers.add(header("delta_token", DELTA_TOKEN));
    }
    producer.send(new ProducerRecord<>(TOPIC, null, key, value, headers));
  }

  private static Header header(String name, String text) {
    return new RecordHeader(name, text.getBytes(US_ASCII));
  }

  static InputStream get(String url) throws IOException {
    URLConnection request = new URL(url).openConnection();
    byte[] logon = (setting("SAP_USER") + ":" + setting("SAP_PASSWORD")).getBytes(UTF_8);
    request.setRequestProperty("Authorization", "Basic " + Base64.getEncoder().encodeToString(logon));
    request.setRequestProperty("Accept", "application/json, application/xml");
    request.setRequestProperty("Accept-Encoding", "gzip");
    request.setRequestProperty("Prefer", "odata.track-changes,odata.maxpagesize=5000");
    InputStream body = request.getInputStream();
    return "gzip".equals(request.getContentEncoding()) ? new GZIPInputStream(body, 64 << 10) : body;
  }

  /** The part is KEY or VALUE. */
  static Schema schema(String part) throws IOException {
    return new Schema.Parser().parse(new File(setting("PEER_" + part + "_SCHEMA")));
  }

  /** Confluent's five bytes. */
  static byte[] prefix(String part) {
    return ByteBuffer.allocate(5).put((byte) 0).putInt(Integer.parseInt(setting("PEER_" + part + "_ID"))).array();
  }

  private static String setting(String name) {
    return System.getenv().getOrDefault(name, "");
  }
}
