package com.github.lockbroker.protocol;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

class TranscriptTest {
  @TestFactory
  Stream<DynamicTest> transcripts() throws IOException {
    return tests(Files.readString(Path.of("../testdata/transcripts.txt")));
  }

  /** A Java caller has no deadline but its wait, so a scope never says when it gives up. */
  @TestFactory
  Stream<DynamicTest> durableTranscripts() throws IOException {
    return tests(Files.readString(Path.of("../testdata/transcripts-durable.txt")).replaceAll("scope=\\d+", "scope"));
  }

  private static Stream<DynamicTest> tests(String transcripts) {
    return Stream.of(transcripts.split("\\R\\R"))
        .map(text -> text.lines().filter(line -> !line.startsWith("#")).toList())
        .filter(lines -> !lines.isEmpty())
        .map(lines -> dynamicTest(lines.get(0), () -> play(lines)));
  }

  private static void play(List<String> lines) {
    Player player = new Player();
    for (String line : lines.subList(1, lines.size())) {
      String[] sides = line.split("=>", -1);
      assertEquals(sides[1].strip(), String.join(", ", player.step(sides[0])), lines.get(0) + ":" + line);
    }
  }
}
