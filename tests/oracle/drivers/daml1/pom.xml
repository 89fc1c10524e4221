<project xmlns="http://maven.apache.org/POM/4.0.0">
  <!-- Only names the official engine's jars. jvm.py copies them to a cache and runs javac. -->
  <modelVersion>4.0.0</modelVersion>
  <groupId>damlsec</groupId>
  <artifactId>oracle</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>com.daml</groupId>
      <artifactId>daml-lf-engine_2.13</artifactId>
      <version>1.13.1</version>
    </dependency>
    <dependency>
      <groupId>com.daml</groupId>
      <artifactId>daml-lf-archive-reader_2.13</artifactId>
      <version>1.13.1</version>
    </dependency>
    <dependency>
      <groupId>com.google.code.gson</groupId>
      <artifactId>gson</artifactId>
      <version>2.10.1</version>
    </dependency>
  </dependencies>
</project>
