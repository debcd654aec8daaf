package com.github.lockbroker.transport;

import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A broker's address as configured: a host and port, or else the path of a Unix socket. */
public record Address(String host, int port, String path) {
  private static final String HINT = "write host:port or unix:///path";
  private static final Pattern UNIX = Pattern.compile("(?is)unix:(?!\\d+$)(?://)?(.*)");
  private static final Pattern TCP = Pattern.compile("(?:\\[([^\\]]*)\\]|([^:\\[\\]]*)):([^:]+)");
  /** The JDK's limit on Linux, which is one below the system's. */
  private static final int MAX_SOCKET_PATH = 106;

  /** Reads a comma-separated list, skipping empty entries and repeats, or throws IllegalArgumentException. */
  public static List<Address> parseList(String text) {
    List<Address> list =
        Arrays.stream(text.split(",")).map(String::strip).filter(entry -> !entry.isEmpty())
            .map(Address::parse).distinct().toList();
    if (list.isEmpty()) {
      throw new IllegalArgumentException("no address given: " + HINT);
    }
    return list;
  }

  /** Says whether this is a Unix socket. */
  public boolean isUnix() {
    return path != null;
  }

  /** Says whether traffic stays on this machine. It looks no name up. */
  boolean isLocal() {
    if (isUnix() || host.equals("localhost")) {
      return true;
    }
    InetAddress ip = ip();
    return ip != null && ip.isLoopbackAddress();
  }

  /** Returns the host if it is an IP address, and null if it is a name. */
  InetAddress ip() {
    return NetUtil.createInetAddressFromIpAddressString(host);
  }

  /** A record's own would keep this class loader alive on Java 17. */
  @Override
  public boolean equals(Object other) {
    return other instanceof Address && toString().equals(other.toString());
  }

  @Override
  public int hashCode() {
    return toString().hashCode();
  }

  @Override
  public String toString() {
    if (isUnix()) {
      return "unix://" + path;
    }
    return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
  }

  private static Address parse(String text) {
    Matcher unix = UNIX.matcher(text);
    if (unix.matches()) {
      String path = unix.group(1);
      require(path.startsWith("/"), text, "the socket's path must be absolute, as in unix:///run/lockbroker.sock");
      require(!path.endsWith("/"), text, "the socket's path names a directory");
      require(path.chars().noneMatch(Character::isISOControl), text, "the socket's path has a control character");
      int bytes = path.getBytes(StandardCharsets.UTF_8).length;
      require(bytes <= MAX_SOCKET_PATH, text,
          "the socket's path has " + bytes + " bytes, and the limit is " + MAX_SOCKET_PATH);
      return new Address(null, 0, path);
    }
    require(!text.contains("://"), text,
        "the scheme \"" + text.split("://", 2)[0] + "\" is not supported; " + HINT);
    require(!text.startsWith("/"), text, "a socket is written as unix:///path");
    require(text.startsWith("[") || text.indexOf(':') == text.lastIndexOf(':'), text,
        "it has too many colons; an IPv6 host needs brackets, as in [::1]:5625");
    Matcher tcp = TCP.matcher(text);
    require(tcp.matches(), text, "the port is missing; write host:port");
    String host = tcp.group(1) != null ? tcp.group(1) : tcp.group(2);
    require(!host.isEmpty(), text, "the host is missing; write host:port");
    int port = tcp.group(3).matches("\\d{1,9}") ? Integer.parseInt(tcp.group(3)) : 0;
    require(port >= 1 && port <= 65535, text, "the port must be a number from 1 to 65535");
    if (NetUtil.isValidIpV6Address(host)) {
      return new Address(host, port, null);
    }
    require(host.matches("[\\w.-]+"), text, "the host is neither a host name nor an IP address");
    return new Address(host.toLowerCase(Locale.ROOT), port, null);
  }

  private static void require(boolean ok, String text, String otherwise) {
    if (!ok) {
      throw new IllegalArgumentException("address \"" + text + "\": " + otherwise);
    }
  }
}
