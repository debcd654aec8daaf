package com.github.lockbroker.transport;

import static com.github.lockbroker.transport.SharedData.cases;
import static com.github.lockbroker.transport.SharedData.text;
import static com.github.lockbroker.transport.SharedData.texts;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

class RankingTest {
  private static final String FILE = "ranking.json";

  @TestFactory
  Stream<DynamicTest> scores() throws IOException {
    return cases(FILE, "scores", each -> assertEquals(each.get("score").getAsLong(),
        Integer.toUnsignedLong(new Ranking(List.of(text(each, "name"))).score(broker(text(each, "broker"))))));
  }

  @TestFactory
  Stream<DynamicTest> rankings() throws IOException {
    return cases(FILE, "rankings", each -> {
      List<String> given = new ArrayList<>(texts(each, "ranked"));
      Collections.reverse(given);
      given.sort(Comparator.comparing(RankingTest::broker, new Ranking(texts(each, "names"))));
      assertEquals(texts(each, "ranked"), given);
    });
  }

  @TestFactory
  Stream<DynamicTest> resolved() throws IOException {
    return cases(FILE, "resolved", each -> assertEquals(text(each, "broker"),
        broker(new Address(text(each, "ip"), each.get("port").getAsInt(), null).toString()).text()));
  }

  private static Ranking.Broker broker(String text) {
    Address address = Address.parseList(text).get(0);
    return Ranking.Broker.of(address, address.isUnix() ? null : new InetSocketAddress(address.ip(), address.port()));
  }
}
