package com.github.lockbroker.transport;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class AddressTest {
  @Test
  void readsListsAsPeopleTypeThem() {
    assertEquals("[a.example:1, [::1]:2, unix:///run/a b.sock, unix:///x, unix:80]",
        Address.parseList(" A.Example:01 , [::1]:2,,UNIX:///run/a b.sock,a.example:1, unix:/x,unix:80\r\n").toString());
  }

  @Test
  void saysWhatIsWrong() {
    Map.of(" , ", "no address", "host", "port is missing", ":1", "host is missing", "h:0", "1 to 65535",
        "::1:5625", "brackets", "http://h:1", "scheme", "/run/x", "unix:///path", "unix://x", "absolute",
        "unix:///" + "x".repeat(200), "201 bytes", "a b:1", "neither a name").forEach((text, expected) -> {
          String message = assertThrows(IllegalArgumentException.class, () -> Address.parseList(text)).getMessage();
          assertTrue(message.contains(expected), message);
        });
  }

  @Test
  void knowsWhatIsLocal() {
    assertEquals(List.of(true, true, true, true, false, false),
        Address.parseList("unix:///x,LocalHost:1,127.0.0.9:1,[::1]:1,192.0.2.1:1,localhost.example:1")
            .stream().map(Address::isLocal).toList());
  }
}
