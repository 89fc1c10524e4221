import com.daml.lf.CompiledPackages;
import com.daml.lf.data.*;
import com.daml.lf.language.Ast;
import com.daml.lf.value.Value;
import com.google.gson.*;
import java.math.BigDecimal;
import java.util.*;
import scala.Option;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;

/** The engine's values to and from the Ledger JSON API's encoding, guided by its own types. */
@SuppressWarnings({"rawtypes", "unchecked"})
final class Values {
  /** A type with its variables resolved. `head` is a builtin's name, an Identifier or a scale. */
  record Shape(Object head, List<Shape> args) {
    String kind() {
      return head instanceof String name ? name : "data";
    }

    Shape arg(int index) {
      return args.get(index);
    }
  }

  private final CompiledPackages packages;
  /** Names for the contracts that the transaction creates. */
  final Map<Object, String> created = new HashMap<>();

  Values(CompiledPackages packages) {
    this.packages = packages;
  }

  static <T> List<T> list(ImmArray<T> items) {
    return CollectionConverters.asJava(items.toList());
  }

  static <T> ImmArray<T> array(List<T> items) {
    return ImmArray$.MODULE$.unsafeFromArray(items.toArray());
  }

  /** A name is "#" and a number. Padding makes the ids sort as the numbers do. */
  static Value.ContractId contractId(String name) {
    return Value.ContractId$.MODULE$.assertFromString("#%09d".formatted(Integer.parseInt(name.substring(1))));
  }

  static Shape shape(Ast.Type type, Map<String, Shape> scope) {
    if (type instanceof Ast.TApp app) {
      Shape function = shape(app.tyfun(), scope);
      List<Shape> args = new ArrayList<>(function.args);
      args.add(shape(app.arg(), scope));
      return new Shape(function.head, args);
    }
    if (type instanceof Ast.TVar variable) return scope.get(variable.name());
    if (type instanceof Ast.TNat nat) return new Shape(nat.n(), List.of());
    if (type instanceof Ast.TTyCon con) return new Shape(con.tycon(), List.of());
    return new Shape(((Ast.TBuiltin) type).bt().toString(), List.of());
  }

  Ast.GenModule module(Ref.Identifier name) {
    return packages.getSignature(name.packageId()).get().modules().apply(name.qualifiedName().module());
  }

  Object definition(Ref.Identifier name) {
    return module(name).definitions().apply(name.qualifiedName().name());
  }

  private Ast.DataCons constructors(Shape shape) {
    return ((Ast.DDataType) definition((Ref.Identifier) shape.head)).cons();
  }

  private Map<String, Shape> members(Shape shape) {
    var data = (Ast.DDataType) definition((Ref.Identifier) shape.head);
    Map<String, Shape> scope = new HashMap<>(), members = new LinkedHashMap<>();
    for (var param : list(data.params())) scope.put(param._1(), shape.arg(scope.size()));
    var declared =
        data.cons() instanceof Ast.DataRecord r ? r.fields() : ((Ast.DataVariant) data.cons()).variants();
    for (var member : list(declared)) members.put(member._1(), shape(member._2(), scope));
    return members;
  }

  private static boolean isOptional(Shape shape) {
    return shape.kind().equals("BTOptional");
  }

  Value read(JsonElement json, Shape shape) {
    return switch (shape.kind()) {
      case "BTUnit" -> Value.ValueUnit$.MODULE$;
      case "BTBool" -> new Value.ValueBool(json.getAsBoolean());
      case "BTInt64" -> new Value.ValueInt64(Long.parseLong(json.getAsString()));
      case "BTNumeric" ->
          new Value.ValueNumeric(new BigDecimal(json.getAsString()).setScale((int) shape.arg(0).head));
      case "BTText" -> new Value.ValueText(json.getAsString());
      case "BTParty" -> new Value.ValueParty(json.getAsString());
      case "BTDate" -> new Value.ValueDate(Time.Date$.MODULE$.assertFromString(json.getAsString()));
      case "BTTimestamp" ->
          new Value.ValueTimestamp(Time.Timestamp$.MODULE$.assertFromString(json.getAsString()));
      case "BTContractId" -> new Value.ValueContractId(contractId(json.getAsString()));
      case "BTOptional" -> readOptional(json, shape.arg(0), isOptional(shape.arg(0)));
      case "BTList" -> {
        List<Value> items = new ArrayList<>();
        for (var item : json.getAsJsonArray()) items.add(read(item, shape.arg(0)));
        yield new Value.ValueList(FrontStack$.MODULE$.apply(array(items)));
      }
      case "BTTextMap" -> {
        List entries = new ArrayList<>();
        for (var entry : json.getAsJsonObject().entrySet())
          entries.add(new Tuple2<>(entry.getKey(), read(entry.getValue(), shape.arg(0))));
        yield new Value.ValueTextMap(
            (SortedLookupList) SortedLookupList$.MODULE$.fromImmArray(array(entries)).toOption().get());
      }
      case "BTGenMap" -> {
        List entries = new ArrayList<>();
        for (var entry : json.getAsJsonArray()) {
          var pair = entry.getAsJsonArray();
          entries.add(new Tuple2<>(read(pair.get(0), shape.arg(0)), read(pair.get(1), shape.arg(1))));
        }
        yield new Value.ValueGenMap(array(entries));
      }
      default -> readData(json, shape);
    };
  }

  private Value readOptional(JsonElement json, Shape item, boolean nested) {
    if (json == null || json.isJsonNull() || nested && json.getAsJsonArray().isEmpty())
      return new Value.ValueOptional(Option.empty());
    JsonElement inner = nested ? json.getAsJsonArray().get(0) : json;
    return new Value.ValueOptional(
        Option.apply(isOptional(item) ? readOptional(inner, item.arg(0), true) : read(inner, item)));
  }

  private Value readData(JsonElement json, Shape shape) {
    if (constructors(shape) instanceof Ast.DataEnum)
      return new Value.ValueEnum(Option.empty(), json.getAsString());
    JsonObject object = json.getAsJsonObject();
    if (constructors(shape) instanceof Ast.DataVariant) {
      String tag = object.get("tag").getAsString();
      return new Value.ValueVariant(Option.empty(), tag, read(object.get("value"), members(shape).get(tag)));
    }
    List fields = new ArrayList<>();
    members(shape)
        .forEach((name, type) -> fields.add(new Tuple2<>(Option.empty(), read(object.get(name), type))));
    return new Value.ValueRecord(Option.empty(), array(fields));
  }

  String name(Object id) {
    if (created.containsKey(id)) return created.get(id);
    return "#" + Integer.parseInt(((Value.ContractId) id).coid().substring(1));
  }

  /** Gives strings, lists and maps for Gson to print. */
  Object write(Object value, Shape shape) {
    return switch (shape.kind()) {
      case "BTUnit" -> Map.of();
      case "BTBool" -> ((Value.ValueBool) value).value();
      case "BTInt64" -> Long.toString(((Value.ValueInt64) value).value());
      case "BTNumeric" -> {
        String digits = ((Value.ValueNumeric) value).value().stripTrailingZeros().toPlainString();
        yield digits.contains(".") ? digits : digits + ".0";
      }
      case "BTText" -> ((Value.ValueText) value).value();
      case "BTParty" -> ((Value.ValueParty) value).value();
      case "BTDate" -> ((Value.ValueDate) value).value().toString();
      case "BTTimestamp" -> ((Value.ValueTimestamp) value).value().toString();
      case "BTContractId" -> name(((Value.ValueContractId) value).value());
      case "BTOptional" -> writeOptional(value, shape.arg(0), isOptional(shape.arg(0)));
      case "BTList" -> {
        List<Object> items = new ArrayList<>();
        for (Object item : list(((Value.ValueList) value).values().toImmArray()))
          items.add(write(item, shape.arg(0)));
        yield items;
      }
      case "BTTextMap" -> {
        Map<Object, Object> entries = new LinkedHashMap<>();
        for (Tuple2 entry : (List<Tuple2>) list(((Value.ValueTextMap) value).value().toImmArray()))
          entries.put(entry._1(), write(entry._2(), shape.arg(0)));
        yield entries;
      }
      case "BTGenMap" -> {
        List<Object> entries = new ArrayList<>();
        for (Tuple2 entry : (List<Tuple2>) list(((Value.ValueGenMap) value).entries()))
          entries.add(Arrays.asList(write(entry._1(), shape.arg(0)), write(entry._2(), shape.arg(1))));
        yield entries;
      }
      default -> writeData(value, shape);
    };
  }

  private Object writeOptional(Object value, Shape item, boolean nested) {
    Option found = ((Value.ValueOptional) value).value();
    if (found.isEmpty()) return nested ? List.of() : null;
    Object inner = isOptional(item) ? writeOptional(found.get(), item.arg(0), true) : write(found.get(), item);
    return nested ? List.of(inner) : inner;
  }

  private Object writeData(Object value, Shape shape) {
    if (value instanceof Value.ValueEnum member) return member.value();
    if (value instanceof Value.ValueVariant v)
      return Map.of("tag", v.variant(), "value", Optional.ofNullable(
          write(v.value(), members(shape).get(v.variant()))).orElse(JsonNull.INSTANCE));
    List<Tuple2> fields = list(((Value.ValueRecord) value).fields());
    Map<String, Object> object = new LinkedHashMap<>();
    members(shape).forEach((name, type) -> object.put(name, write(fields.get(object.size())._2(), type)));
    return object;
  }
}
