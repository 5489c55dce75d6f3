"""Real JDKs, Maven, Gradle and libraries, for projects in Java and Kotlin."""

import os
import re
import socket
from pathlib import Path

import pytest

from conda_forge import program
from stored_runs import installed

JDKS = [None, *(pytest.param(version, marks=pytest.mark.slow) for version in ("8.0.472", "21.*", "25.*"))]
KOTLIN = "2.2.21"
_LIBRARIES = {
    "assertj": "org.assertj:assertj-core:3.27.7:test",
    "coroutines": "org.jetbrains.kotlinx:kotlinx-coroutines-core-jvm:1.10.2:compile",
    "gson": "com.google.code.gson:gson:2.13.2:compile",
    "jackson": "com.fasterxml.jackson.core:jackson-databind:2.23.0:compile",
    "junit4": "junit:junit:4.13.2:test",
    "junit5": "org.junit.jupiter:junit-jupiter:5.14.5:test",
    "kotlin": f"org.jetbrains.kotlin:kotlin-stdlib:{KOTLIN}:compile",
    "lombok": "org.projectlombok:lombok:1.18.48:provided",
    "mockito": "org.mockito:mockito-core:5.24.0:test",
    "mockito4": "org.mockito:mockito-core:4.11.0:test",
    "mockito-kotlin": "org.mockito.kotlin:mockito-kotlin:6.4.0:test",
    "mockk": "io.mockk:mockk-jvm:1.14.12:test",
}
_KOTLIN_BUILD = f"""
    <sourceDirectory>src/main/kotlin</sourceDirectory><testSourceDirectory>src/test/kotlin</testSourceDirectory>
    <plugins><plugin>
      <groupId>org.jetbrains.kotlin</groupId><artifactId>kotlin-maven-plugin</artifactId><version>{KOTLIN}</version>
      <configuration><jvmTarget>17</jvmTarget></configuration>
      <executions>
        <execution><id>main</id><goals><goal>compile</goal></goals></execution>
        <execution><id>tests</id><goals><goal>test-compile</goal></goals></execution>
      </executions>
    </plugin>"""
JACOCO = """<plugin>
    <groupId>org.jacoco</groupId><artifactId>jacoco-maven-plugin</artifactId><version>0.8.16</version>
    <executions><execution><goals><goal>prepare-agent</goal></goals></execution></executions></plugin>"""
MAVEN = ("mvn", "-q", "-B", "test")
GRADLE = ("gradle", "--quiet", "test")
_FAILED = re.compile(r"Tests run: .*(Failures|Errors): [1-9]|There were failing tests")
_QUICK = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def with_maven(project, *libraries, release=17, plugins="", jdk=None):
    installed("mvn"), installed("javac")
    form = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version><scope>{}</scope>"
    listed = "".join(f"<dependency>{form.format(*_LIBRARIES[name].split(':'))}</dependency>" for name in libraries)
    pom = f"""
        <project>
          <modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>app</artifactId><version>1</version>
          <properties>
            <maven.compiler.source>{release}</maven.compiler.source>
            <maven.compiler.target>{release}</maven.compiler.target>
            <kotlin.compiler.daemon>false</kotlin.compiler.daemon>
            <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
          </properties>
          <dependencies>{listed}</dependencies>
          <build>{_KOTLIN_BUILD if "kotlin" in libraries else "<plugins>"}{plugins}
            <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.14.0</version></plugin>
            <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.3</version></plugin>
          </plugins></build>
        </project>
        """
    return with_jdk(project, jdk).write({"pom.xml": pom, ".gitignore": "target\n"})


def with_jdk(project, version=None):
    """None is the JDK of this machine. It can read the project's path only in a locale that has its letters."""
    project.variables |= {"MAVEN_OPTS": f"{_QUICK} {os.environ.get('MAVEN_OPTS', '')}", "LC_ALL": "C.UTF-8"}
    if version:
        home = (program("openjdk", version) / "bin" / "javac").resolve().parents[1]
        trusted = Path(installed("javac")).resolve().parents[1] / "lib" / "security" / "cacerts"
        project.variables["MAVEN_OPTS"] += f" -Djavax.net.ssl.trustStore={trusted}"
        project.variables |= {"JAVA_HOME": str(home), "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    return project


def with_gradle(project, files):
    """No daemon outlives a command."""
    home, folder = Path(installed("javac")).resolve().parents[1], program("gradle", "8.11.1") / "bin"
    path = os.pathsep.join([str(home / "bin"), os.environ["PATH"], str(folder)])
    with_jdk(project).variables |= {"JAVA_HOME": str(home), "PATH": path}
    properties = f"org.gradle.daemon=false\norg.gradle.jvmargs=-Xmx1g {_QUICK}\n"
    properties += "kotlin.compiler.execution.strategy=in-process\n"
    return project.write({"gradle.properties": properties, ".gitignore": "build\n.gradle\n.kotlin\n", **files})


def class_path(project, phase="compile"):
    """Compiles the project with Maven."""
    listing = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
    project.run("mvn", "-q", "-B", phase, listing, "-Dmdep.outputFile=target/path")
    return os.pathsep.join(filter(None, ["target/classes", project.read("target/path")]))


def driver(project, statements, path=None, package="shop"):
    """Compiles a program that lies outside the project, and gives the command that runs it."""
    path = path or class_path(project)
    imports = "".join(f"import {each}.*;" for each in (package, "java.util", "java.time", "java.math"))
    text = f"{imports} public class Run {{ public static void main(String[] a) throws Exception {{ {statements} }} }}"
    project.write({"../outside/Run.java": text})
    project.run("javac", "-proc:none", "-encoding", "UTF-8", "-cp", path, "-d", "../outside", "../outside/Run.java")
    return "java", "-cp", f"{path}{os.pathsep}../outside", "Run"


def carve(project, statements, *options, path=None):
    project.testcarve("record", "--", *driver(project, statements, path))
    return project.json("generate", "--apply", *options)


def missed(project, command, *breaks):
    """Those of the (path, old, new) edits under which no test fails. Each must compile."""
    project.run(*command, TZ="Pacific/Auckland")
    left = []
    for path, old, new in breaks:
        with project.edited(path, old, new):
            done = project.run(*command, status=None)
        left += [(old, new)] * (not _FAILED.search(done.stdout + done.stderr))
    return left


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def names(report):
    return [test["id"].partition("::")[2] for test in report["tests"]]
