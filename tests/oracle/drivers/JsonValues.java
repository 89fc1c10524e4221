import com.google.gson.*;
import java.math.BigDecimal;
import java.util.*;

/**
 * An engine's values to and from the Ledger JSON API's encoding, guided by its own types.
 *
 * <p>A subclass wraps and unwraps one level of a value. The content of a level is a Boolean, a Long,
 * a BigDecimal or a String; a List for a list, a record or an Optional; a List of entries for a map;
 * or an entry for a variant.
 */
@SuppressWarnings({"rawtypes", "unchecked"})
abstract class JsonValues<V> {
  /** A type with its variables resolved. `head` is a builtin's name, an Identifier or a scale. */
  record Shape(Object head, List<Shape> args) {
    Shape arg(int index) {
      return args.get(index);
    }

    Shape applied(Shape last) {
      List<Shape> all = new ArrayList<>(args);
      all.add(last);
      return new Shape(head, all);
    }

    boolean isOptional() {
      return head.equals("BTOptional");
    }
  }

  /** Names for the contracts that the transaction creates. */
  final Map<Object, String> created = new HashMap<>();

  /** "DataRecord", "DataVariant" or "DataEnum". */
  abstract String dataKind(Shape shape);

  /** The fields or constructors of a record or a variant, in order. */
  abstract Map<String, Shape> members(Shape shape);

  abstract V wrap(String kind, Object content);

  abstract Object unwrap(String kind, V value);

  private String kind(Shape shape) {
    return shape.head instanceof String name ? name : dataKind(shape);
  }

  V read(JsonElement json, Shape shape) {
    if (shape.isOptional()) return readOptional(json, shape.arg(0), shape.arg(0).isOptional());
    String kind = kind(shape);
    List<Object> parts = new ArrayList<>();
    switch (kind) {
      case "BTUnit" -> {}
      case "BTList" -> json.getAsJsonArray().forEach(item -> parts.add(read(item, shape.arg(0))));
      case "BTTextMap" -> {
        for (var entry : json.getAsJsonObject().entrySet())
          parts.add(Map.entry(entry.getKey(), read(entry.getValue(), shape.arg(0))));
      }
      case "BTGenMap" -> {
        for (var entry : json.getAsJsonArray()) {
          var pair = entry.getAsJsonArray();
          parts.add(Map.entry(read(pair.get(0), shape.arg(0)), read(pair.get(1), shape.arg(1))));
        }
      }
      case "DataRecord" ->
          members(shape).forEach((name, type) -> parts.add(read(json.getAsJsonObject().get(name), type)));
      default -> {
        return wrap(kind, readSingle(json, shape, kind));
      }
    }
    return wrap(kind, parts);
  }

  private Object readSingle(JsonElement json, Shape shape, String kind) {
    return switch (kind) {
      case "BTBool" -> json.getAsBoolean();
      case "BTInt64" -> Long.parseLong(json.getAsString());
      case "BTNumeric" -> new BigDecimal(json.getAsString()).setScale((int) shape.arg(0).head);
      case "DataVariant" -> {
        String tag = json.getAsJsonObject().get("tag").getAsString();
        yield Map.entry(tag, read(json.getAsJsonObject().get("value"), members(shape).get(tag)));
      }
      default -> json.getAsString();
    };
  }

  private V readOptional(JsonElement json, Shape item, boolean nested) {
    if (json == null || json.isJsonNull() || nested && json.getAsJsonArray().isEmpty())
      return wrap("BTOptional", List.of());
    JsonElement inner = nested ? json.getAsJsonArray().get(0) : json;
    return wrap(
        "BTOptional", List.of(item.isOptional() ? readOptional(inner, item.arg(0), true) : read(inner, item)));
  }

  /** Gives strings, lists and maps for Gson to print. */
  Object write(Object value, Shape shape) {
    if (shape.isOptional()) return writeOptional(value, shape.arg(0), shape.arg(0).isOptional());
    String kind = kind(shape);
    Object content = unwrap(kind, (V) value);
    Map<Object, Object> object = new LinkedHashMap<>();
    List<Object> array = new ArrayList<>();
    switch (kind) {
      case "BTUnit" -> {}
      case "BTList" -> ((List) content).forEach(item -> array.add(write(item, shape.arg(0))));
      case "BTTextMap" -> {
        for (var entry : (List<Map.Entry>) content) object.put(entry.getKey(), write(entry.getValue(), shape.arg(0)));
      }
      case "BTGenMap" -> {
        for (var entry : (List<Map.Entry>) content)
          array.add(Arrays.asList(write(entry.getKey(), shape.arg(0)), write(entry.getValue(), shape.arg(1))));
      }
      case "DataRecord" -> {
        // An engine may leave out the last fields if they are None.
        var fields = ((List) content).iterator();
        V none = wrap("BTOptional", List.of());
        members(shape).forEach((name, type) -> object.put(name, write(fields.hasNext() ? fields.next() : none, type)));
      }
      case "DataVariant" -> {
        var entry = (Map.Entry) content;
        object.put("tag", entry.getKey());
        object.put("value", write(entry.getValue(), members(shape).get(entry.getKey())));
      }
      case "BTBool" -> {
        return content;
      }
      case "BTNumeric" -> {
        String digits = ((BigDecimal) content).stripTrailingZeros().toPlainString();
        return digits.contains(".") ? digits : digits + ".0";
      }
      default -> {
        return content.toString();
      }
    }
    return kind.equals("BTList") || kind.equals("BTGenMap") ? array : object;
  }

  private Object writeOptional(Object value, Shape item, boolean nested) {
    List found = (List) unwrap("BTOptional", (V) value);
    if (found.isEmpty()) return nested ? List.of() : null;
    Object inner = item.isOptional() ? writeOptional(found.get(0), item.arg(0), true) : write(found.get(0), item);
    return nested ? List.of(inner) : inner;
  }
}
