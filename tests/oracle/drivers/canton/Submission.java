import com.digitalasset.canton.tracing.TraceContext$;
import com.digitalasset.daml.lf.command.*;
import com.digitalasset.daml.lf.crypto.*;
import com.digitalasset.daml.lf.data.*;
import com.digitalasset.daml.lf.engine.*;
import com.digitalasset.daml.lf.engine.Error;
import com.digitalasset.daml.lf.interpretation.InterpretationConfig;
import com.digitalasset.daml.lf.language.Ast;
import com.digitalasset.daml.lf.transaction.*;
import com.digitalasset.daml.lf.value.*;
import com.google.gson.*;
import java.util.*;
import java.util.TreeMap;
import java.util.TreeSet;
import scala.Option;
import scala.PartialFunction;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;
import scala.util.Either;

/** One transaction, run against the active contracts that come with the request. */
@SuppressWarnings({"rawtypes", "unchecked"})
final class Submission {
  private static final int FIRST_PROTOCOL_WITH_KEYS = 35;
  private static final Hash.HashingMethod HASHING = Hash$HashingMethod$TypedNormalForm$.MODULE$;
  private final Engine engine;
  private final Values values;
  private final JsonObject request;
  private VersionedTransaction transaction;
  private BlindingInfo blinding;

  Submission(Engine engine, JsonObject request) {
    this.engine = engine;
    this.values = new Values(engine.compiledPackages());
    this.request = request;
  }

  static <T> scala.collection.immutable.Set<T> set(Set<T> items) {
    return CollectionConverters.asScala(items).toSet();
  }

  private static Set<String> sorted(scala.collection.immutable.Set<String> parties) {
    return new TreeSet<>(CollectionConverters.asJava(parties));
  }

  Object run() {
    Either<Error, Tuple2<VersionedTransaction, ?>> outcome =
        submitted()
            .consume(
                scala.Function.unlift(this::stored),
                PartialFunction.empty(),
                PartialFunction.fromFunction(this::byKey),
                id -> HASHING,
                this::authenticates);
    if (outcome.isLeft()) return Map.of("failure", describe(outcome.swap().toOption().get()));
    transaction = outcome.toOption().get()._1();
    blinding = Blinding.blind(transaction);
    nameCreated(transaction.roots());
    Map<String, Object> divulged = new TreeMap<>();
    CollectionConverters.asJava(blinding.divulgence())
        .forEach((id, parties) -> divulged.put(values.name(id), sorted(parties)));
    return Map.of("roots", nodes(transaction.roots()), "divulged", divulged);
  }

  private Result submitted() {
    List<ApiCommand> commands = new ArrayList<>();
    for (var command : request.getAsJsonArray("commands")) commands.add(command(command.getAsJsonObject()));
    var time = Values.time(request.get("time").getAsString());
    Set<String> preferred = Driver.strings(request.get("preferred"));
    Map packages = new HashMap<>();
    for (String id : preferred) {
      var metadata = engine.compiledPackages().signatures().apply(id).metadata();
      packages.put(id, new Tuple2<>(metadata.name(), metadata.version()));
    }
    boolean hasKeys = request.get("protocol").getAsInt() >= FIRST_PROTOCOL_WITH_KEYS;
    return engine.submit(
        scala.collection.immutable.Map.from(CollectionConverters.asScala(packages)),
        set(preferred),
        set(Driver.strings(request.get("actors"))),
        set(Set.of()),
        new ApiCommands(Values.array(commands), time, ""),
        "p",
        Hash.hashPrivateKey("seed"),
        ContractIdVersion.V1$.MODULE$,
        hasKeys ? InterpretationConfig.Default() : InterpretationConfig.Legacy(),
        Values.array(new ArrayList<ApiContractKey>()).toList(),
        TraceContext$.MODULE$.empty());
  }

  private static String describe(Error error) {
    if (!(error instanceof Error.Interpretation failed)) return "Refused: " + error.message();
    return failed.interpretationError() instanceof Error$Interpretation$DamlException daml
        ? Oracle.describe(daml.error())
        : "Crash: " + error.message();
  }

  // Types

  private static Ref.FullReference<String> named(JsonObject json, String field) {
    return Values.identifier(json.get(field).getAsString());
  }

  private Ast.GenTemplate template(Ref.FullReference<String> name) {
    return (Ast.GenTemplate) values.module(name).templates().apply(name.qualifiedName().name());
  }

  private static Values.Shape payloadShape(Ref.FullReference<String> name) {
    return new Values.Shape(name, List.of());
  }

  private Values.Shape keyShape(Ref.FullReference<String> name) {
    return Values.shape(((Ast.GenTemplateKey) template(name).key().get()).typ(), Map.of());
  }

  /** `owner` is a template or an interface. */
  private Ast.GenTemplateChoice choice(Ref.FullReference<String> owner, String choice) {
    Option<Ast.GenDefInterface> found = values.module(owner).interfaces().get(owner.qualifiedName().name());
    return (Ast.GenTemplateChoice) (found.isDefined() ? found.get().choices() : template(owner).choices()).apply(choice);
  }

  private Values.Shape argumentShape(Ref.FullReference<String> owner, String choice) {
    return Values.shape((Ast.Type) choice(owner, choice).argBinder()._2(), Map.of());
  }

  // The request

  private ApiCommand command(JsonObject json) {
    var name = named(json, json.has("interfaceId") ? "interfaceId" : "templateId");
    Ref.FullReference reference = new Ref.FullReference<>(new Ref$PackageRef$Id(name.pkg()), name.qualifiedName());
    if (!json.has("choice")) return new ApiCommand.Create(reference, values.read(json.get("payload"), payloadShape(name)));
    String choice = json.get("choice").getAsString();
    GenValue argument = values.read(json.get("argument"), argumentShape(name, choice));
    if (json.has("key"))
      return new ApiCommand.ExerciseByKey(reference, values.read(json.get("key"), keyShape(name)), choice, argument);
    return new ApiCommand.Exercise(reference, Values.contractId(json.get("contractId").getAsString()), choice, argument);
  }

  private Option<GlobalKeyWithMaintainers> key(JsonObject json) {
    if (!json.has("key")) return Option.empty();
    var name = named(json, "templateId");
    var key = Oracle.settled(engine.buildGlobalKey(name, values.read(json.get("key"), keyShape(name))), Map.of());
    return Option.apply(
        new GlobalKeyWithMaintainers((GlobalKey) key.toOption().get(), set(Driver.strings(json.get("maintainers")))));
  }

  private FatContractInstance contract(JsonObject json) {
    var name = named(json, "templateId");
    var create =
        new Node.Create(
            Values.contractId(json.get("contractId").getAsString()),
            values.signature(name).metadata().name(),
            name,
            values.read(json.get("payload"), payloadShape(name)).nonVerboseWithoutTrailingNones(),
            set(Driver.strings(json.get("signatories"))),
            set(Driver.strings(json.get("stakeholders"))),
            key(json),
            SerializationVersion$.MODULE$.assign(json.has("key")));
    var created = new CreationTime.CreatedAt(Time.Timestamp$.MODULE$.MinValue());
    return FatContractInstance.fromCreateNode(create, created, Bytes.Empty());
  }

  private Option<FatContractInstance> stored(Object id) {
    JsonObject json = request.getAsJsonObject("contracts").getAsJsonObject(values.name(id));
    return json == null ? Option.empty() : Option.apply(contract(json));
  }

  /** A stored contract's id covers its payload, as the version that created it has it. */
  private Object authenticates(Object id, Object hash) {
    var original = engine.hashCreateNode(stored(id).get().toCreateNode(), same -> same, HASHING);
    return Oracle.settled(original, Map.of()).contains(hash);
  }

  /** Newest first, as a participant gives them. */
  private Object byKey(Object wanted) {
    LinkedList<FatContractInstance> found = new LinkedList<>();
    for (var json : request.getAsJsonObject("contracts").asMap().values())
      if (key(json.getAsJsonObject()).exists(key -> key.globalKey().equals(wanted)))
        found.addFirst(contract(json.getAsJsonObject()));
    return CollectionConverters.asScala((List) found).toVector();
  }

  // The answer

  private void nameCreated(ImmArray ids) {
    for (Object id : Values.list(ids)) {
      Object node = transaction.nodes().apply((NodeId) id);
      if (node instanceof Node.Create create)
        values.created.put(create.coid(), "#" + (request.get("next").getAsInt() + values.created.size()));
      if (node instanceof Node.Exercise exercise) nameCreated(exercise.children());
      if (node instanceof Node.Rollback rollback) nameCreated(rollback.children());
    }
  }

  private List<Object> nodes(ImmArray ids) {
    List<Object> nodes = new ArrayList<>();
    for (Object id : Values.list(ids)) nodes.add(node((NodeId) id));
    return nodes;
  }

  private Object node(NodeId id) {
    if (transaction.nodes().apply(id) instanceof Node.Rollback rollback)
      return Map.of("kind", "rollback", "children", nodes(rollback.children()));
    var node = (Node.Action) transaction.nodes().apply(id);
    Ref.FullReference<String> name = node.templateId();
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("templateId", name.toString());
    json.put("informees", sorted(node.informeesOfNode()));
    json.put("witnesses", sorted(blinding.disclosure().apply(id)));
    if (node instanceof Node.Create create) {
      json.put("kind", "create");
      json.put("contractId", values.name(create.coid()));
      json.put("payload", values.write(create.arg(), payloadShape(name)));
      json.put("signatories", sorted(create.signatories()));
      json.put("stakeholders", sorted(create.stakeholders()));
      if (create.keyOpt().isDefined()) putKey(json, name, create.keyOpt().get());
    } else if (node instanceof Node.Fetch fetch) {
      json.put("kind", "fetch");
      json.put("contractId", values.name(fetch.coid()));
      json.put("actors", sorted(fetch.actingParties()));
      if (fetch.interfaceId().isDefined()) json.put("interfaceId", fetch.interfaceId().get().toString());
    } else if (node instanceof Node.QueryByKey query) {
      json.put("kind", "lookup");
      json.put("found", query.result().nonEmpty());
      putKey(json, name, query.key());
    } else {
      putExercise(json, (Node.Exercise) node);
    }
    return json;
  }

  /** An exercise that an exception cut short has no result. */
  private void putExercise(Map<String, Object> json, Node.Exercise exercise) {
    Ref.FullReference<String> owner = exercise.interfaceId().getOrElse(exercise::templateId);
    var resultShape = Values.shape(choice(owner, exercise.choiceId()).returnType(), Map.of());
    json.put("kind", "exercise");
    json.put("contractId", values.name(exercise.targetCoid()));
    if (exercise.interfaceId().isDefined()) json.put("interfaceId", owner.toString());
    json.put("choice", exercise.choiceId());
    json.put("consuming", exercise.consuming());
    json.put("actors", sorted(exercise.actingParties()));
    json.put("argument", values.write(exercise.chosenValue(), argumentShape(owner, exercise.choiceId())));
    if (exercise.exerciseResult().isDefined())
      json.put("result", values.write(exercise.exerciseResult().get(), resultShape));
    json.put("children", nodes(exercise.children()));
  }

  private void putKey(Map<String, Object> json, Ref.FullReference<String> name, GlobalKeyWithMaintainers key) {
    json.put("key", values.write(key.value(), keyShape(name)));
    json.put("maintainers", sorted(key.maintainers()));
  }
}
