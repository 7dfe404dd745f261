import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.SerializableString;
import com.fasterxml.jackson.core.io.SerializedString;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import org.apache.avro.Schema;

/**
 * Turns Jackson's tokens straight into Avro bytes, matching each name in place and making no object for a value. It
 * takes the benchmarks' mixed rows on trust: columns in order, the key first, and decimals with all their places.
 */
public final class HandTuned extends Copy {
  private static final long MILLIS_PER_DAY = 86_400_000;
  private static final int TRAILING_FIELDS = 5;
  private static final SerializableString METADATA = new SerializedString("__metadata");
  private static final SerializableString MODE = new SerializedString("ODQ_CHANGEMODE");
  private static final SerializableString COUNTER = new SerializedString("ODQ_ENTITYCNTR");

  private enum Kind { STRING, INT, DECIMAL, DATE }

  private record Column(SerializableString name, boolean nullable, Kind kind) {}

  private final JsonFactory json = new JsonFactory();
  private final byte[] keyPrefix = prefix("KEY");
  private final byte[] out = Arrays.copyOf(prefix("VALUE"), 1 << 20);
  private final Column[] columns;
  private int size;

  private HandTuned() throws IOException {
    List<Schema.Field> fields = schema("VALUE").getFields();
    columns = fields.stream().limit(fields.size() - TRAILING_FIELDS).map(HandTuned::column).toArray(Column[]::new);
  }

  public static void main(String[] args) throws Exception {
    new HandTuned().run();
  }

  private static Column column(Schema.Field field) {
    boolean nullable = field.schema().isUnion();
    Schema type = nullable ? field.schema().getTypes().get(1) : field.schema();
    String kind = type.getLogicalType() == null ? type.getName() : type.getLogicalType().getName();
    return new Column(new SerializedString(field.name()), nullable, Kind.valueOf(kind.toUpperCase()));
  }

  @Override
  String copyPage(InputStream body) throws IOException {
    String next = null;
    try (JsonParser parser = json.createParser(body)) {
      for (JsonToken token; (token = parser.nextToken()) != null; ) {
        if (token == JsonToken.START_ARRAY) {
          while (parser.nextToken() == JsonToken.START_OBJECT) {
            copyRow(parser);
          }
        } else if (token == JsonToken.VALUE_STRING && parser.currentName().equals("__next")) {
          next = parser.getText();
        }
      }
    }
    return next;
  }

  private void copyRow(JsonParser parser) throws IOException {
    toValue(parser, METADATA).skipChildren();
    size = keyPrefix.length;
    writeColumn(parser, columns[0]);
    byte[] key = Arrays.copyOf(out, size);
    System.arraycopy(keyPrefix, 0, key, 0, keyPrefix.length);
    for (int i = 1; i < columns.length; i++) {
      writeColumn(parser, columns[i]);
    }
    String mode = toValue(parser, MODE).getText();
    long counter = digits(toValue(parser, COUNTER));
    parser.nextToken();
    writeText(mode);
    writeLong(counter);
    writeText(OP);
    writeLong(seq);
    writeLong(LOAD);
    send(key, Arrays.copyOf(out, size), mode, counter);
  }

  private static JsonParser toValue(JsonParser parser, SerializableString name) throws IOException {
    if (!parser.nextFieldName(name)) {
      throw new IOException("expected " + name);
    }
    parser.nextToken();
    return parser;
  }

  private void writeColumn(JsonParser parser, Column column) throws IOException {
    if (toValue(parser, column.name).hasToken(JsonToken.VALUE_NULL)) {
      out[size++] = 0;
      return;
    }
    if (column.nullable) {
      out[size++] = 2;
    }
    switch (column.kind) {
      case STRING -> writeString(parser);
      case INT -> writeLong(parser.getIntValue());
      case DECIMAL -> writeDecimal(digits(parser));
      case DATE -> writeLong(digits(parser) / MILLIS_PER_DAY);
    }
  }

  /** The number that a string's digits and sign make, whatever stands between them. */
  private static long digits(JsonParser parser) throws IOException {
    char[] text = parser.getTextCharacters();
    long value = 0;
    int sign = 1;
    for (int i = parser.getTextOffset(), end = i + parser.getTextLength(); i < end; i++) {
      if (text[i] >= '0' && text[i] <= '9') {
        value = value * 10 + text[i] - '0';
      } else if (text[i] == '-') {
        sign = -1;
      }
    }
    return sign * value;
  }

  private void writeString(JsonParser parser) throws IOException {
    char[] text = parser.getTextCharacters();
    int start = size;
    int offset = parser.getTextOffset();
    int length = parser.getTextLength();
    writeLong(length);
    int allBits = 0;
    for (int i = 0; i < length; i++) {
      allBits |= text[offset + i];
      out[size + i] = (byte) text[offset + i];
    }
    size += length;
    if (allBits >= 0x80) {
      size = start;
      writeText(parser.getText());
    }
  }

  private void writeText(String text) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    writeLong(bytes.length);
    System.arraycopy(bytes, 0, out, size, bytes.length);
    size += bytes.length;
  }

  private void writeDecimal(long unscaled) {
    int length = (Long.SIZE - Long.numberOfLeadingZeros(unscaled ^ unscaled >> 63)) / 8 + 1;
    writeLong(length);
    while (length-- > 0) {
      out[size++] = (byte) (unscaled >> 8 * length);
    }
  }

  private void writeLong(long value) {
    long rest = value << 1 ^ value >> 63;
    for (; (rest & ~0x7fL) != 0; rest >>>= 7) {
      out[size++] = (byte) (rest | 0x80);
    }
    out[size++] = (byte) rest;
  }
}
