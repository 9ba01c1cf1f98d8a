import { BLOCK_NUMBER_MASK } from './codec.js';

const MAX_RESENDS = 12;
/** Until a client has answered, its address may be forged. */
const MAX_UNANSWERED_RESENDS = 4;
/** A client may choose timeouts of minutes, but gains no more than one resend past this silence. */
const MAX_SILENCE_MS = 120_000;
/** After this many resends the wait doubles each time (RFC 1123 section 4.2.3.2), unless the client chose it. */
const PROMPT_RESENDS = 3;
const MAX_BACKOFF = 8;
/** The ACKs that surplus blocks provoke come close together: within this share of a timeout. */
const ECHO_SHARE = 0.05;

export interface SendWindowOptions {
  lastBlock: number;
  windowSize: number;
  /** Whether an OACK comes first. It counts as block 0. */
  negotiated: boolean;
  timeoutMs: number;
  backOff: boolean;
}

/**
 * The sender's side of one transfer (RFC 1350, RFC 7440), with no socket or clock of its own. After each event,
 * the caller sends the block that is `due` and calls `sent`, until none is due. Blocks count on past 65,535 here.
 */
export class SendWindow {
  readonly #options: SendWindowOptions;
  #acknowledged: number;
  #next: number;
  #highestSent: number;
  /** The highest block of which the client may get a second copy. */
  #highestResent = Number.NEGATIVE_INFINITY;
  #windowStartedAt = 0;
  #answered = false;
  #silentTimeouts = 0;
  #resends = 0;
  #resendAfterTimeouts = 1;

  constructor(options: SendWindowOptions) {
    this.#options = options;
    this.#next = options.negotiated ? 0 : 1;
    this.#acknowledged = this.#next - 1;
    this.#highestSent = this.#acknowledged;
  }

  get due(): number | undefined {
    const { lastBlock, windowSize } = this.#options;
    const end = this.#acknowledged < 0 ? 0 : Math.min(this.#acknowledged + windowSize, lastBlock);
    return this.#next <= end ? this.#next : undefined;
  }

  get blocksAcknowledged(): number {
    return Math.max(this.#acknowledged, 0);
  }

  get complete(): boolean {
    return this.#acknowledged === this.#options.lastBlock;
  }

  /** Whether the client has acknowledged anything. */
  get answered(): boolean {
    return this.#answered;
  }

  /** Whether the client answered once, and has now let a timeout pass. */
  get stalled(): boolean {
    return this.#answered && this.#silentTimeouts > 0;
  }

  /** Whether all is sent. Nobody resends the last ACK, so the client may have the whole file and be gone. */
  get awaitsLastAck(): boolean {
    return this.#highestSent === this.#options.lastBlock;
  }

  sent(): void {
    this.#highestSent = Math.max(this.#highestSent, this.#next++);
  }

  /** True if the transfer advanced, which alone restarts the timer. */
  acknowledge(wireBlock: number, nowMs: number): boolean {
    const advance = (wireBlock - this.#acknowledged) & BLOCK_NUMBER_MASK;
    if (advance > this.#highestSent - this.#acknowledged) return false;
    if (advance === 0 && !this.#duplicateMeansLoss(nowMs)) return false;
    this.#acknowledged += advance;
    this.#startWindow(nowMs);
    if (advance === 0) return false;
    this.#answered = true;
    this.#silentTimeouts = 0;
    this.#resends = 0;
    this.#resendAfterTimeouts = 1;
    return true;
  }

  /** To be called for each `timeoutMs` that passes without an advance. False means give up. */
  timeOut(nowMs: number): boolean {
    const { timeoutMs, backOff } = this.#options;
    if (++this.#silentTimeouts < this.#resendAfterTimeouts) return true;
    if (this.#resends >= (this.#answered ? MAX_RESENDS : MAX_UNANSWERED_RESENDS)) return false;
    if (this.#resends > 0 && this.#silentTimeouts * timeoutMs > MAX_SILENCE_MS) return false;
    const doublings = backOff ? Math.max(this.#resends + 2 - PROMPT_RESENDS, 0) : 0;
    this.#resendAfterTimeouts += Math.min(2 ** doublings, MAX_BACKOFF);
    this.#resends++;
    this.#startWindow(nowMs);
    return true;
  }

  /**
   * In a window, a repeated ACK says that the window's first block was lost, unless it merely answers a block that
   * we sent twice. Resending for that, or ever in lock-step, would double all further traffic (RFC 1123 section 4.2.3.1).
   */
  #duplicateMeansLoss(nowMs: number): boolean {
    const { windowSize, timeoutMs } = this.#options;
    if (windowSize === 1 || this.#acknowledged < 0) return false;
    return this.#acknowledged > this.#highestResent || nowMs - this.#windowStartedAt >= timeoutMs * ECHO_SHARE;
  }

  #startWindow(nowMs: number): void {
    this.#next = this.#acknowledged + 1;
    if (this.#next <= this.#highestSent) this.#highestResent = this.#highestSent;
    this.#windowStartedAt = nowMs;
  }
}
