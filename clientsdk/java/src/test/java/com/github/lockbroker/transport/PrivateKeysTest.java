package com.github.lockbroker.transport;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.util.Arrays;
import java.util.Base64;
import org.junit.jupiter.api.Test;

class PrivateKeysTest {
  @Test
  void wrapsAnRsaKey() throws Exception {
    assertWraps("RSA", 1024, 26);
  }

  @Test
  void wrapsAnEcKey() throws Exception {
    assertWraps("EC", 256, 28);
  }

  /** The older form is the PKCS #8 one without its header. */
  private static void assertWraps(String algorithm, int bits, int headerLength) throws Exception {
    KeyPairGenerator generator = KeyPairGenerator.getInstance(algorithm);
    generator.initialize(bits);
    KeyPair pair = generator.generateKeyPair();
    byte[] whole = pair.getPrivate().getEncoded();
    byte[] inner = Arrays.copyOfRange(whole, headerLength, whole.length);

    String older = pem(algorithm + " PRIVATE KEY", Base64.getMimeEncoder().encodeToString(inner));
    String expected = pem("PRIVATE KEY", Base64.getEncoder().encodeToString(whole));
    assertEquals(expected, PrivateKeys.toPkcs8(older, pair.getPublic()));
    assertEquals(expected, PrivateKeys.toPkcs8(expected, pair.getPublic()));
  }

  private static String pem(String label, String body) {
    return "-----BEGIN " + label + "-----\n" + body + "\n-----END " + label + "-----\n";
  }
}
