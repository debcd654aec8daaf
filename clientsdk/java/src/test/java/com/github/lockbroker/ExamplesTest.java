package com.github.lockbroker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class ExamplesTest extends BrokerFixture {
  @Test
  void job() throws Exception {
    assertLinesMatch(List.of("working with token \\d+", "busy: held by the first job", "locked with token \\d+"),
        run("examples.Job"));
  }

  @Test
  void election() throws Exception {
    assertEquals(List.of("node-a leads", "node-b leads"), run("examples.Election"));
  }

  private static List<String> run(String main) throws Exception {
    ProcessBuilder command = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path"), main).redirectErrorStream(true);
    command.environment().keySet().removeIf(variable -> variable.startsWith("LOCKBROKER_"));
    command.environment().put("LOCKBROKER_ADDR", broker.address());
    Process process = command.start();
    List<String> output = process.inputReader().lines().toList();
    assertEquals(0, process.waitFor(), output::toString);
    return output;
  }
}
