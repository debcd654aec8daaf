<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars of a ZooKeeper server. scripts/zookeeper.sh has Maven copy them. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lockbroker</groupId>
  <artifactId>zookeeper-server</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <properties>
    <zookeeper>3.9.6</zookeeper>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.apache.zookeeper</groupId>
      <artifactId>zookeeper</artifactId>
      <version>${zookeeper}</version>
    </dependency>
    <!-- The server needs these, which ZooKeeper's own pom leaves to the user. -->
    <dependency>
      <groupId>io.dropwizard.metrics</groupId>
      <artifactId>metrics-core</artifactId>
      <version>4.1.12.1</version>
    </dependency>
    <dependency>
      <groupId>org.xerial.snappy</groupId>
      <artifactId>snappy-java</artifactId>
      <version>1.1.10.5</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.13</version>
    </dependency>
  </dependencies>
</project>
