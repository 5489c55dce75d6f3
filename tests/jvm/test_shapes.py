"""Shapes of Java that a test must spell in its own way, or must not trust."""

import pytest

from jvm_projects import MAVEN, class_path, missed, names, with_maven
from jvm_shops import MAIN, TEST

pytestmark = pytest.mark.slow

SHAPES = f"{MAIN}/Shapes.java"
_SHAPES = """
    package shop;

    import java.util.*;
    import java.util.function.*;

    public class Shapes {
        public interface Ledger { int balance(String name); }

        private final int size;

        public Shapes(int size) { this.size = size; }

        public class View {
            public int free(int used) { return size - used; }
        }

        public static List<String> keep(List<String> words, Predicate<String> isWanted) {
            List<String> kept = new ArrayList<>();
            for (String word : words) if (isWanted.test(word)) kept.add(word + "!");
            return kept;
        }

        public static List<String> inCredit(List<String> names, Ledger ledger) {
            return keep(names, name -> ledger.balance(name) > 0);
        }

        public static SortedSet<String> ranked(List<String> words) {
            SortedSet<String> ranked = new TreeSet<>(Comparator.reverseOrder());
            ranked.addAll(words);
            return ranked;
        }

        public static Map.Entry<String, Integer> measured(String word) { return Map.entry(word, word.length()); }

        public static boolean sampled() { return new Random().nextInt(100) < 99; }

        public static int seeded() { return new Random(7).nextInt(100); }

        public static int greet(java.net.Socket socket) throws java.io.IOException {
            socket.setSoTimeout(250);
            return socket.getPort() + 1;
        }

        public static void main(String[] args) throws Exception {
            System.out.println(new Shapes(5).new View().free(2) + " " + keep(List.of("a", "bb"), w -> w.length() > 1));
            System.out.println(inCredit(List.of("ada", "bo"), name -> name.length() - 2) + " " + seeded());
            System.out.println(ranked(List.of("a", "b")) + " " + measured("tea") + sampled());
            System.out.println(greet(new java.net.Socket()));
        }
    }
    """


def test_lambdas_inner_classes_sockets_order_and_chance(project):
    example = f"{TEST}/OtherTest.java"
    like = "package shop;\nclass OtherTest {\n  @org.junit.jupiter.api.Test\n  void one() {}\n}\n"
    with_maven(project, "junit5", "mockito").write({SHAPES: _SHAPES, example: like})
    project.testcarve("record", "--", "java", "-cp", class_path(project), "shop.Shapes")

    report = project.json("generate", "--apply", "--like", example, "--into", f"{TEST}/MineTest.java")

    text = project.read(f"{TEST}/MineTest.java")
    skipped = {
        each["symbol"].partition("::")[2]: each["reason"] for each in report["functions"] if each["status"] == "skipped"
    }
    assert list(skipped) == ["Shapes.sampled"]
    assert "MineTest.shapesSeeded" in names(report)
    assert "\n  @Test\n" in text
    assert ".new View()" in text
    assert "verify(socket).setSoTimeout(250);" in text
    breaks = (SHAPES, "reverseOrder", "naturalOrder"), (SHAPES, "(name) > 0", "(name) >= 0")
    assert missed(project, MAVEN, *breaks) == []

    project.testcarve("test")
    with project.edited(SHAPES, "size - used", "-used + size"):
        assert [test["id"].rpartition(".")[2] for test in project.json("affected")["tests"]] == ["viewFree"]
