import com.digitalasset.daml.lf.CompiledPackages;
import com.digitalasset.daml.lf.data.*;
import com.digitalasset.daml.lf.language.Ast;
import com.digitalasset.daml.lf.value.*;
import java.math.*;
import java.util.*;
import scala.Option;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;

/** The values and types of Canton 3.5. */
@SuppressWarnings({"rawtypes", "unchecked"})
final class Values extends JsonValues<GenValue> {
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

  static Ref.FullReference<String> identifier(String text) {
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

  Ast.GenPackage<?> signature(Ref.FullReference<String> name) {
    return packages.signatures().apply(name.pkg());
  }

  Ast.GenModule module(Ref.FullReference<String> name) {
    return signature(name).modules().apply(name.qualifiedName().module());
  }

  Object definition(Ref.FullReference<String> name) {
    return module(name).definitions().apply(name.qualifiedName().name());
  }

  String dataKind(Shape shape) {
    return ((Ast.DDataType) definition((Ref.FullReference<String>) shape.head())).cons().getClass().getSimpleName();
  }

  Map<String, Shape> members(Shape shape) {
    var data = (Ast.DDataType) definition((Ref.FullReference<String>) shape.head());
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

  GenValue wrap(String kind, Object content) {
    return switch (kind) {
      case "BTUnit" -> GenValue.Unit$.MODULE$;
      case "BTBool" -> new GenValue.Bool((Boolean) content);
      case "BTInt64" -> new GenValue.Int64((Long) content);
      case "BTNumeric" -> new GenValue.Numeric((BigDecimal) content);
      case "BTText" -> new GenValue.Text((String) content);
      case "BTParty" -> new GenValue.Party((String) content);
      case "BTDate" -> new GenValue.Date(Time.Date$.MODULE$.assertFromString((String) content));
      case "BTTimestamp" -> new GenValue.Timestamp(time((String) content));
      case "BTContractId" -> new GenValue.ContractId(contractId((String) content));
      case "BTOptional" -> new GenValue.Optional(array((List) content).toList().headOption());
      case "BTList" -> new GenValue.List(array((List) content).toFrontStack());
      case "BTTextMap" ->
          new GenValue.TextMap(
              (SortedLookupList) SortedLookupList$.MODULE$.fromImmArray(tuples(content)).toOption().get());
      case "BTGenMap" -> new GenValue.GenMap(tuples(content));
      case "DataEnum" -> new GenValue.Enum(Option.empty(), (String) content);
      case "DataVariant" -> {
        var entry = (Map.Entry<String, GenValue>) content;
        yield new GenValue.Variant(Option.empty(), entry.getKey(), entry.getValue());
      }
      default -> {
        List fields = ((List<GenValue>) content).stream().map(field -> Map.entry(Option.empty(), field)).toList();
        yield new GenValue.Record(Option.empty(), tuples(fields));
      }
    };
  }

  Object unwrap(String kind, GenValue value) {
    return switch (kind) {
      case "BTUnit" -> List.of();
      case "BTContractId" -> name(((GenValue.ContractId) value).value());
      case "BTOptional" -> CollectionConverters.asJava(((GenValue.Optional) value).value().toList());
      case "BTList" -> list(((GenValue.List) value).values().toImmArray());
      case "BTTextMap" -> entries(((GenValue.TextMap) value).value().toImmArray());
      case "BTGenMap" -> entries(((GenValue.GenMap) value).entries());
      case "DataEnum" -> ((GenValue.Enum) value).value();
      case "DataVariant" -> Map.entry(((GenValue.Variant) value).variant(), ((GenValue.Variant) value).value());
      case "DataRecord" -> ((List<Tuple2>) list(((GenValue.Record) value).fields())).stream().map(Tuple2::_2).toList();
      default -> value.productElement(0);
    };
  }
}
