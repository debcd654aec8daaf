<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>com.github.lockbroker</groupId>
    <artifactId>lockbroker-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../parent</relativePath>
  </parent>
  <artifactId>lockbroker-shedlock</artifactId>
  <name>lockbroker-shedlock</name>
  <description>A ShedLock LockProvider that keeps its locks in lockbroker.</description>

  <dependencies>
    <dependency>
      <groupId>com.github.lockbroker</groupId>
      <artifactId>lockbroker</artifactId>
      <version>${project.version}</version>
    </dependency>
    <!-- The application brings its own. This is an old one, and packaging/spring has a new one. -->
    <dependency>
      <groupId>net.javacrumbs.shedlock</groupId>
      <artifactId>shedlock-core</artifactId>
      <version>5.16.0</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifestEntries>
              <Automatic-Module-Name>com.github.lockbroker.shedlock</Automatic-Module-Name>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>flatten-maven-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
