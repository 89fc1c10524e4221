import com.daml.lf.archive.*;
import com.daml.lf.data.Ref;
import com.daml.lf.engine.*;
import com.daml.lf.language.Ast;
import com.daml.lf.speedy.*;
import com.daml.lf.validation.Validation;
import com.google.gson.*;
import java.io.*;
import java.lang.management.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/** The official Daml-LF engine, answering each line of JSON with another. See client.py. */
@SuppressWarnings({"rawtypes", "unchecked"})
public final class Oracle {
  private static final long NANOSECONDS_FOR_A_SUBMISSION = 1_500_000_000L;
  private static final int ENDLESS = 3;
  private static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
  private final Engine engine = Engine.DevEngine();
  private volatile long deadline = Long.MAX_VALUE;

  public static void main(String[] args) throws IOException {
    var oracle = new Oracle();
    var gson = new GsonBuilder().serializeNulls().create();
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var out = new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    oracle.watch(Thread.currentThread().getId());
    for (String line; (line = in.readLine()) != null; ) {
      Object answer;
      try {
        answer = oracle.answer(JsonParser.parseString(line).getAsJsonObject());
      } catch (Throwable problem) {
        var trace = new StringWriter();
        problem.printStackTrace(new PrintWriter(trace));
        answer = Map.of("crash", trace.toString());
      }
      oracle.deadline = Long.MAX_VALUE;
      out.println(gson.toJson(answer));
    }
  }

  /** The engine cannot be interrupted, so a submission that runs on and on ends the process. */
  private void watch(long thread) {
    var check =
        new TimerTask() {
          public void run() {
            if (CLOCK.getThreadCpuTime(thread) > deadline) Runtime.getRuntime().halt(ENDLESS);
          }
        };
    new Timer(true).schedule(check, 0, 100);
  }

  private Object answer(JsonObject request) {
    return switch (request.get("op").getAsString()) {
      case "load" -> load(request.get("path").getAsString());
      case "evaluate" -> evaluate(request.getAsJsonArray("names"));
      case "forget" -> {
        engine.clearPackages();
        yield Map.of();
      }
      default -> {
        deadline = CLOCK.getCurrentThreadCpuTime() + NANOSECONDS_FOR_A_SUBMISSION;
        yield new Submission(engine, request).run();
      }
    };
  }

  private Object load(String path) {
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

  private Object evaluate(JsonArray names) {
    var values = new Values(engine.compiledPackages());
    List<Object> results = new ArrayList<>();
    for (var text : names) {
      var name = Ref.Identifier$.MODULE$.assertFromString(text.getAsString());
      var shape = Values.shape(((Ast.GenDValue) values.definition(name)).typ(), Map.of());
      try {
        var result = Speedy.Machine$.MODULE$.fromPureExpr(engine.compiledPackages(), new Ast.EVal(name)).run();
        results.add(
            result instanceof SResult.SResultFinalValue done
                ? Collections.singletonMap("value", values.write(done.v().toValue(), shape))
                : Map.of("failure", describe(((SResult.SResultError) result).err())));
      } catch (ArithmeticException | IllegalArgumentException problem) {
        results.add(Map.of("failure", "Crash: " + problem));
      }
    }
    return Map.of("results", results);
  }

  private static String describe(SError.SError error) {
    String detail = error instanceof SError.DamlEUserError user ? user.message() : error.toString();
    return error.getClass().getSimpleName() + ": " + detail;
  }
}
