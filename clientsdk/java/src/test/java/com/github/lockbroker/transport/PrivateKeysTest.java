package com.github.lockbroker.transport;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PrivateKeysTest {
  /** The older form is the PKCS #8 one without its header. */
  @ParameterizedTest
  @CsvSource({"RSA, 1024, 26", "EC, 256, 28"})
  void readsBothForms(String algorithm, int bits, int headerLength) throws Exception {
    KeyPairGenerator generator = KeyPairGenerator.getInstance(algorithm);
    generator.initialize(bits);
    KeyPair pair = generator.generateKeyPair();
    byte[] whole = pair.getPrivate().getEncoded();
    String older = pem(algorithm + " PRIVATE KEY", Arrays.copyOfRange(whole, headerLength, whole.length));

    for (String file : List.of(pem("PRIVATE KEY", whole), older, pem("EC PARAMETERS", new byte[10]) + older)) {
      assertEquals(pair.getPrivate(), PrivateKeys.read(file, pair.getPublic()));
    }
  }

  @ParameterizedTest
  @CsvSource({"ENCRYPTED PRIVATE KEY, the key is encrypted", "CERTIFICATE, there is no PEM private key"})
  void saysWhatIsWrong(String label, String message) {
    String file = pem(label, new byte[10]);
    assertEquals(message, assertThrows(IOException.class, () -> PrivateKeys.read(file, null)).getMessage());
  }

  private static String pem(String label, byte[] body) {
    return "-----BEGIN %s-----\r\n%s\r\n-----END %1$s-----\r\n".formatted(label,
        Base64.getMimeEncoder().encodeToString(body));
  }
}
