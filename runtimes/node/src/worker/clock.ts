// The wall clock, which a worker shifts and a test may stop.

const Real = Date;
let stopped: number | undefined;

export function shiftClock(milliseconds: number): void {
  const real = Real.now;
  Real.now = () => stopped ?? real() + milliseconds;
  globalThis.Date = new Proxy(Real, {
    construct: (target, args, made) => Reflect.construct(target, args.length ? args : [Real.now()], made),
    apply: () => new Real(Real.now()).toString(),
  });
}

/** Without a moment, it runs again. */
export function stopClock(moment?: number | Date): void {
  stopped = moment === undefined ? undefined : Number(moment);
}
