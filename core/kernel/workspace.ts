import compiled from "#wasm";

type Kernels = { memory: WebAssembly.Memory } & Record<
  | "heapBase"
  | "batchMargins"
  | "scoreBatch"
  | "rank"
  | "firstCertified"
  | "trace"
  | "kthLargest"
  | "weightedTheta"
  | "ksStatistic",
  (...addressesAndNumbers: number[]) => number
>;

const PAGE_BYTES = 65_536;
// The kernels read in pairs, so an odd-length array at the very end is overrun by one double.
const SLACK = 2;

/**
 * One instance of the WASM module and its memory. A "place" is an index into `doubles`; the kernels take byte
 * addresses. Never await between writing the inputs and reading the results. Run a gate's code in between only if the
 * workspace came from `borrowWorkspace`.
 */
export class Workspace {
  readonly kernels = new WebAssembly.Instance(compiled).exports as unknown as Kernels;
  doubles = new Float64Array(this.kernels.memory.buffer);
  words = new Uint32Array(this.kernels.memory.buffer);
  private readonly base = this.kernels.heapBase() / 8;
  private end = this.base;

  clear(): this {
    this.end = this.base;
    return this;
  }

  /** Allocates `count` doubles, and returns their place. */
  allocate(count: number): number {
    const place = this.end;
    this.end += count;
    this.growTo(this.end);
    return place;
  }

  /** Grows memory to at least `end` doubles, and returns the capacity. Growing replaces `doubles` and `words`. */
  growTo(end: number): number {
    const missing = end + SLACK - this.doubles.length;
    if (missing > 0) {
      const { memory } = this.kernels;
      memory.grow(Math.ceil((missing * 8) / PAGE_BYTES));
      this.doubles = new Float64Array(memory.buffer);
      this.words = new Uint32Array(memory.buffer);
    }
    return this.doubles.length - SLACK;
  }

  put(values: ArrayLike<number>): number {
    const place = this.allocate(values.length);
    this.doubles.set(values, place);
    return place;
  }

  read(place: number, count: number): number[] {
    const values = new Array<number>(count);
    for (let index = 0; index < count; index++) values[index] = this.doubles[place + index] as number;
    return values;
  }

  /** Reads the first word of each double. It is separate from `read` so that V8 keeps the results as small integers. */
  readIntegers(place: number, count: number): number[] {
    const values = new Array<number>(count);
    for (let index = 0; index < count; index++) values[index] = this.words[2 * (place + index)] as number;
    return values;
  }
}

const idle: Workspace[] = [];
const LARGEST_SHARED_JOB = 2 ** 21;

/** The shared workspace, cleared. WASM memory never shrinks, so a very large job gets a temporary workspace instead. */
export function workspace(doubles = 0): Workspace {
  if (doubles > LARGEST_SHARED_JOB) return new Workspace();
  idle[0] ??= new Workspace();
  return idle[0].clear();
}

/** A cleared workspace for exclusive use until it is returned, even if a gate's code starts another job meanwhile. */
export function borrowWorkspace(): Workspace {
  return (idle.pop() ?? new Workspace()).clear();
}

export function returnWorkspace(space: Workspace): void {
  idle.push(space);
}
