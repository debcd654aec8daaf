package com.github.lockbroker.transport;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.grpc.Metadata;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CredentialsTest {
  @Test
  void aRotatedTokenIsPickedUpAtAStartAndLater(@TempDir Path directory) throws Exception {
    Path file = Files.writeString(directory.resolve("token"), "old\r\n");
    Credentials credentials = new Credentials(false, null, null, null, file, List.of());
    Loop loop = new Loop(new Clock(), new Workers());
    Brokers brokers = new Brokers(loop, Address.parseList("unix:///none"), credentials, null, null);
    assertEquals("Bearer old", authorization(credentials));
    loop.start();
    try {
      Files.writeString(file, "new\n");
      CompletableFuture<String> first = new CompletableFuture<>();
      loop.post(() -> {
        brokers.start();
        brokers.whenStarted(() -> first.complete(authorization(credentials)));
      });
      assertEquals("Bearer new", first.get());

      Files.writeString(file, "newer\n");
      while (!authorization(credentials).equals("Bearer newer")) {
        loop.post(brokers::tick);
        Thread.sleep(10);
      }
    } finally {
      loop.stop();
    }
  }

  private static String authorization(Credentials credentials) {
    return credentials.headers().get(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER));
  }
}
