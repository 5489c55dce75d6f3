"""`generate --from-signatures`, on JavaScript and TypeScript."""

import pytest

from node_projects import missed, skipped, titles, with_packages


def test_inputs_come_from_defaults_comparisons_and_the_members_that_are_read(package):
    source = """
        function shipping(order, country = "DE") {
          if (country === "CH") return 20;
          return order.total > 100 ? 0 : 5;
        }
        class Counter {
          constructor(start = 1) {
            this.value = start;
          }
          next({ step = 2 }) {
            return (this.value += step);
          }
        }
        module.exports = { shipping, Counter };
        """

    report = package.write({"shop.js": source}).json("generate", "--apply", "--from-signatures", "shop.js")

    assert {test["confidence"] for test in report["tests"]} == {"none"}
    breaks = ("> 100", ">= 100"), ("return 20", "return 21"), ("+= step", "-= step"), ("0 : 5", "1 : 5")
    assert missed(package, ("node", "--test"), "shop.js", *breaks) == []


@pytest.mark.slow
def test_inputs_come_from_types_of_any_file(project):
    types = """
        export enum Tier { Basic, Gold }
        export interface Line { cents: number; tags: string[]; note?: string }
        export class Rate {
          constructor(readonly percent: number) {}
        }
        """
    source = """
        import { type Line, Rate, Tier } from "./types";
        export function total(lines: Line[], tier: Tier, rate: Rate, mode: "net" | "gross"): number {
          const sum = lines.reduce((all, line) => all + line.cents, 0) * (tier === Tier.Gold ? 2 : 1);
          return mode === "gross" ? sum + rate.percent : sum;
        }
        export function totalOf<T>(line: Line, other: T): T | number {
          return line.cents > 30 ? other : line.cents;
        }
        export function served(socket: WebSocket): string {
          return socket.url;
        }
        """
    with_packages(project, "vitest", "typescript", type="module").write({"types.ts": types, "bill.ts": source})
    project.write({"tsconfig.json": '{"compilerOptions": {"strict": true, "module": "preserve", "target": "es2022"}}'})

    report = project.json("generate", "--apply", "--from-signatures", "bill.ts")

    assert all(title.startswith("total") for title in titles(report))
    assert list(skipped(report)) == ["served"]
    assert "as never" not in report["diff"]
    breaks = ("? 2 : 1", "? 3 : 1"), ("sum + rate", "sum - rate"), ("all + line", "all - line"), ("> 30", ">= 30")
    assert missed(project, ("npx", "vitest", "run"), "bill.ts", *breaks) == []
