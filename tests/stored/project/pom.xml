<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>till</artifactId>
  <version>1</version>
</project>
