package com.github.lockbroker.transport;

import static com.github.lockbroker.transport.SharedData.cases;
import static com.github.lockbroker.transport.SharedData.text;
import static com.github.lockbroker.transport.SharedData.texts;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

class AddressTest {
  private static final String FILE = "addresses.json";

  @TestFactory
  Stream<DynamicTest> one() throws IOException {
    return cases(FILE, "one", each -> {
      Address address = Address.parseList(text(each, "text")).get(0);
      assertEquals(text(each, "clean"), address.toString(), each::toString);
      assertEquals(each.get("local").getAsBoolean(), address.isLocal(), each::toString);
    });
  }

  @TestFactory
  Stream<DynamicTest> lists() throws IOException {
    return cases(FILE, "lists", each -> assertEquals(
        texts(each, "clean"), Address.parseList(text(each, "text")).stream().map(Address::toString).toList()));
  }

  @TestFactory
  Stream<DynamicTest> errors() throws IOException {
    return cases(FILE, "errors", each -> {
      Exception e = assertThrows(
          IllegalArgumentException.class, () -> Address.parseList(text(each, "text")), each::toString);
      String message = text(each, "message").replace("limit is 107", "limit is 106"); // The JDK's is lower.
      assertTrue(e.getMessage().contains(message), each + ": " + e.getMessage());
    });
  }
}
