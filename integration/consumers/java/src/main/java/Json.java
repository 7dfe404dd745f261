import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.Temporal;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.generic.GenericRecord;
import org.apache.flink.types.Row;

/** Writes what Avro and Flink decoded as JSON, with exact decimals and ISO dates. */
final class Json {
  static void print(Map<String, List<Object>> rowsByName) throws IOException {
    new ObjectMapper().writeValue(System.out, rowsByName);
  }

  static Object of(Object value) {
    Map<String, Object> fields = new LinkedHashMap<>();
    if (value instanceof GenericRecord record) {
      record.getSchema().getFields().forEach(field -> fields.put(field.name(), of(record.get(field.pos()))));
      return fields;
    }
    if (value instanceof Row row) {
      row.getFieldNames(true).forEach(name -> fields.put(name, of(row.getField(name))));
      return fields;
    }
    if (value instanceof List<?> items) return items.stream().map(Json::of).toList();
    if (value instanceof Object[] items) return of(Arrays.asList(items));
    if (value instanceof byte[] bytes) return ByteBuffer.wrap(bytes);
    if (value instanceof BigDecimal number) return number.toPlainString();
    if (value instanceof LocalTime time) return time.format(DateTimeFormatter.ISO_LOCAL_TIME);
    if (value instanceof Temporal || value instanceof CharSequence) return value.toString();
    return value;
  }
}
