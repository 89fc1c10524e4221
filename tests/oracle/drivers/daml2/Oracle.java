import com.daml.lf.archive.package$;
import com.daml.lf.crypto.Hash;
import com.daml.lf.data.Ref;
import com.daml.lf.engine.*;
import com.daml.lf.engine.preprocessing.ValueTranslator;
import com.daml.lf.interpretation.Error;
import com.daml.lf.language.*;
import com.daml.lf.speedy.*;
import com.daml.lf.value.Value;
import com.daml.logging.*;
import com.google.gson.*;
import java.io.*;
import java.util.*;
import java.util.ArrayList;
import scala.Option;
import scala.PartialFunction;
import scala.jdk.javaapi.CollectionConverters;
import scala.util.Either;

/** The engine of Daml 2.10. */
@SuppressWarnings({"rawtypes", "unchecked"})
public final class Oracle extends Driver {
  /** The engine pauses after every 10,000 steps. */
  private static final int PAUSES_IN_A_CALL = 5;
  static final LoggingContext LOGS = LoggingContext$.MODULE$.empty();
  private final Engine engine = Engine.StableEngine();

  public static void main(String[] args) throws IOException {
    new Oracle().serve();
  }

  void forget() {
    engine.clearPackages();
  }

  Object submit(JsonObject request) {
    try {
      return new Submission(this, engine, request).run();
    } catch (SError.SError thrown) {
      return Map.of("failure", describe(thrown));
    }
  }

  /** The engine validates each package that it loads. */
  Object load(String path) {
    var decoder = package$.MODULE$.DarDecoder();
    var read = decoder.readArchiveFromFile(new File(path), decoder.readArchiveFromFile$default$2());
    if (read.isLeft()) return Map.of("failure", read.swap().toOption().get().toString());
    var dar = read.toOption().get();
    Map<String, Ast.GenPackage<Ast.Expr>> packages = new LinkedHashMap<>();
    for (var entry : CollectionConverters.asJava(dar.all())) packages.put(entry._1(), entry._2());
    for (var entry : packages.entrySet()) {
      var loaded = settled(engine.preloadPackage(entry.getKey(), entry.getValue()), packages);
      if (loaded.isLeft()) return Map.of("failure", loaded.swap().toOption().get().message());
    }
    return Map.of("main", dar.main()._1());
  }

  /** The end of work that needs no contracts. */
  static <T> Either<com.daml.lf.engine.Error, T> settled(Result<T> work, Map packages) {
    return work.consume(PartialFunction.empty(), CollectionConverters.asScala(packages), PartialFunction.empty(), false, Option.empty());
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

  private SValue operand(Ast.Type type, Value value) {
    return new ValueTranslator(engine.compiledPackages().pkgInterface(), false).unsafeTranslateValue(type, false, value);
  }

  /** A machine for `name operands`, which runs it if it is an Update. The compiler ignores `type`. */
  private Speedy.UpdateMachine machine(
      Ref.Identifier name, boolean isUpdate, Ast.Type type, List<SValue> operands) {
    Ast.Expr call = new Ast.EVal(name);
    for (int i = 0; i < operands.size(); i++) call = new Ast.EApp(call, new Ast.EVar("x" + i));
    Ast.Expr function = isUpdate ? call : new Ast.EUpdate(new Ast.UpdatePure(type, call));
    for (int i = operands.size() - 1; i >= 0; i--) function = new Ast.EAbs(new scala.Tuple2<>("x" + i, type), function, Option.empty());
    SExpr.SExpr code = engine.compiledPackages().compiler().unsafeCompile(function);
    if (!operands.isEmpty()) code = SExpr.SEApp$.MODULE$.apply(code, operands.toArray(SValue[]::new));
    var machines = Speedy.Machine$.MODULE$;
    return machines.fromUpdateSExpr(
        engine.compiledPackages(),
        Hash.hashPrivateKey("seed"),
        code,
        Submission.set(Set.of()),
        machines.fromUpdateSExpr$default$5(),
        machines.fromUpdateSExpr$default$6(),
        machines.fromUpdateSExpr$default$7(),
        machines.fromUpdateSExpr$default$8(),
        LOGS);
  }

  private String describe(SError.SError error) {
    return error instanceof SError.SErrorDamlException daml ? describe(daml.error()) : "Crash: " + error.getMessage();
  }

  /** The kind of a failure, and the message that the code gave. Other details name ids and values. */
  String describe(Error error) {
    if (error instanceof Error.UserError user) return "UserError: " + user.message();
    if (error instanceof Error.FailedAuthorization refused) return refused.fa().getClass().getSimpleName();
    if (error instanceof Error.Upgrade upgrade) return "Upgrade " + upgrade.error().getClass().getSimpleName();
    if (error instanceof Error.UnhandledException thrown) {
      var name = ((Ast.TTyCon) thrown.exceptionType()).tycon();
      return "UnhandledException " + name.qualifiedName().name() + ": " + messageOf(name, thrown.value());
    }
    return error.getClass().getSimpleName();
  }

  /** An arithmetic error is of a package that need not be loaded. Its only field is its message. */
  private String messageOf(Ref.Identifier name, Value exception) {
    if (name.equals(StablePackagesV1.ArithmeticError()))
      return ((Value.ValueText) ((Value.ValueRecord) exception).fields().head()._2()).value();
    var function = new SExpr.SEVal(new SExpr.ExceptionMessageDefRef(name));
    var code = SExpr.SEApp$.MODULE$.apply(function, new SValue[] {operand(new Ast.TTyCon(name), exception)});
    var message = Speedy.Machine$.MODULE$.runPureSExpr(code, engine.compiledPackages(), Long.MAX_VALUE, LOGS);
    return message.isRight() ? ((SValue.SText) message.toOption().get()).value() : "its message fails";
  }
}
