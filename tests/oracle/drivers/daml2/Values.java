import com.daml.lf.CompiledPackages;
import com.daml.lf.data.*;
import com.daml.lf.language.Ast;
import com.daml.lf.value.Value;
import java.math.*;
import java.util.*;
import scala.Option;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;

/** The values and types of Daml 2.10. */
@SuppressWarnings({"rawtypes", "unchecked"})
final class Values extends JsonValues<Value> {
  private final CompiledPackages packages;

  Values(CompiledPackages packages) {
    this.packages = packages;
  }

  static <T> List<T> list(ImmArray<T> items) {
    return CollectionConverters.asJava(items.toList());
  }

  static <T> ImmArray<T> array(List<T> items) {
    return ImmArray$.MODULE$.unsafeFromArray(items.toArray());
  }

  /** A name is "#" and a number. Stored ids sort as the numbers do, and before those of new contracts. */
  static Value.ContractId contractId(String name) {
    return Value.ContractId$.MODULE$.assertFromString("00%064d00".formatted(Integer.parseInt(name.substring(1))));
  }

  static Ref.Identifier identifier(String text) {
    return Ref.Identifier$.MODULE$.assertFromString(text);
  }

  static Time.Timestamp time(String text) {
    return Time.Timestamp$.MODULE$.assertFromString(text, RoundingMode.UNNECESSARY);
  }

  static Shape shape(Ast.Type type, Map<String, Shape> scope) {
    if (type instanceof Ast.TApp app) return shape(app.tyfun(), scope).applied(shape(app.arg(), scope));
    if (type instanceof Ast.TVar variable) return scope.get(variable.name());
    if (type instanceof Ast.TNat nat) return new Shape(nat.n(), List.of());
    if (type instanceof Ast.TTyCon con) return new Shape(con.tycon(), List.of());
    return new Shape(((Ast.TBuiltin) type).bt().toString(), List.of());
  }

  Ast.GenPackage<?> signature(Ref.Identifier name) {
    return packages.pkgInterface().signatures().apply(name.packageId());
  }

  Ast.GenModule module(Ref.Identifier name) {
    return signature(name).modules().apply(name.qualifiedName().module());
  }

  Object definition(Ref.Identifier name) {
    return module(name).definitions().apply(name.qualifiedName().name());
  }

  String dataKind(Shape shape) {
    return ((Ast.DDataType) definition((Ref.Identifier) shape.head())).cons().getClass().getSimpleName();
  }

  Map<String, Shape> members(Shape shape) {
    var data = (Ast.DDataType) definition((Ref.Identifier) shape.head());
    Map<String, Shape> scope = new HashMap<>(), members = new LinkedHashMap<>();
    for (var param : list(data.params())) scope.put(param._1(), shape.arg(scope.size()));
    var declared =
        data.cons() instanceof Ast.DataRecord r ? r.fields() : ((Ast.DataVariant) data.cons()).variants();
    for (var member : list(declared)) members.put(member._1(), shape(member._2(), scope));
    return members;
  }

  String name(Object id) {
    if (created.containsKey(id)) return created.get(id);
    return "#" + Integer.parseInt(((Value.ContractId) id).coid().substring(2, 66));
  }

  private static ImmArray tuples(Object entries) {
    return array(((List<Map.Entry>) entries).stream().map(e -> new Tuple2<>(e.getKey(), e.getValue())).toList());
  }

  private static List entries(ImmArray tuples) {
    return ((List<Tuple2>) list(tuples)).stream().map(pair -> Map.entry(pair._1(), pair._2())).toList();
  }

  Value wrap(String kind, Object content) {
    return switch (kind) {
      case "BTUnit" -> Value.ValueUnit$.MODULE$;
      case "BTBool" -> new Value.ValueBool((Boolean) content);
      case "BTInt64" -> new Value.ValueInt64((Long) content);
      case "BTNumeric" -> new Value.ValueNumeric((BigDecimal) content);
      case "BTText" -> new Value.ValueText((String) content);
      case "BTParty" -> new Value.ValueParty((String) content);
      case "BTDate" -> new Value.ValueDate(Time.Date$.MODULE$.assertFromString((String) content));
      case "BTTimestamp" -> new Value.ValueTimestamp(time((String) content));
      case "BTContractId" -> new Value.ValueContractId(contractId((String) content));
      case "BTOptional" -> new Value.ValueOptional(array((List) content).toList().headOption());
      case "BTList" -> new Value.ValueList(array((List) content).toFrontStack());
      case "BTTextMap" ->
          new Value.ValueTextMap(
              (SortedLookupList) SortedLookupList$.MODULE$.fromImmArray(tuples(content)).toOption().get());
      case "BTGenMap" -> new Value.ValueGenMap(tuples(content));
      case "DataEnum" -> new Value.ValueEnum(Option.empty(), (String) content);
      case "DataVariant" -> {
        var entry = (Map.Entry<String, Value>) content;
        yield new Value.ValueVariant(Option.empty(), entry.getKey(), entry.getValue());
      }
      default -> {
        List fields = ((List<Value>) content).stream().map(field -> Map.entry(Option.empty(), field)).toList();
        yield new Value.ValueRecord(Option.empty(), tuples(fields));
      }
    };
  }

  Object unwrap(String kind, Value value) {
    return switch (kind) {
      case "BTUnit" -> List.of();
      case "BTContractId" -> name(((Value.ValueContractId) value).value());
      case "BTOptional" -> CollectionConverters.asJava(((Value.ValueOptional) value).value().toList());
      case "BTList" -> list(((Value.ValueList) value).values().toImmArray());
      case "BTTextMap" -> entries(((Value.ValueTextMap) value).value().toImmArray());
      case "BTGenMap" -> entries(((Value.ValueGenMap) value).entries());
      case "DataEnum" -> ((Value.ValueEnum) value).value();
      case "DataVariant" -> Map.entry(((Value.ValueVariant) value).variant(), ((Value.ValueVariant) value).value());
      case "DataRecord" -> list(((Value.ValueRecord) value).fields()).stream().map(Tuple2::_2).toList();
      default -> ((scala.Product) value).productElement(0);
    };
  }
}
