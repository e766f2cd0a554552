/** A map that forgets its oldest entries, so that a long-lived process does not grow. */
export class BoundedMap<Value> extends Map<string, Value> {
  constructor(private readonly capacity: number) {
    super();
  }

  override set(key: string, value: Value): this {
    this.delete(key);
    const [oldest] = this.keys();
    if (oldest !== undefined && this.size >= this.capacity) this.delete(oldest);
    return super.set(key, value);
  }
}
