package service;

import com.github.lockbroker.Lease;
import com.github.lockbroker.LockClient;
import com.github.lockbroker.v1.Contender;
import com.google.protobuf.Timestamp;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthGrpc;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

/** Takes a lock, and under it uses its own gRPC and protobuf. */
@SpringBootApplication(proxyBeanMethods = false)
public class Service {
  /** Uses the broker at LOCKBROKER_ADDR. */
  public static void main(String[] args) {
    SpringApplication.run(Service.class, args);
  }

  @Bean
  LockClient locks() {
    return LockClient.create();
  }

  @Bean
  ApplicationRunner job(LockClient locks) {
    return arguments -> {
      ManagedChannel own =
          Grpc.newChannelBuilder(System.getenv("LOCKBROKER_ADDR"), InsecureChannelCredentials.create()).build();
      try (Lease lease = locks.acquire("service")) {
        var health = HealthGrpc.newBlockingStub(own).check(HealthCheckRequest.getDefaultInstance());
        Contender holder = locks.inspect(lease.name()).getHolders(0);
        Timestamp since = Timestamp.parseFrom(holder.getSince().toByteArray());
        System.out.println(health.getStatus() + ", and locked since " + since.getSeconds());
      } finally {
        own.shutdownNow();
      }
    };
  }
}
