package com.github.lockbroker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExamplesTest extends BrokerFixture {
  @Test
  void job() throws Exception {
    assertLinesMatch(List.of("working with token \\d+", "busy: held by the first job", "locked with token \\d+"),
        run("examples.Job"));
  }

  @Test
  void election() throws Exception {
    assertEquals(List.of("node-a leads", "node-b leads"),
        run("examples.Election").stream().filter(line -> line.endsWith(" leads")).toList());
  }

  @Test
  void pipeline(@TempDir Path directory) throws Exception {
    String file = directory.resolve("lease").toString();
    assertEquals(List.of(), run("examples.Pipeline", "begin", file));
    assertEquals(List.of("was held: true"), run("examples.Pipeline", "end", file));
    assertEquals(List.of("reported"), run("examples.Pipeline", "report"));
    assertEquals(List.of("another host has it"), run("examples.Pipeline", "report"));
  }

  private static List<String> run(String main, String... args) throws Exception {
    Process process = startJava(main, args);
    List<String> output = process.inputReader().lines().toList();
    assertEquals(0, process.waitFor(), output::toString);
    return output;
  }
}
