import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Calendar;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.olingo.odata2.api.ep.entry.ODataEntry;
import org.apache.olingo.odata2.api.ep.feed.ODataFeed;

/** Turns Olingo's rows into Confluent's wire format, reusing its record and buffers. It knows the benchmarks' types. */
final class Serializer {
  private static final long MILLIS_PER_DAY = 86_400_000;

  /** A field with its conversion, which is chosen once. */
  private record Column(String name, int position, UnaryOperator<Object> convert) {}

  private final List<Column> columns;
  private final GenericRecord record;
  private final GenericDatumWriter<GenericRecord> writer;
  private final byte[] prefix;
  private final ByteArrayOutputStream buffer = new ByteArrayOutputStream();
  private final BinaryEncoder encoder = EncoderFactory.get().binaryEncoder(buffer, null);

  Serializer(Schema schema, byte[] prefix) {
    columns = columnsOf(schema);
    record = new GenericData.Record(schema);
    writer = new GenericDatumWriter<>(schema);
    this.prefix = prefix;
  }

  /** Type mappings that spare Olingo a Calendar for each date. */
  Map<String, Object> datesAsLong() {
    Map<String, Object> mappings = new HashMap<>();
    for (Schema.Field field : record.getSchema().getFields()) {
      if ("Edm.DateTime".equals(field.getProp("edm_type"))) {
        mappings.put(field.name(), Long.class);
      }
    }
    return mappings;
  }

  void fill(Map<String, Object> row) {
    fill(record, columns, row);
  }

  void setLast(Object... values) {
    for (int i = 0; i < values.length; i++) {
      record.put(columns.size() - values.length + i, values[i]);
    }
  }

  byte[] bytes() throws IOException {
    buffer.reset();
    buffer.write(prefix);
    writer.write(record, encoder);
    encoder.flush();
    return buffer.toByteArray();
  }

  private static GenericRecord fill(GenericRecord record, List<Column> columns, Map<String, Object> row) {
    for (Column column : columns) {
      Object value = row.get(column.name);
      record.put(column.position, value == null ? null : column.convert.apply(value));
    }
    return record;
  }

  private static List<Column> columnsOf(Schema record) {
    return record.getFields().stream().map(f -> new Column(f.name(), f.pos(), conversion(f.schema()))).toList();
  }

  private static UnaryOperator<Object> conversion(Schema schema) {
    if (schema.isUnion()) {
      return conversion(schema.getTypes().get(1));
    }
    if (schema.getLogicalType() instanceof LogicalTypes.Decimal decimal) {
      int scale = decimal.getScale();
      return value -> ByteBuffer.wrap(((BigDecimal) value).setScale(scale).unscaledValue().toByteArray());
    }
    if (schema.getLogicalType() instanceof LogicalTypes.Date) {
      return value -> (int) ((value instanceof Calendar date ? date.getTimeInMillis() : (Long) value) / MILLIS_PER_DAY);
    }
    return schema.getType() == Schema.Type.ARRAY ? expansion(schema.getElementType()) : value -> value;
  }

  private static UnaryOperator<Object> expansion(Schema item) {
    List<Column> columns = columnsOf(item);
    return feed -> {
      List<GenericRecord> items = new ArrayList<>();
      for (ODataEntry entry : ((ODataFeed) feed).getEntries()) {
        items.add(fill(new GenericData.Record(item), columns, entry.getProperties()));
      }
      return items;
    };
  }
}
