package com.github.lockbroker.transport;

import com.google.protobuf.ByteString;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.zip.CRC32;

/** The order in which a name's brokers are tried. All SDKs have the same, so that its contenders meet in one. */
public final class Ranking implements Comparator<Ranking.Broker> {
  /** An address in the form that is ranked. */
  record Broker(String text, int key, boolean isUnix) {
    /** The target is null while the address's name does not resolve. */
    static Broker of(Address address, SocketAddress target) {
      String text = target instanceof InetSocketAddress ip
          ? new Address(NetUtil.toAddressString(ip.getAddress()) + zone(address), ip.getPort(), null).toString()
          : address.toString();
      return new Broker(text, crc(ByteString.copyFromUtf8(text)), address.isUnix());
    }

    private static String zone(Address address) {
      int start = address.host().indexOf('%');
      return start < 0 ? "" : address.host().substring(start);
    }
  }

  private final int key;

  /** Ranks for the smallest of the names. */
  public Ranking(List<String> names) {
    key = crc(Collections.min(
        names.stream().map(ByteString::copyFromUtf8).toList(), ByteString.unsignedLexicographicalComparator()));
  }

  @Override
  public int compare(Broker a, Broker b) {
    if (a.isUnix != b.isUnix) {
      return a.isUnix ? -1 : 1;
    }
    int order = Integer.compareUnsigned(score(b), score(a));
    return order != 0 ? order : a.text.compareTo(b.text);
  }

  /** A rendezvous hash. A CRC is linear, so MurmurHash3's final mixer follows it. */
  int score(Broker broker) {
    int x = key ^ broker.key;
    x = (x ^ x >>> 16) * 0x85ebca6b;
    x = (x ^ x >>> 13) * 0xc2b2ae35;
    return x ^ x >>> 16;
  }

  private static int crc(ByteString bytes) {
    CRC32 crc = new CRC32();
    crc.update(bytes.toByteArray());
    return (int) crc.getValue();
  }
}
