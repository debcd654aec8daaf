package com.github.lockbroker.transport;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.grpc.Metadata;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CredentialsTest {
  @Test
  void aRotatedTokenIsPickedUp(@TempDir Path directory) throws Exception {
    Path file = Files.writeString(directory.resolve("token"), "old\r\n");
    Credentials credentials = new Credentials(false, null, null, null, file, List.of());
    Loop loop = new Loop();
    try {
      credentials.keepFresh(loop);
      assertEquals("Bearer old", authorization(credentials));
      Files.writeString(file, "new\n");
      while (authorization(credentials).equals("Bearer old")) {
        Thread.sleep(10);
      }
      assertEquals("Bearer new", authorization(credentials));
    } finally {
      loop.stop();
    }
  }

  private static String authorization(Credentials credentials) {
    return credentials.headers().get(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER));
  }
}
