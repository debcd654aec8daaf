package com.github.lockbroker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;
import org.junit.jupiter.api.Test;

class LogTest extends BrokerFixture {
  @Test
  void aBurstOfLossesIsOneQuotedLineAndACount() throws Exception {
    BlockingQueue<String> lines = new LinkedBlockingQueue<>();
    Logger logger = Logger.getLogger("com.github.lockbroker");
    Handler handler = new StreamHandler() {
      @Override
      public void publish(LogRecord line) {
        lines.add(line.getMessage());
      }
    };
    logger.addHandler(handler);
    try {
      String odd = name + "\n\"";
      List<Lease> leases = new ArrayList<>();
      for (int i = 0; i < 50; i++) {
        leases.add(client.acquire(LockRequest.of(odd).shared()));
      }
      client.revoke(odd, 0);
      leases.forEach(lease -> lease.onLost().join());
      client.close();
      leases.forEach(Lease::releaseAsync);

      // Other tests' clients may still log, and a flush may split the burst.
      int losses = 0;
      int written = 0;
      while (losses < leases.size()) {
        String line = lines.take();
        if (line.startsWith("lost locks: ")) {
          losses += Integer.parseInt(line.split(" ")[2]);
        } else if (line.contains(name)) {
          assertEquals("lock \"" + name + "\\u000a\\\"\" was lost: it was revoked", line);
          losses++;
          written++;
        }
      }
      assertTrue(written == 1 || written == 2, written + " lines");
    } finally {
      logger.removeHandler(handler);
    }
  }
}
