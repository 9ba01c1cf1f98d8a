const CELL = { bytes: 0, begun: 1, stalled: 2 } as const;
const BYTES = Object.keys(CELL).length * Float64Array.BYTES_PER_ELEMENT;

/** How far a transfer is, in memory that the thread which sends it writes and any thread may read. */
export class Progress {
  readonly memory: SharedArrayBuffer;
  readonly #cells: Float64Array;

  constructor(memory = new SharedArrayBuffer(BYTES)) {
    this.memory = memory;
    this.#cells = new Float64Array(memory);
  }

  /** Those that the client has acknowledged. */
  get bytes(): number {
    return this.#cells[CELL.bytes] ?? 0;
  }

  /** Whether the transfer has a port of its own, from which all answers must now come. */
  get begun(): boolean {
    return this.#cells[CELL.begun] === 1;
  }

  /** Whether the client answered once, and has now let a timeout pass. */
  get stalled(): boolean {
    return this.#cells[CELL.stalled] === 1;
  }

  note(bytes: number, stalled: boolean): void {
    this.#cells[CELL.bytes] = bytes;
    this.#cells[CELL.begun] = 1;
    this.#cells[CELL.stalled] = Number(stalled);
  }
}
