import com.daml.lf.archive.*;
import com.daml.lf.data.Ref;
import com.daml.lf.engine.*;
import com.daml.lf.language.Ast;
import com.daml.lf.speedy.*;
import com.daml.lf.validation.Validation;
import com.google.gson.*;
import java.io.*;
import java.util.*;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/** The engine of Daml 1.13.1. */
@SuppressWarnings({"rawtypes", "unchecked"})
public final class Oracle extends Driver {
  private final Engine engine = Engine.DevEngine();

  public static void main(String[] args) throws IOException {
    new Oracle().serve();
  }

  void forget() {
    engine.clearPackages();
  }

  Object submit(JsonObject request) {
    return new Submission(engine, request).run();
  }

  Object load(String path) {
    Map<String, Ast.GenPackage<Ast.Expr>> packages = new HashMap<>();
    String main;
    try {
      var dar = DarReader$.MODULE$.apply().readArchiveFromFile(new File(path)).get();
      main = dar.main()._1();
      for (var payload : CollectionConverters.asJava(dar.all()))
        packages.put(payload._1(), Decode$.MODULE$.readArchivePayload(payload._1(), payload._2())._2());
    } catch (Exception problem) {
      return Map.of("failure", problem.toString());
    }
    var checked = Validation.checkPackages(scala.collection.immutable.Map.from(CollectionConverters.asScala(packages)));
    if (checked.isLeft()) return Map.of("failure", checked.swap().toOption().get().pretty());
    for (var entry : packages.entrySet()) {
      var loaded =
          engine
              .preloadPackage(entry.getKey(), entry.getValue())
              .consume(null, id -> Option.apply(packages.get(id)), null, null);
      if (loaded.isLeft()) return Map.of("failure", loaded.swap().toOption().get().msg());
    }
    return Map.of("main", main);
  }

  Object evaluate(String text, JsonArray arguments) {
    if (!arguments.isEmpty()) throw new UnsupportedOperationException("this driver calls no functions");
    var values = new Values(engine.compiledPackages());
    var name = Ref.Identifier$.MODULE$.assertFromString(text);
    var shape = Values.shape(((Ast.GenDValue) values.definition(name)).typ(), Map.of());
    try {
      var result = Speedy.Machine$.MODULE$.fromPureExpr(engine.compiledPackages(), new Ast.EVal(name)).run();
      return result instanceof SResult.SResultFinalValue done
          ? Collections.singletonMap("value", values.write(done.v().toValue(), shape))
          : Map.of("failure", describe(((SResult.SResultError) result).err()));
    } catch (ArithmeticException | IllegalArgumentException problem) {
      return Map.of("failure", "Crash: " + problem);
    }
  }

  private static String describe(SError.SError error) {
    String detail = error instanceof SError.DamlEUserError user ? user.message() : error.toString();
    return error.getClass().getSimpleName() + ": " + detail;
  }
}
