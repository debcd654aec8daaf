<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars of the Curator peer. run.sh has Maven copy them. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lockbroker</groupId>
  <artifactId>curator-peer</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.curator</groupId>
      <artifactId>curator-recipes</artifactId>
      <version>5.9.0</version>
    </dependency>
  </dependencies>
</project>
