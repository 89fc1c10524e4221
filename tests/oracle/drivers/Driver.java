import com.google.gson.*;
import java.io.*;
import java.lang.management.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** An official Daml-LF engine, answering each line of JSON with another. See client.py. */
abstract class Driver {
  private static final long NANOSECONDS_FOR_A_SUBMISSION = 1_500_000_000L;
  private static final int ENDLESS = 3;
  private static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
  private volatile long deadline = Long.MAX_VALUE;

  abstract Object load(String path);

  abstract void forget();

  abstract Object evaluate(String name, JsonArray arguments);

  abstract Object submit(JsonObject request);

  final void serve() throws IOException {
    var gson = new GsonBuilder().serializeNulls().create();
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var out = new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    watch(Thread.currentThread().getId());
    for (String line; (line = in.readLine()) != null; ) {
      Object answer;
      try {
        answer = answer(JsonParser.parseString(line).getAsJsonObject());
      } catch (Throwable problem) {
        var trace = new StringWriter();
        problem.printStackTrace(new PrintWriter(trace));
        answer = Map.of("crash", trace.toString());
      }
      deadline = Long.MAX_VALUE;
      out.println(gson.toJson(answer));
    }
  }

  /** Not every engine can be interrupted, so a submission that runs on and on ends the process. */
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
      case "evaluate" -> {
        List<Object> results = new ArrayList<>();
        for (var call : request.getAsJsonArray("calls")) {
          var parts = call.getAsJsonArray();
          results.add(evaluate(parts.get(0).getAsString(), parts.get(1).getAsJsonArray()));
        }
        yield Map.of("results", results);
      }
      case "forget" -> {
        forget();
        yield Map.of();
      }
      default -> {
        deadline = CLOCK.getCurrentThreadCpuTime() + NANOSECONDS_FOR_A_SUBMISSION;
        yield submit(request);
      }
    };
  }

  static Set<String> strings(JsonElement json) {
    Set<String> strings = new TreeSet<>();
    for (var item : json.getAsJsonArray()) strings.add(item.getAsString());
    return strings;
  }
}
