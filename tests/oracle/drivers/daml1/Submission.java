import com.daml.lf.command.*;
import com.daml.lf.crypto.Hash;
import com.daml.lf.data.*;
import com.daml.lf.engine.*;
import com.daml.lf.language.Ast;
import com.daml.lf.transaction.*;
import com.daml.lf.value.Value;
import com.google.gson.*;
import java.util.*;
import scala.Option;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;
import scala.util.Either;

/** One transaction, run against the active contracts that come with the request. */
@SuppressWarnings({"rawtypes", "unchecked"})
final class Submission {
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

  Object run() {
    List<Command> commands = new ArrayList<>();
    for (var command : request.getAsJsonArray("commands")) commands.add(command(command.getAsJsonObject()));
    Set<String> names = Driver.strings(request.get("actors"));
    scala.collection.immutable.Set<String> actors = CollectionConverters.asScala(names).toSet();
    var time = Time.Timestamp$.MODULE$.assertFromString(request.get("time").getAsString());
    Either<com.daml.lf.engine.Error, Tuple2<VersionedTransaction, ?>> outcome =
        engine
            .submit(actors, new Commands(Values.array(commands), time, ""), "p", Hash.hashPrivateKey("seed"))
            .consume(this::contract, id -> Option.empty(), this::byKey, seers -> VisibleByKey.Visible$.MODULE$);
    if (outcome.isLeft()) return Map.of("failure", outcome.swap().toOption().get().msg());
    transaction = outcome.toOption().get()._1();
    blinding = Blinding.blind(transaction);
    nameCreated(transaction.roots());
    Map<String, Object> divulged = new TreeMap<>();
    CollectionConverters.asJava(blinding.divulgence())
        .forEach((id, parties) -> divulged.put(values.name(id), sorted(parties)));
    return Map.of("roots", nodes(transaction.roots()), "divulged", divulged);
  }

  private static Ref.Identifier templateOf(JsonObject json) {
    return Ref.Identifier$.MODULE$.assertFromString(json.get("templateId").getAsString());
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

  private Ast.GenTemplateChoice choice(Ref.Identifier name, String choice) {
    return (Ast.GenTemplateChoice) template(name).choices().apply(choice);
  }

  private Values.Shape argumentShape(Ref.Identifier name, String choice) {
    return Values.shape((Ast.Type) choice(name, choice).argBinder()._2(), Map.of());
  }

  private Command command(JsonObject json) {
    Ref.Identifier name = templateOf(json);
    if (!json.has("choice")) return new CreateCommand(name, values.read(json.get("payload"), payloadShape(name)));
    String choice = json.get("choice").getAsString();
    Value argument = values.read(json.get("argument"), argumentShape(name, choice));
    if (json.has("key"))
      return new ExerciseByKeyCommand(name, values.read(json.get("key"), keyShape(name)), choice, argument);
    return new ExerciseCommand(name, Values.contractId(json.get("contractId").getAsString()), choice, argument);
  }

  private Option contract(Value.ContractId id) {
    JsonObject json = request.getAsJsonObject("contracts").getAsJsonObject(values.name(id));
    if (json == null) return Option.empty();
    Ref.Identifier name = templateOf(json);
    Value payload = values.read(json.get("payload"), payloadShape(name));
    var versioned = new Value.VersionedValue(TransactionVersion.VDev$.MODULE$, payload);
    return Option.apply(new Value.ContractInst(name, versioned, ""));
  }

  private Option byKey(GlobalKeyWithMaintainers wanted) {
    Ref.Identifier name = wanted.globalKey().templateId();
    for (var entry : request.getAsJsonObject("contracts").entrySet()) {
      JsonObject json = entry.getValue().getAsJsonObject();
      if (templateOf(json).equals(name)
          && GlobalKey.assertBuild(name, values.read(json.get("key"), keyShape(name))).equals(wanted.globalKey()))
        return Option.apply(Values.contractId(entry.getKey()));
    }
    return Option.empty();
  }

  private void nameCreated(ImmArray ids) {
    for (Object id : Values.list(ids)) {
      Object node = transaction.nodes().apply(id);
      if (node instanceof Node.NodeCreate create)
        values.created.put(create.coid(), "#" + (request.get("next").getAsInt() + values.created.size()));
      if (node instanceof Node.NodeExercises exercise) nameCreated(exercise.children());
    }
  }

  private static Set<String> sorted(scala.collection.immutable.Set<String> parties) {
    return new TreeSet<>(CollectionConverters.asJava(parties));
  }

  private List<Object> nodes(ImmArray ids) {
    List<Object> nodes = new ArrayList<>();
    for (Object id : Values.list(ids)) nodes.add(node((NodeId) id));
    return nodes;
  }

  private Object node(NodeId id) {
    var node = (Node.GenActionNode) transaction.nodes().apply(id);
    Ref.Identifier name = node.templateId();
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("templateId", name.toString());
    json.put("informees", sorted(node.informeesOfNode()));
    json.put("witnesses", sorted(blinding.disclosure().apply(id)));
    if (node instanceof Node.NodeCreate create) {
      json.put("kind", "create");
      json.put("contractId", values.name(create.coid()));
      json.put("payload", values.write(create.arg(), payloadShape(name)));
      json.put("signatories", sorted(create.signatories()));
      json.put("stakeholders", sorted(create.stakeholders()));
      if (create.key().isDefined()) putKey(json, name, (Node.KeyWithMaintainers) create.key().get());
    } else if (node instanceof Node.NodeFetch fetch) {
      json.put("kind", "fetch");
      json.put("contractId", values.name(fetch.coid()));
      json.put("actors", sorted(fetch.actingParties()));
    } else if (node instanceof Node.NodeLookupByKey lookup) {
      json.put("kind", "lookup");
      json.put("found", lookup.hasResult());
      putKey(json, name, lookup.key());
    } else {
      var exercise = (Node.NodeExercises) node;
      var resultShape = Values.shape(choice(name, exercise.choiceId()).returnType(), Map.of());
      json.put("kind", "exercise");
      json.put("contractId", values.name(exercise.targetCoid()));
      json.put("choice", exercise.choiceId());
      json.put("consuming", exercise.consuming());
      json.put("actors", sorted(exercise.actingParties()));
      json.put("argument", values.write(exercise.chosenValue(), argumentShape(name, exercise.choiceId())));
      json.put("result", values.write(exercise.exerciseResult().get(), resultShape));
      json.put("children", nodes(exercise.children()));
    }
    return json;
  }

  private void putKey(Map<String, Object> json, Ref.Identifier name, Node.KeyWithMaintainers key) {
    json.put("key", values.write(key.key(), keyShape(name)));
    json.put("maintainers", sorted(key.maintainers()));
  }
}
