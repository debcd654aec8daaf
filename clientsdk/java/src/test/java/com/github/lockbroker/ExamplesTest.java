package com.github.lockbroker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;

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
    assertEquals(List.of("node-a leads", "node-b leads"),
        run("examples.Election").stream().filter(line -> line.endsWith(" leads")).toList());
  }

  private static List<String> run(String main) throws Exception {
    Process process = startJava(main);
    List<String> output = process.inputReader().lines().toList();
    assertEquals(0, process.waitFor(), output::toString);
    return output;
  }
}
