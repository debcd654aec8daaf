package com.github.lockbroker.transport;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.security.AlgorithmParameters;
import java.security.GeneralSecurityException;
import java.security.PublicKey;
import java.security.interfaces.ECPublicKey;
import java.util.Base64;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Java reads only PKCS #8 keys, while OpenSSL and cert-manager often write the older RSA and EC forms. */
final class PrivateKeys {
  private static final Pattern OLDER_FORM =
      Pattern.compile("-----BEGIN (?:RSA|EC) PRIVATE KEY-----([A-Za-z0-9+/=\\s]+)-----END");
  private static final int SEQUENCE = 0x30;
  private static final int OCTET_STRING = 0x04;
  private static final byte[] VERSION = HexFormat.of().parseHex("020100");
  private static final byte[] RSA = HexFormat.of().parseHex("06092a864886f70d0101010500");
  private static final byte[] EC = HexFormat.of().parseHex("06072a8648ce3d0201");

  private PrivateKeys() {}

  /** Returns a PEM key as PKCS #8. The certificate's key tells the algorithm and the curve. */
  static String toPkcs8(String pem, PublicKey certified) throws GeneralSecurityException, IOException {
    Matcher older = OLDER_FORM.matcher(pem);
    if (!older.find()) {
      return pem;
    }
    byte[] algorithm = der(SEQUENCE, RSA);
    if (certified instanceof ECPublicKey ec) {
      AlgorithmParameters curve = AlgorithmParameters.getInstance("EC");
      curve.init(ec.getParams());
      algorithm = der(SEQUENCE, EC, curve.getEncoded());
    }
    byte[] key = der(SEQUENCE, VERSION, algorithm, der(OCTET_STRING, Base64.getMimeDecoder().decode(older.group(1))));
    return "-----BEGIN PRIVATE KEY-----\n" + Base64.getEncoder().encodeToString(key) + "\n-----END PRIVATE KEY-----\n";
  }

  private static byte[] der(int tag, byte[]... parts) {
    ByteArrayOutputStream content = new ByteArrayOutputStream();
    for (byte[] part : parts) {
      content.writeBytes(part);
    }
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(tag);
    if (content.size() > 0xff) {
      out.write(0x82);
      out.write(content.size() >> 8);
    } else if (content.size() > 0x7f) {
      out.write(0x81);
    }
    out.write(content.size());
    out.writeBytes(content.toByteArray());
    return out.toByteArray();
  }
}
