package com.github.lockbroker.protocol;

import static com.github.lockbroker.protocol.Time.MILLISECOND;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.github.lockbroker.v1.AcquireRequest;
import com.github.lockbroker.v1.AcquireResponse;
import com.github.lockbroker.v1.Downgraded;
import com.github.lockbroker.v1.Granted;
import com.github.lockbroker.v1.Lost;
import com.github.lockbroker.v1.Mode;
import com.github.lockbroker.v1.Move;
import com.github.lockbroker.v1.Policy;
import com.github.lockbroker.v1.Promise;
import com.github.lockbroker.v1.Queued;
import com.github.lockbroker.v1.Reason;
import com.github.lockbroker.v1.Released;
import com.github.lockbroker.v1.Resume;
import com.github.lockbroker.v1.Scope;
import com.google.protobuf.ByteString;
import com.google.protobuf.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Feeds a machine the inputs of the transcripts, and writes down its effects in the same language. */
final class Player implements Wire, Effects {
  Machine machine;
  private final List<String> effects = new ArrayList<>();
  private int brokers = 1;
  private boolean reached;
  private boolean scope;
  private double random;
  private int stream;
  private byte leaseId = 'A';

  List<String> step(String line) {
    List<String> words = new ArrayList<>(List.of(line.strip().split(" +")));
    long now = Long.parseLong(words.remove(0)) * MILLISECOND;
    int on = words.get(0).startsWith("#") ? Integer.parseInt(words.remove(0).substring(1)) : stream;
    String input = words.remove(0);
    effects.clear();
    switch (input) {
      case "start" -> start(now, words);
      case "wake" -> {
        assertEquals(machine.wakeAt(), now, line);
        machine.wake(now);
      }
      case "late" -> machine.wake(now);
      case "held?" -> effects.add(String.valueOf(machine.held(now)));
      case "maximum?" -> effects.add(String.valueOf(machine.isAtMaximum()));
      case "release" -> machine.release(now);
      case "exit" -> machine.exit(now);
      case "abandon" -> machine.abandon(now);
      case "downgrade" -> {
        if (!machine.downgrade(now)) {
          effects.add("refused");
        }
      }
      case "end" -> machine.ended(now, on, reason(words), words.size() > 1 ? Time.fromProto(span(words.get(1))) : 0);
      default -> machine.receive(now, on, response(input, words).build());
    }
    return List.copyOf(effects);
  }

  private void start(long now, List<String> settings) {
    AcquireRequest.Builder request = AcquireRequest.newBuilder().setName("x").setTtl(span("1000"));
    for (String setting : settings) {
      String[] pair = setting.split("=");
      switch (pair[0]) {
        case "ttl" -> request.setTtl(span(pair[1]));
        case "wait" -> request.setWait(span(pair[1]));
        case "min" -> request.setMinHold(span(pair[1]));
        case "max" -> request.setMaxHold(span(pair[1]));
        case "scope" -> scope = true;
        case "brokers" -> brokers = Integer.parseInt(pair[1]);
        case "unfair" -> request.setPolicy(Policy.POLICY_UNFAIR);
        case "reached" -> reached = true;
        case "random" -> random = Integer.parseInt(pair[1]) / 100.0;
        default -> throw new IllegalArgumentException(setting);
      }
    }
    machine = new Machine(request.build(), this, this);
    machine.start(now);
  }

  private static AcquireResponse.Builder response(String kind, List<String> args) {
    AcquireResponse.Builder response = AcquireResponse.newBuilder();
    ByteString bookmark = ByteString.EMPTY;
    if (!args.isEmpty() && args.get(args.size() - 1).startsWith("bookmark=")) {
      bookmark = ByteString.copyFromUtf8(args.remove(args.size() - 1).split("=")[1]);
    }
    boolean progressing = args.remove("progressing");
    boolean durable = args.remove("durable");
    long token = args.size() > 2 ? Long.parseLong(args.get(2)) : 7;
    return switch (kind) {
      case "queued" -> response.setQueued(
          Queued.newBuilder().setPosition(Integer.parseInt(args.get(0))).setBookmark(bookmark));
      case "granted" -> response.setGranted(Granted.newBuilder().setFencingToken(token).setPromise(promise(args))
          .setTicket(ByteString.copyFromUtf8("T")).setCanDowngrade(token == 7).setBookmark(bookmark)
          .setDurable(durable));
      case "renewed" -> response.setRenewed(promise(args).setProgressing(progressing));
      case "lost" -> response.setLost(Lost.newBuilder().setReason(reason(args)));
      case "released" -> response.setReleased(Released.getDefaultInstance());
      case "downgraded" -> response.setDowngraded(Downgraded.getDefaultInstance());
      case "move" -> response.setMove(Move.getDefaultInstance());
      case "unknown" -> response;
      default -> throw new IllegalArgumentException(kind);
    };
  }

  private static Promise.Builder promise(List<String> args) {
    Promise.Builder promise = Promise.newBuilder().setHeartbeat(Long.parseLong(args.get(0)));
    return args.size() > 1 ? promise.setValidFor(span(args.get(1))) : promise;
  }

  private static Reason reason(List<String> args) {
    return args.isEmpty() ? Reason.REASON_UNSPECIFIED : Reason.valueOf("REASON_" + args.get(0));
  }

  private static Duration span(String millis) {
    return Time.toProto(Long.parseLong(millis) * MILLISECOND);
  }

  private static long millis(Duration span) {
    return Time.fromProto(span) / MILLISECOND;
  }

  private static String suffix(Reason reason) {
    return reason == Reason.REASON_UNSPECIFIED ? "" : reason.name().replace("REASON_", " ");
  }

  @Override
  public int addresses() {
    return brokers;
  }

  @Override
  public boolean hasReachedBroker() {
    return reached;
  }

  @Override
  public byte[] newLeaseId() {
    return new byte[] {leaseId++};
  }

  @Override
  public Optional<Scope> scope() {
    return scope ? Optional.of(Scope.getDefaultInstance()) : Optional.empty();
  }

  @Override
  public double random() {
    return random;
  }

  @Override
  public void open(int number, int tried, AcquireRequest.Builder first) {
    stream = number;
    Resume resume = first.getResume();
    effects.add("open @" + tried + " " + first.getLeaseId().toStringUtf8()
        + (first.hasWait() ? " wait=" + millis(first.getWait()) : "")
        + (first.hasResume() ? " resume=" + resume.getAttempt() : "")
        + (resume.getTicket().isEmpty() ? "" : " " + resume.getTicket().toStringUtf8())
        + (resume.hasRemaining() ? "=" + millis(resume.getRemaining()) : "")
        + (first.getRelease() ? " release" : "")
        + (resume.hasHeldFor() ? " held=" + millis(resume.getHeldFor()) : "")
        + (resume.getBookmark().isEmpty() ? "" : " bookmark=" + resume.getBookmark().toStringUtf8())
        + (first.getMode() == Mode.MODE_SHARED ? " shared" : "")
        + (first.hasMinHold() ? " min=" + millis(first.getMinHold()) : "")
        + (first.hasMaxHold() ? " max=" + millis(first.getMaxHold()) : "")
        + (first.hasScope() ? " scope" : ""));
  }

  @Override
  public void send(AcquireRequest message) {
    if (message.getHeartbeat() > 0) {
      effects.add("heartbeat " + message.getHeartbeat()
          + (message.hasShortenTtl() ? " ttl=" + millis(message.getShortenTtl()) : ""));
    } else {
      effects.add(message.getRelease() ? "release" : "downgrade");
    }
  }

  @Override
  public void close(boolean silent) {
    effects.add(silent ? "close silent" : "close");
  }

  @Override
  public void queued(int position) {
    effects.add("queued " + position);
  }

  @Override
  public void granted() {
    effects.add("granted until " + machine.deadline() / MILLISECOND);
  }

  @Override
  public void extended() {
    effects.add("until " + machine.deadline() / MILLISECOND);
  }

  @Override
  public void downgraded() {
    effects.add("downgraded");
  }

  @Override
  public void lost(Reason reason) {
    effects.add("lost" + suffix(reason));
  }

  @Override
  public void overdue() {
    effects.add("overdue");
  }

  @Override
  public void done(Outcome outcome, Reason reason) {
    effects.add("done " + outcome.name().toLowerCase(Locale.ROOT) + suffix(reason));
  }
}
