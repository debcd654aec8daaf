package com.github.lockbroker.testing;

import com.github.lockbroker.LockClient;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Supplies {@link LockClient} and {@link DevBroker} parameters in JUnit 5 and later. Each test has a broker of its
 * own, unless its class has asked for one first, as in a BeforeAll method. Each client parameter is a new client.
 */
public final class DevBrokerExtension implements ParameterResolver, AfterEachCallback, AfterAllCallback {
  private static final ExtensionContext.Namespace NAMESPACE =
      ExtensionContext.Namespace.create(DevBrokerExtension.class);

  private record Fixture(DevBroker broker, List<LockClient> clients) {}

  /** JUnit calls this. */
  public DevBrokerExtension() {}

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    Class<?> type = parameter.getParameter().getType();
    return type == LockClient.class || type == DevBroker.class;
  }

  @Override
  public synchronized Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    Fixture fixture = context.getStore(NAMESPACE).get(Fixture.class, Fixture.class);
    if (fixture == null) {
      try {
        fixture = new Fixture(new DevBroker(), new ArrayList<>());
      } catch (IOException e) {
        throw new ParameterResolutionException(e.getMessage(), e);
      }
      context.getStore(NAMESPACE).put(Fixture.class, fixture);
    }
    if (parameter.getParameter().getType() == DevBroker.class) {
      return fixture.broker;
    }
    LockClient client = fixture.broker.client();
    fixture.clients.add(client);
    return client;
  }

  @Override
  public void afterEach(ExtensionContext context) {
    Fixture own = context.getStore(NAMESPACE).remove(Fixture.class, Fixture.class);
    if (own != null) {
      try {
        own.clients.forEach(LockClient::close);
      } finally {
        own.broker.close();
      }
    }
  }

  @Override
  public void afterAll(ExtensionContext context) {
    afterEach(context);
  }
}
