import java.util.HexFormat;
import java.util.Scanner;
import org.apache.kafka.clients.producer.internals.BuiltInPartitioner;

/** Partitions COUNT reads keys in hex, and prints the partition that Java's producer would choose for each. */
public final class Partitions {
  public static void main(String[] args) {
    int count = Integer.parseInt(args[0]);
    new Scanner(System.in).forEachRemaining(key -> System.out.println(BuiltInPartitioner.partitionForKey(HexFormat.of().parseHex(key), count)));
  }
}
