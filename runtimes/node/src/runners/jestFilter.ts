// Given to Jest as its `filter`, which decides what files it loads.
import { session } from "../suite/session";

module.exports = (files: string[]) => {
  const spared = new Set(session().run.spared);
  const wanted = files.filter((file) => !spared.has(session().pathOf(file)));
  // Jest 30 looks for paths here, and earlier ones for objects.
  return { filtered: [...wanted, ...wanted.map((test) => ({ test }))] };
};
