import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;

/** FlinkTables DDL... runs the statements, and prints the rows of each table that they made. */
public final class FlinkTables {
  private static final Map<String, String> SETTINGS = Map.of(
      "parallelism.default", "1",
      "restart-strategy.type", "none",
      "rest.address", "127.0.0.1",
      "rest.bind-address", "127.0.0.1",
      "jobmanager.bind-host", "127.0.0.1",
      "taskmanager.bind-host", "127.0.0.1",
      "taskmanager.host", "127.0.0.1");

  public static void main(String[] statements) throws Exception {
    TableEnvironment flink = TableEnvironment.create(
        EnvironmentSettings.newInstance().inStreamingMode().withConfiguration(Configuration.fromMap(SETTINGS)).build());
    for (String statement : statements) flink.executeSql(statement);
    Map<String, List<Object>> tables = new TreeMap<>();
    for (String table : flink.listTables()) tables.put(table, rows(flink, "`" + table + "`"));
    Json.print(tables);
  }

  /** Applies the changelog by primary key. Without one, every row stays. */
  private static List<Object> rows(TableEnvironment flink, String table) throws Exception {
    List<String> primaryKey = flink.from(table).getResolvedSchema().getPrimaryKey().map(UniqueConstraint::getColumns).orElse(List.of());
    Map<Object, Object> rows = new LinkedHashMap<>();
    CloseableIterator<Row> changes =
        flink.executeSql("SELECT * FROM " + table + " /*+ OPTIONS('scan.bounded.mode' = 'latest-offset') */").collect();
    changes.forEachRemaining(row -> {
      Object key = primaryKey.isEmpty() ? rows.size() : primaryKey.stream().map(name -> Json.of(row.getField(name))).toList();
      switch (row.getKind()) {
        case INSERT, UPDATE_AFTER -> rows.put(key, Json.of(row));
        case UPDATE_BEFORE, DELETE -> rows.remove(key);
      }
    });
    changes.close();
    return new ArrayList<>(rows.values());
  }
}
