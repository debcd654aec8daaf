package com.github.lockbroker.transport;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.grpc.Metadata;
import io.grpc.netty.GrpcSslContexts;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.List;

/** TLS settings and a bearer token, kept up to date with their files. */
public final class Credentials {
  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);

  private final boolean useTls;
  private final Path caFile;
  private final Path certFile;
  private final Path keyFile;
  private final Path tokenFile;

  private List<String> tlsSources;
  private volatile SslContext tls;
  private volatile String authorization;

  /**
   * Reads the files, of which any may be null, so that a mistake shows at the start as an
   * IllegalArgumentException. It blocks, so it is not for the loop.
   */
  public Credentials(boolean tls, Path caFile, Path certFile, Path keyFile, Path tokenFile, List<Address> addresses) {
    this.useTls = tls || caFile != null || certFile != null || keyFile != null;
    this.caFile = caFile;
    this.certFile = certFile;
    this.keyFile = keyFile;
    this.tokenFile = tokenFile;
    if ((certFile == null) != (keyFile == null)) {
      throw new IllegalArgumentException("a certificate file and a key file must be given together");
    }
    for (Address address : addresses) {
      if (tokenFile != null && !useTls && !address.isLocal()) {
        throw new IllegalArgumentException("a token is not sent in plain text to " + address + ": turn TLS on");
      }
    }
    loadTls();
    loadToken();
  }

  boolean hasFiles() {
    return caFile != null || certFile != null || tokenFile != null;
  }

  /** Reads the files again. It blocks. */
  void reload() {
    keepIfBad(this::loadToken);
    keepIfBad(this::loadTls);
  }

  /** Returns null for plain text. The object changes when the files do. */
  SslContext tls() {
    return tls;
  }

  Metadata headers() {
    Metadata headers = new Metadata();
    if (authorization != null) {
      headers.put(AUTHORIZATION, authorization);
    }
    return headers;
  }

  private static void keepIfBad(Runnable load) {
    try {
      load.run();
    } catch (IllegalArgumentException ignored) {
      // A file that is being replaced may be empty or gone: the last good one stands.
    }
  }

  private void loadToken() {
    if (tokenFile == null) {
      return;
    }
    String token = read("token", tokenFile).strip();
    if (!token.matches("[ -~]+")) {
      throw new IllegalArgumentException("token file " + tokenFile + " must hold one line of printable ASCII");
    }
    authorization = "Bearer " + token;
  }

  private void loadTls() {
    String ca = read("CA", caFile);
    String cert = read("certificate", certFile);
    String key = read("key", keyFile);
    List<String> sources = List.of(ca, cert, key);
    if (!useTls || sources.equals(tlsSources)) {
      return;
    }
    SslContextBuilder builder = GrpcSslContexts.forClient();
    try {
      if (caFile != null) {
        builder.trustManager(bytes(ca));
      }
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("CA file " + caFile + " holds no PEM certificate", e);
    }
    try {
      if (certFile != null) {
        X509Certificate[] chain =
            CertificateFactory.getInstance("X.509").generateCertificates(bytes(cert)).toArray(X509Certificate[]::new);
        if (chain.length == 0) {
          throw new IOException("there is no PEM certificate");
        }
        builder.keyManager(PrivateKeys.read(key, chain[0].getPublicKey()), chain);
      }
      tls = builder.build();
    } catch (IllegalArgumentException | GeneralSecurityException | IOException e) {
      String what = certFile == null ? "TLS" : "certificate " + certFile + " with key " + keyFile;
      throw new IllegalArgumentException(what + ": " + e.getMessage(), e);
    }
    tlsSources = sources;
  }

  private static String read(String kind, Path file) {
    try {
      return file == null ? "" : Files.readString(file, ISO_8859_1);
    } catch (IOException e) {
      throw new IllegalArgumentException(kind + " file " + file + " cannot be read: " + e, e);
    }
  }

  private static InputStream bytes(String text) {
    return new ByteArrayInputStream(text.getBytes(ISO_8859_1));
  }
}
