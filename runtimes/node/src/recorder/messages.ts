// Listens to an HTTP message as it passes, without reading from it.

const LARGEST_BODY = 100_000;

export class Body {
  private readonly chunks: Buffer[] = [];
  private size = 0;

  add(chunk: unknown, encoding: unknown): void {
    if (this.size > LARGEST_BODY || !(typeof chunk === "string" || chunk instanceof Uint8Array)) return;
    const named = typeof encoding === "string" ? (encoding as BufferEncoding) : undefined;
    this.chunks.push(typeof chunk === "string" ? Buffer.from(chunk, named) : Buffer.from(chunk));
    this.size += this.chunks.at(-1)!.length;
  }

  get whole(): Buffer | undefined {
    return this.size > LARGEST_BODY ? undefined : Buffer.concat(this.chunks);
  }
}

/** On the object itself, as a framework may give it another prototype. */
export function before(owner: object, name: string, look: (...args: unknown[]) => void): void {
  const value = function (this: unknown, ...args: unknown[]) {
    look(...args);
    return Reflect.apply(Object.getPrototypeOf(owner)[name], this, args);
  };
  Object.defineProperty(owner, name, { value, writable: true, configurable: true });
}
