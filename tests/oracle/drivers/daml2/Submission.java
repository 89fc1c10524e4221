import com.daml.lf.command.*;
import com.daml.lf.crypto.*;
import com.daml.lf.data.*;
import com.daml.lf.engine.*;
import com.daml.lf.engine.Error;
import com.daml.lf.language.Ast;
import com.daml.lf.speedy.Speedy;
import com.daml.lf.transaction.*;
import com.daml.lf.value.Value;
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
  private final Oracle oracle;
  private final Engine engine;
  private final Values values;
  private final JsonObject request;
  private VersionedTransaction transaction;
  private BlindingInfo blinding;

  Submission(Oracle oracle, Engine engine, JsonObject request) {
    this.oracle = oracle;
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
                scala.Function.unlift(wanted -> holder(((GlobalKeyWithMaintainers) wanted).globalKey())),
                false,
                Option.empty());
    if (outcome.isLeft()) return Map.of("failure", describe(outcome.swap().toOption().get()));
    transaction = outcome.toOption().get()._1();
    if (createsATakenKey()) return Map.of("failure", "DuplicateContractKey");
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
      var metadata = engine.compiledPackages().pkgInterface().signatures().apply(id).metadata().get();
      packages.put(id, new Tuple2<>(metadata.name(), metadata.version()));
    }
    return engine.submit(
        scala.collection.immutable.Map.from(CollectionConverters.asScala(packages)),
        set(preferred),
        set(Driver.strings(request.get("actors"))),
        set(stakeholders()),
        new ApiCommands(Values.array(commands), time, ""),
        Values.array(new ArrayList<DisclosedContract>()),
        "p",
        Hash.hashPrivateKey("seed"),
        Values.array(new ArrayList<ApiContractKey>()).toList(),
        Option.empty(),
        Oracle.LOGS);
  }

  /** The submitter reads as all of these, so every key is visible. */
  private Set<String> stakeholders() {
    Set<String> parties = new TreeSet<>();
    for (var json : request.getAsJsonObject("contracts").asMap().values())
      parties.addAll(Driver.strings(json.getAsJsonObject().get("stakeholders")));
    return parties;
  }

  /** The engine lists the keys that must be free, and leaves it to the ledger to check them. */
  private boolean createsATakenKey() {
    var inputs = CollectionConverters.asJava(transaction.contractKeyInputs().toOption().get());
    return inputs.entrySet().stream()
        .anyMatch(input -> input.getValue() == Transaction.KeyCreate$.MODULE$ && holder(input.getKey()).isDefined());
  }

  private String describe(Error error) {
    if (!(error instanceof Error.Interpretation failed)) return "Refused: " + error.message();
    return failed.interpretationError() instanceof Error$Interpretation$DamlException daml
        ? oracle.describe(daml.error())
        : "Crash: " + error.message();
  }

  // Types

  private static Ref.Identifier named(JsonObject json, String field) {
    return Values.identifier(json.get(field).getAsString());
  }

  private Ast.GenTemplate template(Ref.Identifier name) {
    return (Ast.GenTemplate) values.module(name).templates().apply(name.qualifiedName().name());
  }

  private static Values.Shape payloadShape(Ref.Identifier name) {
    return new Values.Shape(name, List.of());
  }

  private Values.Shape keyShape(Ref.Identifier name) {
    return Values.shape(((Ast.GenTemplateKey) template(name).key().get()).typ(), Map.of());
  }

  /** `owner` is a template or an interface. */
  private Ast.GenTemplateChoice choice(Ref.Identifier owner, String choice) {
    Option<Ast.GenDefInterface> found = values.module(owner).interfaces().get(owner.qualifiedName().name());
    return (Ast.GenTemplateChoice) (found.isDefined() ? found.get().choices() : template(owner).choices()).apply(choice);
  }

  private Values.Shape argumentShape(Ref.Identifier owner, String choice) {
    return Values.shape((Ast.Type) choice(owner, choice).argBinder()._2(), Map.of());
  }

  // The request

  private ApiCommand command(JsonObject json) {
    var name = named(json, json.has("interfaceId") ? "interfaceId" : "templateId");
    var reference = new Ref.TypeConRef(new Ref$PackageRef$Id(name.packageId()), name.qualifiedName());
    if (!json.has("choice")) return new ApiCommand.Create(reference, values.read(json.get("payload"), payloadShape(name)));
    String choice = json.get("choice").getAsString();
    Value argument = values.read(json.get("argument"), argumentShape(name, choice));
    if (json.has("key"))
      return new ApiCommand.ExerciseByKey(reference, values.read(json.get("key"), keyShape(name)), choice, argument);
    return new ApiCommand.Exercise(reference, Values.contractId(json.get("contractId").getAsString()), choice, argument);
  }

  /** Only a contract of LF 1.17 carries its package's name. */
  private Option<Versioned<Value.ContractInstance>> stored(Object id) {
    JsonObject json = request.getAsJsonObject("contracts").getAsJsonObject(values.name(id));
    if (json == null) return Option.empty();
    var name = named(json, "templateId");
    var version = TransactionVersion$.MODULE$.assignNodeVersion().apply(values.signature(name).languageVersion());
    var packageName = Speedy.Machine$.MODULE$.tmplId2PackageName(engine.compiledPackages().pkgInterface(), name, version);
    var payload = values.read(json.get("payload"), payloadShape(name));
    return Option.apply(new Versioned<>(version, new Value.ContractInstance(packageName, name, payload)));
  }

  /** Keys are equal if their hashes are. */
  private Option<Value.ContractId> holder(GlobalKey wanted) {
    for (var entry : request.getAsJsonObject("contracts").entrySet()) {
      JsonObject json = entry.getValue().getAsJsonObject();
      if (!json.has("key")) continue;
      var name = named(json, "templateId");
      var key = Oracle.settled(engine.buildGlobalKey(name, values.read(json.get("key"), keyShape(name))), Map.of());
      if (key.toOption().get().equals(wanted)) return Option.apply(Values.contractId(entry.getKey()));
    }
    return Option.empty();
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
    Ref.Identifier name = node.templateId();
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
    } else if (node instanceof Node.LookupByKey lookup) {
      json.put("kind", "lookup");
      json.put("found", lookup.result().nonEmpty());
      putKey(json, name, lookup.key());
    } else {
      putExercise(json, (Node.Exercise) node);
    }
    return json;
  }

  /** An exercise that an exception cut short has no result. */
  private void putExercise(Map<String, Object> json, Node.Exercise exercise) {
    Ref.Identifier owner = exercise.interfaceId().getOrElse(exercise::templateId);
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

  private void putKey(Map<String, Object> json, Ref.Identifier name, GlobalKeyWithMaintainers key) {
    json.put("key", values.write(key.value(), keyShape(name)));
    json.put("maintainers", sorted(key.maintainers()));
  }
}
