package jobs;

import com.github.lockbroker.LockClient;
import com.github.lockbroker.shedlock.LockbrokerLockProvider;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import net.javacrumbs.shedlock.core.LockExtender;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.spring.annotation.EnableSchedulerLock;
import net.javacrumbs.shedlock.spring.annotation.SchedulerLock;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** Scheduled jobs, for several instances at once. Each does its work only while a file has its name. */
@SpringBootApplication
@EnableScheduling
@EnableSchedulerLock(defaultLockAtMostFor = "10m")
public class Jobs {
  /** Uses the brokers at LOCKBROKER_ADDR. */
  public static void main(String[] args) {
    SpringApplication.run(Jobs.class, args);
    say("ready");
  }

  @Bean
  LockProvider lockProvider() {
    return new LockbrokerLockProvider(LockClient.create(), "billing/");
  }

  /** Ends at once. */
  @Scheduled(fixedDelay = 100)
  @SchedulerLock(name = "report", lockAtLeastFor = "1s")
  public void report() {
    if (Files.exists(Path.of("report"))) {
      say("reported");
    }
  }

  /** Extends its lock and dies under it, the first time. */
  @Scheduled(fixedDelay = 100)
  @SchedulerLock(name = "crash", lockAtMostFor = "4s")
  public void crash() {
    if (Path.of("crash").toFile().renameTo(Path.of("recover").toFile())) {
      say("extending");
      LockExtender.extendActiveLock(Duration.ofSeconds(7), Duration.ZERO);
      Runtime.getRuntime().halt(1);
    } else if (Path.of("recover").toFile().delete()) {
      say("recovered");
    }
  }

  private static void say(String word) {
    System.out.println(word + " " + System.currentTimeMillis());
  }
}
