package com.github.lockbroker.transport;

import java.io.IOException;
import java.io.StringReader;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.spec.PKCS8EncodedKeySpec;
import org.bouncycastle.asn1.ASN1Primitive;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x509.SubjectPublicKeyInfo;
import org.bouncycastle.util.io.pem.PemObject;
import org.bouncycastle.util.io.pem.PemReader;

/** Java reads only PKCS #8 keys, while OpenSSL and cert-manager often write the older RSA and EC forms. */
final class PrivateKeys {
  private PrivateKeys() {}

  /** Reads the first key in a PEM file. The certificate's key tells the algorithm and the curve. */
  static PrivateKey read(String pem, PublicKey certified) throws GeneralSecurityException, IOException {
    PemReader reader = new PemReader(new StringReader(pem));
    PemObject key;
    do {
      key = reader.readPemObject();
    } while (key != null && !key.getType().endsWith("PRIVATE KEY"));
    if (key == null) {
      throw new IOException("there is no PEM private key");
    }
    if (key.getType().startsWith("ENCRYPTED") || !key.getHeaders().isEmpty()) {
      throw new IOException("the key is encrypted");
    }
    byte[] pkcs8 = key.getContent();
    if (!key.getType().equals("PRIVATE KEY")) {
      var algorithm = SubjectPublicKeyInfo.getInstance(certified.getEncoded()).getAlgorithm();
      pkcs8 = new PrivateKeyInfo(algorithm, ASN1Primitive.fromByteArray(key.getContent())).getEncoded();
    }
    return KeyFactory.getInstance(certified.getAlgorithm()).generatePrivate(new PKCS8EncodedKeySpec(pkcs8));
  }
}
