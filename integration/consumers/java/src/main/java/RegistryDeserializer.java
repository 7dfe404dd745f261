import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.avro.Conversions;
import org.apache.avro.Schema;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.common.serialization.Deserializer;

/** Reads Confluent's wire format with Apache Avro alone: a zero byte, the schema's id, then the datum. */
final class RegistryDeserializer implements Deserializer<GenericRecord> {
  private static final int PREFIX = 5;

  private final String registry;
  private final GenericData model = new GenericData();
  private final Map<Integer, Schema> schemas = new ConcurrentHashMap<>();

  RegistryDeserializer(String registry) {
    this.registry = registry;
    model.addLogicalTypeConversion(new Conversions.DecimalConversion());
    model.addLogicalTypeConversion(new TimeConversions.DateConversion());
    model.addLogicalTypeConversion(new TimeConversions.TimeMillisConversion());
    model.addLogicalTypeConversion(new TimeConversions.TimestampMillisConversion());
  }

  @Override
  public GenericRecord deserialize(String topic, byte[] data) {
    if (data == null) return null;
    Schema schema = schemas.computeIfAbsent(ByteBuffer.wrap(data).getInt(1), this::fetch);
    try {
      return new GenericDatumReader<GenericRecord>(schema, schema, model)
          .read(null, DecoderFactory.get().binaryDecoder(data, PREFIX, data.length - PREFIX, null));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Schema fetch(int id) {
    try (InputStream body = URI.create(registry + "/schemas/ids/" + id).toURL().openStream()) {
      return new Schema.Parser().parse(new ObjectMapper().readTree(body).get("schema").asText());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
