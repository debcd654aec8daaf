<?xml version="1.0" encoding="UTF-8"?>
<!-- Holds the Java that is outside the SDK to the SDK's style. mk/bench.mk compiles it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lockbroker</groupId>
  <artifactId>bench-worker</artifactId>
  <version>0</version>
  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>
  <build>
    <directory>../../../.cache/workers/checkstyle</directory>
    <plugins>
      <plugin>
        <artifactId>maven-checkstyle-plugin</artifactId>
        <version>3.6.0</version>
        <dependencies>
          <dependency>
            <groupId>com.puppycrawl.tools</groupId>
            <artifactId>checkstyle</artifactId>
            <version>12.3.1</version>
          </dependency>
        </dependencies>
        <configuration>
          <configLocation>${project.basedir}/../../../clientsdk/java/checkstyle.xml</configLocation>
          <sourceDirectories>
            <directory>${project.basedir}</directory>
            <directory>${project.basedir}/../../../test/interop/peers</directory>
          </sourceDirectories>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
