import { isRecent } from "../time.ts";

/** A Durable Object's SQLite database, at its newest schema. */
export class Database {
  /** A migration's number is its position, so the list is only ever appended to. */
  constructor(
    private readonly storage: DurableObjectStorage,
    migrations: readonly string[],
    versionKey = "schema",
  ) {
    const applied = this.get<number>(versionKey) ?? 0;
    if (applied > migrations.length) {
      throw new Error(
        `the stored schema is at version ${applied}, and this code knows only ${migrations.length}. Deploy the newer margingate again`,
      );
    }
    if (applied === migrations.length) return;
    this.transaction(() => {
      for (const migration of migrations.slice(applied)) this.run(migration);
      this.put(versionKey, migrations.length);
    });
  }

  get bytes(): number {
    return this.storage.sql.databaseSize;
  }

  run(query: string, ...values: unknown[]): void {
    this.storage.sql.exec(query, ...values);
  }

  all<Row>(query: string, ...values: unknown[]): Row[] {
    return this.storage.sql.exec(query, ...values).toArray() as Row[];
  }

  first<Row>(query: string, ...values: unknown[]): Row | undefined {
    return this.all<Row>(query, ...values)[0];
  }

  /** Parses the results of a query that selects one JSON column. */
  parsed<Value>(query: string, ...values: unknown[]): Value[] {
    return Array.from(this.storage.sql.exec(query, ...values).raw<string[]>(), ([text]) => JSON.parse(text as string));
  }

  /** Infinite for an empty table. */
  least(column: string, table: string): number {
    return this.first<{ least: number | null }>(`SELECT min(${column}) AS least FROM ${table}`)?.least ?? Infinity;
  }

  /** Reads rows lazily, as the caller iterates. */
  each<Row>(query: string, ...values: unknown[]): Iterable<Row> {
    return this.storage.sql.exec(query, ...values) as Iterable<Row>;
  }

  get<Value>(key: string): Value | undefined {
    return this.storage.kv.get<Value>(key);
  }

  put(key: string, value: unknown): void {
    this.storage.kv.put(key, value);
  }

  delete(key: string): void {
    this.storage.kv.delete(key);
  }

  /** True at most once in `ms` for one key. */
  isDue(key: string, ms: number): boolean {
    if (isRecent(this.get<number>(key) ?? -Infinity, ms)) return false;
    this.put(key, Date.now());
    return true;
  }

  transaction<Result>(work: () => Result): Result {
    return this.storage.transactionSync(work);
  }
}
