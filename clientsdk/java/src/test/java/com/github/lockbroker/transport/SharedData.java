package com.github.lockbroker.transport;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;

/** Reads the cases that all SDKs share. */
final class SharedData {
  private SharedData() {}

  static Stream<DynamicTest> cases(String file, String key, Consumer<JsonObject> check) throws IOException {
    JsonObject all = JsonParser.parseString(Files.readString(Path.of("../testdata", file))).getAsJsonObject();
    return all.getAsJsonArray(key).asList().stream()
        .map(each -> DynamicTest.dynamicTest(each.toString(), () -> check.accept(each.getAsJsonObject())));
  }

  static String text(JsonObject each, String field) {
    return each.get(field).getAsString();
  }

  static List<String> texts(JsonObject each, String field) {
    return each.getAsJsonArray(field).asList().stream().map(JsonElement::getAsString).toList();
  }
}
