package com.github.lockbroker.protocol;

import static com.github.lockbroker.protocol.Time.MILLISECOND;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** The rules that keep a lock safe must hold whatever a broker says, in any order. */
class RandomInputTest {
  @Test
  void rulesHoldForAnyInput() {
    for (int seed = 0; seed < 3000; seed++) {
      new Run(seed).play();
    }
  }

  private static final class Run {
    private final int seed;
    private final SplittableRandom random;
    private final Player player = new Player();
    private final boolean durable;
    private long ttl;
    private long now;
    private long lastSend;
    private int heartbeat;
    private String leaseId = "";
    private String releasedId;
    private boolean open;
    private boolean granted;
    private boolean lost;
    private boolean released;
    private boolean done;

    Run(int seed) {
      this.seed = seed;
      random = new SplittableRandom(seed);
      ttl = Long.parseLong(pick("1000", "5000", "40000"));
      durable = random.nextBoolean();
    }

    void play() {
      player.step("0 start " + pick("brokers=1 ", "brokers=3 ") + pick("", "wait=0", "wait=700")
          + pick("", " unfair") + pick("", " reached") + pick("", "", " max=2000") + " ttl=" + ttl)
          .forEach(this::see);
      Machine machine = player.machine;
      for (int step = 0; !done; step++) {
        now += random.nextInt(3) * random.nextInt(150);
        String input = randomInput();
        if (step == 60 && !granted) {
          input = "release";
        } else if (step >= 60) { // With no broker, all but a waiter must end.
          input = "late";
          now = Math.max(now, machine.wakeAt() / MILLISECOND + 1);
        }
        boolean wasHeld = machine.held(now * MILLISECOND);
        boolean hadEnded = granted && !wasHeld;
        released |= input.equals("release");
        List<String> effects = player.step(now + " " + input);
        effects.stream().filter(effect -> !effect.equals("refused")).forEach(this::see);

        boolean held = machine.held(now * MILLISECOND);
        require(!held || !hadEnded, "a hold came back");
        require(!held || granted && !lost && !released, "it is held against what the caller knows");
        require(!wasHeld || held || lost || released, "a loss was not reported");
        require(!held || machine.deadline() <= (lastSend + ttl) * MILLISECOND, "the deadline is beyond ttl");
        require(!input.equals("late") || machine.wakeAt() > now * MILLISECOND, "it asks to be woken in the past");
        require(done || machine.wakeAt() != Time.NEVER, "it sleeps for ever");
        require(step < 1000, "it never ends");
      }
    }

    private String randomInput() {
      String promise = Math.max(heartbeat - random.nextInt(2), 0) + pick(" 40000", " 5000", " 1000", " 300", " 0");
      String why = pick("", "", "NO_ZOOKEEPER", "LEASE_EXPIRED", "ZNODE_DELETED", "REVOKED", "BUSY", "LIMIT_EXCEEDED",
          "LIMIT_EXCEEDED 200", "HOLDER_UNREACHABLE", "INVALID_REQUEST");
      return pick("late", "late", "late", "queued 1", "granted " + promise + (durable ? " durable" : ""),
          "renewed " + promise, "renewed " + promise + pick("", " progressing"),
          pick("end " + why, "lost " + why, "move", "released", "downgraded", "downgrade", "release",
              "exit", "abandon"));
    }

    private void see(String effect) {
      require(!done, "an effect after done");
      String[] words = effect.split(" ");
      switch (words[0]) {
        case "open" -> opened(words[2], effect);
        case "heartbeat", "release", "downgrade" -> sent(words);
        case "close" -> {
          require(open, "a stream is closed twice");
          open = false;
        }
        case "granted" -> {
          require(!granted && !released, "a second or unwanted grant");
          granted = true;
        }
        case "lost" -> {
          require(granted && !lost, "a loss of nothing");
          lost = true;
        }
        case "done" -> {
          require(!open, "a stream is left open");
          require(!lost || words[1].equals("lost"), "a loss is forgotten");
          require(!words[1].equals("released") || leaseId.equals(releasedId) || !granted, "released without a release");
          done = true;
        }
        default -> { }
      }
    }

    private void opened(String id, String effect) {
      require(!open, "two streams at once");
      if (durable && id.equals(leaseId) && effect.contains(" release")) {
        noteRelease();
      }
      require(id.equals(releasedId) == effect.contains(" release"), "a resume after release, or a repeat of none");
      require(id.equals(leaseId) == effect.contains("resume="), "resume does not match the lease id");
      require(!granted || effect.contains(" T"), "the lock is asked for again");
      require(!lost || released, "a lost lock is resumed");
      open = true;
      leaseId = id;
      heartbeat = 0;
      lastSend = now;
    }

    private void sent(String[] words) {
      require(open && !leaseId.equals(releasedId), "a message after release, or on no stream");
      if (words[0].equals("release")) {
        noteRelease();
      } else if (words[0].equals("heartbeat")) {
        require(Integer.parseInt(words[1]) == ++heartbeat, "heartbeats are misnumbered");
        ttl = words.length > 2 ? Long.parseLong(words[2].split("=")[1]) : ttl;
        lastSend = now;
      }
    }

    private void noteRelease() {
      require(!granted || released, "the caller's lock is released behind its back");
      releasedId = leaseId;
    }

    private String pick(String... choices) {
      return choices[random.nextInt(choices.length)];
    }

    private void require(boolean ok, String otherwise) {
      assertTrue(ok, () -> "seed " + seed + ", at " + now + " ms: " + otherwise);
    }
  }
}
