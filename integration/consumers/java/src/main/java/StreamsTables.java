import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.QueryableStoreTypes;
import org.apache.kafka.streams.state.Stores;

/** StreamsTables BROKERS REGISTRY APPLICATION RECORDS TOPIC... prints each topic's KTable after so many records in all. */
public final class StreamsTables {
  public static void main(String[] args) throws Exception {
    CountDownLatch unread = new CountDownLatch(Integer.parseInt(args[3]));
    List<String> topics = List.of(args).subList(4, args.length);
    StreamsBuilder builder = new StreamsBuilder();
    for (String topic : topics) {
      builder.table(topic, Consumed.with(Serdes.Bytes(), Serdes.ByteArray()), Materialized.as(Stores.inMemoryKeyValueStore(topic)))
          .toStream()
          .foreach((key, value) -> unread.countDown());
    }

    Properties settings = new Properties();
    settings.put("bootstrap.servers", args[0]);
    settings.put("application.id", args[2]);
    settings.put("consumer.isolation.level", "read_committed");
    settings.put("topology.optimization", "reuse.ktable.source.topics");
    settings.put("statestore.cache.max.bytes", 0); // so that every record is counted
    try (KafkaStreams streams = new KafkaStreams(builder.build(settings), settings)) {
      CountDownLatch running = new CountDownLatch(1);
      streams.setStateListener((now, before) -> {
        if (now == KafkaStreams.State.RUNNING) running.countDown();
        if (now == KafkaStreams.State.ERROR) System.exit(1);
      });
      streams.start();
      running.await();
      unread.await();
      RegistryDeserializer avro = new RegistryDeserializer(args[1]);
      Map<String, List<Object>> tables = new TreeMap<>();
      topics.forEach(topic -> tables.put(topic, rows(streams, topic, avro)));
      Json.print(tables);
    }
  }

  private static List<Object> rows(KafkaStreams streams, String topic, RegistryDeserializer avro) {
    List<Object> rows = new ArrayList<>();
    try (KeyValueIterator<Bytes, byte[]> all =
        streams.store(StoreQueryParameters.fromNameAndType(topic, QueryableStoreTypes.<Bytes, byte[]>keyValueStore())).all()) {
      all.forEachRemaining(entry -> rows.add(Json.of(avro.deserialize(topic, entry.value))));
    }
    return rows;
  }
}
