import com.digitalasset.canton.logging.*;
import com.digitalasset.canton.tracing.TraceContext$;
import com.digitalasset.daml.lf.archive.package$;
import com.digitalasset.daml.lf.crypto.Hash;
import com.digitalasset.daml.lf.data.Ref;
import com.digitalasset.daml.lf.engine.*;
import com.digitalasset.daml.lf.engine.refinement.ValueTranslator;
import com.digitalasset.daml.lf.interpretation.Error;
import com.digitalasset.daml.lf.interpretation.InterpretationConfig;
import com.digitalasset.daml.lf.language.*;
import com.digitalasset.daml.lf.speedy.*;
import com.digitalasset.daml.lf.stablepackages.StablePackagesV2;
import com.digitalasset.daml.lf.value.GenValue;
import com.google.gson.*;
import java.io.*;
import java.util.*;
import org.slf4j.event.Level;
import scala.PartialFunction;
import scala.collection.immutable.ArraySeq;
import scala.jdk.javaapi.CollectionConverters;
import scala.util.Either;

/** The engine of Canton 3.5. */
@SuppressWarnings({"rawtypes", "unchecked"})
public final class Oracle extends Driver {
  /** The engine pauses after every 10,000 steps. */
  private static final int PAUSES_IN_A_CALL = 5;
  private static final NamedLoggerFactory LOGS = NamedLoggerFactory$.MODULE$.root();
  private final Engine engine = Engine.DevEngine(LOGS);

  public static void main(String[] args) throws IOException {
    new Oracle().serve();
  }

  void forget() {
    engine.clearPackages();
  }

  Object submit(JsonObject request) {
    try {
      return new Submission(engine, request).run();
    } catch (SError.SError thrown) {
      return Map.of("failure", describe(thrown));
    }
  }

  /** The engine validates each package that it loads. It has the stable packages of its own. */
  Object load(String path) {
    var decoder = package$.MODULE$.DarDecoder();
    var read = decoder.readArchiveFromFile(new File(path), decoder.readArchiveFromFile$default$2());
    if (read.isLeft()) return Map.of("failure", read.swap().toOption().get().toString());
    var dar = read.toOption().get();
    Map<String, Ast.GenPackage<Ast.Expr>> packages = new LinkedHashMap<>();
    for (var stable : CollectionConverters.asJava(StablePackagesV2.allPackages()))
      packages.put(stable.packageId(), stable.pkg());
    for (var entry : CollectionConverters.asJava(dar.all())) packages.put(entry._1(), entry._2());
    for (var entry : packages.entrySet()) {
      var loaded = settled(engine.preloadPackage(entry.getKey(), entry.getValue()), packages);
      if (loaded.isLeft()) return Map.of("failure", loaded.swap().toOption().get().message());
    }
    return Map.of("main", dar.main()._1());
  }

  /** The end of work that needs no contracts. */
  static <T> Either<com.digitalasset.daml.lf.engine.Error, T> settled(Result<T> work, Map packages) {
    return work.consume(PartialFunction.empty(), CollectionConverters.asScala(packages), null, null, null);
  }

  /** It runs as on a ledger, where a contract id has no text. */
  Object evaluate(String text, JsonArray arguments) {
    var packages = engine.compiledPackages();
    var values = new Values(packages);
    var name = Values.identifier(text);
    Ast.Type type = ((Ast.GenDValue) values.definition(name)).typ();
    List<SValue> operands = new ArrayList<>();
    for (var argument : arguments) {
      var arrow = (Ast.TApp) type;
      Ast.Type parameter = ((Ast.TApp) arrow.tyfun()).arg();
      operands.add(operand(parameter, values.read(argument, Values.shape(parameter, Map.of()))));
      type = arrow.arg();
    }
    var shape = Values.shape(type, Map.of());
    boolean isUpdate = shape.head().equals("BTUpdate");
    var machine = machine(name, isUpdate, type, operands);
    try {
      for (int pause = 0; pause < PAUSES_IN_A_CALL; pause++) {
        Object result = machine.run();
        if (result instanceof SResult.SResultError failed) return Map.of("failure", describe(failed.err()));
        if (result instanceof SResult.SResultFinal done) return printed(done.v(), isUpdate ? shape.arg(0) : shape);
      }
    } catch (SError.SError thrown) {
      return Map.of("failure", describe(thrown));
    }
    return Map.of("gave up", "it runs too long");
  }

  private Object printed(SValue value, Values.Shape shape) {
    try {
      var values = new Values(engine.compiledPackages());
      return Collections.singletonMap("value", values.write(value.toUnnormalizedValue(), shape));
    } catch (SError.SError thrown) {
      return Map.of("gave up", "no ledger can hold its value");
    }
  }

  private SValue operand(Ast.Type type, GenValue value) {
    var reader = new ValueTranslator(engine.compiledPackages().pkgInterface(), false, true);
    return reader.unsafeTranslateValue(type, value, false);
  }

  /** A machine for `name operands`, which runs it if it is an Update. The compiler ignores `type`. */
  private Speedy.UpdateMachine machine(
      Ref.FullReference<String> name, boolean isUpdate, Ast.Type type, List<SValue> operands) {
    Ast.Expr call = new Ast.EVal(name);
    for (int i = 0; i < operands.size(); i++) call = new Ast.EApp(call, new Ast.EVar("x" + i));
    Ast.Expr function = isUpdate ? call : new Ast.EUpdate(new Ast.UpdatePure(type, call));
    for (int i = operands.size() - 1; i >= 0; i--) function = new Ast.EAbs(new scala.Tuple2<>("x" + i, type), function);
    SExpr.SExpr code = engine.compiledPackages().compiler().unsafeCompile(function);
    if (!operands.isEmpty()) code = SExpr.SEApp$.MODULE$.apply(code, ArraySeq.unsafeWrapArray(operands.toArray(SValue[]::new)));
    var machines = Speedy.Machine$.MODULE$;
    var logs = new NamedLoggingContext(LOGS, TraceContext$.MODULE$.empty());
    return machines.fromUpdateSExpr(
        engine.compiledPackages(),
        Hash.hashPrivateKey("seed"),
        code,
        Submission.set(Set.of()),
        MachineLogger$.MODULE$.apply(false, Level.DEBUG, Values.array(List.<String>of()).toList(), logs),
        Submission.set(Set.of()),
        machines.fromUpdateSExpr$default$7(),
        machines.fromUpdateSExpr$default$8(),
        InterpretationConfig.Default(),
        machines.fromUpdateSExpr$default$10());
  }

  private static String describe(SError.SError error) {
    return error instanceof SError.SErrorDamlException daml ? describe(daml.error()) : "Crash: " + error.getMessage();
  }

  /** The kind of a failure, and the message that the code gave. Other details name ids and values. */
  static String describe(Error error) {
    if (error instanceof Error.UserError user) return "UserError: " + user.message();
    if (error instanceof Error.FailureStatus status)
      return "FailureStatus " + status.errorId() + ": " + status.errorMessage();
    if (error instanceof Error.FailedAuthorization refused)
      return refused.fa().getClass().getSimpleName();
    return error.getClass().getSimpleName();
  }
}
